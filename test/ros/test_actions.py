"""`find_grasps` and `teach`."""

import numpy as np
import psutil
import pytest
from action_msgs.msg import GoalStatus

from hag_model.media.messages import decode_colour
from hag_ros.action import FindGrasps, Teach
from hag_ros.msg import GraspCandidateArray as Result
from hag_ros.requests.teach import read_steps
from hag_ros.srv import Ground


def show(probe, frame):
    probe.stream("depth", frame.depth)
    probe.stream("image", frame.rgb)


def test_find_grasps_succeeds_times_out_is_cancelled_and_refuses(launch, scene):
    probe = launch(action="cut")
    handle, feedback = probe.send_goal(
        "find_grasps", FindGrasps, action="pick_up", object="mug", frames=4, timeout=60.0
    )
    probe.wait(lambda: any(one.status == Result.NO_FRAME for one in feedback))
    probe.stream_scene(scene)
    status, found = probe.outcome(handle)
    best = found.result.candidates[0]
    assert status == GoalStatus.STATUS_SUCCEEDED and best.has_pose and best.u > 320 and best.v > 255
    assert {1, 2, 3} <= {one.steady_frames for one in feedback} and best.object_id
    assert np.linalg.norm([best.direction.x, best.direction.y, best.direction.z]) == pytest.approx(1)

    probe.call("ground", Ground, action="grasp", object="zebra")  # a new name loads the text tower
    status, found = probe.outcome(
        probe.send_goal("find_grasps", FindGrasps, action="grasp", object="zebra", timeout=2.0)[0]
    )
    assert status == GoalStatus.STATUS_ABORTED and "no zebra" in found.result.message
    status, found = probe.outcome(
        probe.send_goal("find_grasps", FindGrasps, action="juggle", timeout=600.0)[0], 10
    )
    assert status == GoalStatus.STATUS_ABORTED and found.result.status == Result.UNKNOWN_ACTION

    handle, feedback = probe.send_goal("find_grasps", FindGrasps, action="grasp", frames=10**6, timeout=600.0)
    probe.wait(lambda: any(one.steady_frames > 1 for one in feedback))
    handle.cancel_goal_async()
    status, found = probe.outcome(handle, 10)
    assert status == GoalStatus.STATUS_CANCELED and not found.result.candidates
    assert {result.action for result in probe.results()} == {"cut"}


def test_a_grasp_that_keeps_moving_is_never_steady(launch, scene, knife):
    probe = launch()
    probe.stream_scene(scene)
    number = probe.ask("grasp", at=[331.0, 151.0], once=True).candidates[0].object_id
    show(probe, knife.frame((-8, 0)))
    handle, feedback = probe.send_goal(
        "find_grasps", FindGrasps, action="grasp", object_id=number, frames=8, timeout=600.0
    )
    done = handle.get_result_async()
    for step in range(300):
        show(probe, knife.frame((4 * abs(step % 20 - 10), 0)))
        probe.pause(0.1)
        if done.done() or (
            sum(one.steady_frames > 0 for one in feedback) > 16 and feedback[-1].steady_frames
        ):
            break
    assert not done.done() and step < 299
    handle.cancel_goal_async()
    status, found = probe.outcome(handle, 10)
    assert status == GoalStatus.STATUS_CANCELED and not found.result.candidates

    handle, _ = probe.send_goal(
        "find_grasps", FindGrasps, action="grasp", object_id=number, frames=8, timeout=2.5
    )
    done = handle.get_result_async()
    for later in range(step + 1, step + 100):
        show(probe, knife.frame((4 * abs(later % 20 - 10), 0)))
        probe.pause(0.1)
        if done.done():
            break
    assert done.result().status == GoalStatus.STATUS_ABORTED


def test_teach_records_learns_and_switches_while_serving_goes_on(launch, scene, knife, tmp_path):
    probe, out, frames = launch(action="grasp"), tmp_path / "taught.safetensors", list(knife.demonstration(0))
    probe.stream_scene(scene)
    probe.result(0, lambda result: result.candidates)

    status, result = probe.outcome(
        probe.send_goal("teach", Teach, action="take", out=str(out), seconds=1.0)[0], 120
    )
    assert status == GoalStatus.STATUS_ABORTED and "no hand is seen" in result.message and result.review.data
    handle, feedback = probe.send_goal("teach", Teach, action="take", out=str(out), seconds=1.0)
    assert not probe.send_goal("teach", Teach, action="other", out=str(out))[0].accepted
    probe.wait(lambda: any(one.stage != "Recording" for one in feedback))
    handle.cancel_goal_async()
    assert probe.outcome(handle, 10)[0] == GoalStatus.STATUS_CANCELED
    assert (
        not (out.exists() or psutil.Process(probe.process.pid).children()) and len(probe.seen["actions"]) == 1
    )

    handle, feedback = probe.send_goal("teach", Teach, action="take", out=str(out), seconds=3.4)
    probe.wait(lambda: any(one.progress for one in feedback))
    for frame in frames:
        show(probe, frame)
        probe.pause(0.2)
    probe.stream_scene(scene)
    served = len(probe.results())
    status, result = probe.outcome(handle, 180)
    assert status == GoalStatus.STATUS_SUCCEEDED, result.message
    assert len(probe.results()) > served + 20 and "Training" in {one.stage for one in feedback}
    assert decode_colour(result.review).std() > 20 and probe.seen["actions"][-1].model == str(out)
    best = probe.result(probe.request("take"), lambda result: result.candidates).candidates[0]
    assert scene.handles[round(best.v), round(best.u)]


def test_a_stray_line_from_the_teaching_process_is_logged():
    logged = []
    steps = list(
        read_steps(["a warning\n", "[]\n", '{"stage": "Training", "progress": 0.5}\n'], logged.append)
    )
    assert steps == [{"stage": "Training", "progress": 0.5}] and len(logged) == 2 and "a warning" in logged[0]
