"""The scene's topics, the robot's frame, and one whole pick."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String

from hag_model.geometry.transform import Transform
from hag_ros.camera.transforms import HAS_TF
from hag_ros.messages.candidates import to_pose, xyz
from hag_ros.msg import GraspCandidateArray as Result
from hag_ros.msg import ObjectArray

CAMERA = Transform.of((0.3, -0.2, 0.4), Rotation.from_euler("x", 220, degrees=True).as_quat())


def has_pose(result):
    return any(one.has_pose for one in result.candidates)


def test_objects_and_masks_come_with_no_request_and_their_ids_can_be_asked_for(launch, scene):
    probe = launch()
    probe.stream_scene(scene)
    for topic, kind in (("objects", ObjectArray), ("object_masks", Image), ("summary", String)):
        probe.listen(topic, kind)
    listed = probe.wait(lambda: next((one for one in probe.seen["objects"][3:] if one.supports), None))
    masks = probe.matching("object_masks", listed)
    ids = np.frombuffer(masks.data, np.uint16).reshape(480, 640)
    assert masks.encoding == "mono16" and set(np.unique(ids)) == {0, *(one.id for one in listed.objects)}
    assert len(listed.objects) == 3 and all(
        list(one.rests_on) == [listed.supports[0].id] for one in listed.objects
    )

    knife = int(ids[151, 331])
    assert {one.object_id for one in probe.ask("cut", object_id=knife).candidates} == {knife}
    probe.wait(lambda: any(f"1. object {knife}," in one.data for one in probe.seen["summary"]))
    assert "99" in probe.ask("grasp", Result.UNKNOWN_OBJECT, object_id=99).message
    assert "'rim'" in probe.ask("grasp", Result.NOT_UNDERSTOOD, object="the mug's rim").message
    spot = probe.ask("place", object_id=knife - 1).candidates[0]
    assert spot.has_pose and spot.has_part and spot.object_id == listed.supports[0].id


def test_each_pose_is_in_the_frame_that_its_result_names(launch, scene):
    probe = launch(target_frame="base")
    probe.stream_scene(scene)
    request = probe.request("pick_up", at=[331.0, 151.0])
    lacking = probe.result(request, lambda result: result.candidates)
    assert not has_pose(lacking) and "'base'" in lacking.message
    assert HAS_TF or "tf2-ros-py" in lacking.message
    assert "Traceback" not in probe.log()
    probe.stream("camera_pose", PoseStamped(header=Header(frame_id="base"), pose=to_pose(CAMERA)))
    for frame in ("base", "", "base", ""):
        assert probe.set("target_frame", frame).successful
        count = len(probe.results())
        probe.wait(lambda count=count: sum(map(has_pose, probe.results()[count:])) > 3)
    handle = scene.intrinsics.rays(np.array([[331, 151]]))[0] * scene.depth[151, 331]
    frames = {one.header.frame_id for one in probe.results() if has_pose(one)}
    assert len(frames) == 2
    for result in filter(has_pose, probe.results()):
        place = CAMERA.apply(handle) if result.header.frame_id == "base" else handle
        assert xyz(result.candidates[0].pose.position) == pytest.approx(place, abs=0.06)


def test_a_node_whose_thread_hangs_exits_loudly(ros, tmp_path):
    (tmp_path / "hanging.py").write_text(
        "import re, rclpy.node\n"
        "class Node(rclpy.node.Node):\n"
        "    def __init__(self):\n"
        "        super().__init__('hanging')\n"
        "        self.create_timer(0.1, lambda: re.match('(a*)*b', 'a' * 60))\n"  # it holds the interpreter's lock
    )
    program = "import hag_ros.plumbing.process as p; p.WATCHDOG_SECONDS = 1; p.run('hanging:Node')"
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, timeout=30
    )
    assert done.returncode == 1 and "Timeout" in done.stderr and "hanging.py" in done.stderr


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [("mug", 0, ["Putting it down", "moved: mug."]), ("banana", 1, ["no banana", "The arm stayed still"])],
)
def test_the_simulated_arm_picks_what_is_named_or_stays_still(ros, name, status, words):
    command = [sys.executable, "-m", "tools.pick", "--object", name, "--no-animation"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=300)
    assert done.returncode == status and all(word in done.stdout for word in words), done.stdout + done.stderr
