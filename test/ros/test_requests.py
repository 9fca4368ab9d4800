import time

import numpy as np
import pytest
from probe import FRAME, LATCHED, region
from rclpy.qos import qos_profile_sensor_data

from hag_model import Frame, Pipeline
from hag_model.media.image import read_image
from hag_model.media.messages import stamp_of
from hag_ros.msg import ActionRequest
from hag_ros.msg import GraspCandidateArray as Result
from hag_ros.requests.request import Status
from hag_ros.srv import Ground


def pixels(image):
    return np.frombuffer(image.data, np.uint8).reshape(image.height, image.width)


def close_to(heatmap, model, *frame):
    """Whether a message is the pipeline's heatmap of `grasp`."""
    return np.allclose(
        pixels(heatmap) / 255, Pipeline.load(model).answer(Frame(*frame), "grasp").heatmap, atol=0.01
    )


def test_a_frame_and_a_request_give_a_heatmap_and_grasps_on_the_handles(launch, scene, starter):
    probe = launch()
    probe.stream_scene(scene)
    result = probe.result(probe.request(" Grasp "), lambda r: r.candidates and r.candidates[0].has_pose)

    assert (result.action, result.status, result.header.frame_id) == ("grasp", Result.OK, FRAME)
    assert stamp_of(result.header) in probe.sent
    best = result.candidates[0]
    assert scene.handles[round(best.v), round(best.u)]
    assert len(best.outline.points) >= 3
    heatmap = probe.matching("heatmap", result)
    assert heatmap.encoding == "mono8"
    assert close_to(heatmap, "starter", scene.rgb, scene.depth, scene.intrinsics)
    assert probe.matching("grasp_poses", result).poses == [c.pose for c in result.candidates if c.has_pose]

    known = probe.wait(lambda: probe.seen["actions"])[0]
    assert {a for a, graspable in zip(known.actions, known.graspable, strict=True) if graspable} == {
        "grasp",
        "wrap_grasp",
        "open",
        "pick_up",
    }
    report = probe.diagnosis(lambda status: status.level == status.OK)
    values = {pair.key: pair.value for pair in report.values}
    assert values["device"] == starter.device and float(values["result_hz"]) > 0

    blade = probe.ask("cut")
    assert not any(candidate.has_pose for candidate in blade.candidates)
    assert "not graspable" in blade.message


@pytest.mark.parametrize("model", ["starter", "hagnet"])
def test_each_model_serves_a_real_frame(launch, data, hagnet_file, model):
    rgb = read_image(data / "rgbd" / "000000-color.png")
    path = hagnet_file if model == "hagnet" else model
    probe = launch(model=path)
    probe.stream("image", rgb)
    result = probe.ask("grasp")  # sent while the model loads
    assert close_to(probe.matching("heatmap", result), path, rgb)
    assert "depth" in result.message and not any(candidate.has_pose for candidate in result.candidates)
    if model == "starter":  # the white mug's handle
        assert any(315 < c.u < 355 and 220 < c.v < 262 for c in result.candidates[:3])


def test_a_request_outlives_a_publisher_that_exits_while_the_model_loads(launch, scene, hagnet_file):
    probe = launch(model=hagnet_file)
    request = probe.request("grasp")
    probe.pause(0.5)
    probe.node.destroy_publisher(probe.requests)  # as `ros2 topic pub --once` does
    assert not probe.seen["actions"]
    probe.stream("image", scene.rgb)
    probe.result(request, lambda result: result.status == Result.OK)


def test_requests_start_stop_and_replace_each_other(launch, scene):
    probe = launch()
    probe.stream("image", scene.rgb)
    probe.diagnosis(lambda status: "Idle" in status.message)
    assert not probe.results() and not probe.seen["heatmap"]

    asked = {}
    for action in ["grasp", "contain", "cut"] * 4:  # each lands while a frame is in work
        asked[probe.request(action)] = action
        probe.pause(0.17)
    probe.result(max(asked))
    ids = [result.request_id for result in probe.results()]
    assert ids == sorted(ids)
    assert all(asked[result.request_id] == result.action for result in probe.results())

    unknown = probe.ask("juggle", Result.UNKNOWN_ACTION)
    assert "wrap_grasp" in unknown.message
    assert "juggle" in probe.diagnosis(lambda status: status.level == status.ERROR).message
    assert probe.results()[-1].request_id == unknown.request_id
    assert not probe.seen["grasp_poses"][-1].poses

    asked_at = time.time_ns()
    once = probe.ask("grasp", once=True)
    probe.diagnosis(lambda status: "Idle" in status.message)
    assert probe.results(once.request_id) == [once]
    assert stamp_of(once.header) > asked_at - 0.1e9

    probe.ask("grasp")
    probe.request("")
    probe.diagnosis(lambda status: "Idle" in status.message)
    count = len(probe.results())
    probe.pause(1)
    assert len(probe.results()) == count


def test_a_region_zooms_in_is_clipped_or_is_refused(launch, scene):
    probe = launch()
    probe.stream("image", scene.rgb)
    result = probe.ask("grasp", roi=region(320, 200, 5000, 5000))
    heat = pixels(probe.matching("heatmap", result))
    assert heat.shape == scene.handles.shape and not heat[:200].any() and not heat[:, :320].any()
    assert all(c.u >= 320 and c.v >= 200 for c in result.candidates)
    assert "640x480" in probe.ask("grasp", Result.INVALID_ROI, roi=region(700, 0, 50, 50)).message

    probe.stream("image", np.full_like(scene.rgb, 140))
    empty = probe.ask("grasp", Result.NOTHING_FOUND)
    assert not empty.candidates and pixels(probe.matching("heatmap", empty)).max() < 0.3 * 255


def test_the_service_answers_from_a_fresh_frame_while_the_standing_request_goes_on(launch, scene):
    probe = launch(action="grasp", frame_timeout=1.0)
    assert probe.call("ground", Ground, action="grasp").result.status == Result.NO_FRAME
    probe.stream("image", scene.rgb)
    probe.result(0, lambda result: result.status == Result.OK)

    called_at = time.time_ns()
    result = probe.call("ground", Ground, action="Contain").result
    assert (result.action, result.status) == ("contain", Result.OK)
    assert stamp_of(result.header) > called_at - 0.1e9
    assert probe.call("ground", Ground, action="juggle").result.status == Result.UNKNOWN_ACTION
    probe.result(0, lambda later: stamp_of(later.header) > stamp_of(result.header))
    assert {standing.action for standing in probe.results()} == {"grasp"}


def test_requests_of_any_qos_are_served_once_each(launch, scene):
    probe = launch()
    latched = probe.node.create_publisher(ActionRequest, "action_request", LATCHED)
    latched.publish(ActionRequest(action="grasp", id=1001, once=True))  # long before the node listens
    probe.stream("image", scene.rgb)
    probe.result(1001)
    latched.publish(ActionRequest(action="cut", id=1002, once=True))
    probe.result(1002)
    lossy = probe.node.create_publisher(ActionRequest, "action_request", qos_profile_sensor_data)
    probe.wait(lossy.get_subscription_count)
    probe.pause(0.5)
    lossy.publish(ActionRequest(action="contain", id=1003, once=True))
    probe.result(1003)
    probe.pause(0.7)
    assert [result.request_id for result in probe.results()] == [1001, 1002, 1003]


def test_the_dispatchers_statuses_are_the_messages():
    assert all(getattr(Result, status.name) == status for status in Status)
