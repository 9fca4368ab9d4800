import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
import yaml
from ament_index_python import get_package_share_directory
from geometry_msgs.msg import Point, PointStamped, PoseArray
from probe import FRAME
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from hag_model.grasping import lift_depth
from hag_model.media.image import read_image, write_image
from hag_model.media.messages import decode_colour
from hag_ros.camera.view_frame import view_in_optical

DISPLAYS = {"Image": Image, "PointCloud2": PointCloud2, "MarkerArray": MarkerArray, "PoseArray": PoseArray}


def rviz_config():
    return yaml.safe_load(
        (Path(get_package_share_directory("hag_ros")) / "config/grounding.rviz").read_text()
    )


def heated(overlay, scene):
    changed = np.abs(overlay.astype(int) - scene.rgb).max(axis=2) > 30
    return changed[scene.handles].mean() > 0.6 and changed.mean() < 0.3


def test_every_topic_in_the_rviz_config_is_published_with_its_type_and_qos(launch, scene):
    probe = launch(action="grasp")
    launch("camera_node", beside=probe, rate=5)
    launch("visualizer_node", beside=probe)
    probe.result(0, lambda result: result.candidates)
    assert (
        len(probe.node.get_subscriptions_info_by_topic(f"{probe.namespace}/image")) == 1
    )  # nobody looks yet

    config = rviz_config()
    rviz = {}
    for display in config["Visualization Manager"]["Displays"]:
        topic = display["Topic"]
        qos = QoSProfile(
            depth=topic["Depth"],
            reliability=ReliabilityPolicy[topic["Reliability Policy"].upper()],
            durability=DurabilityPolicy[topic["Durability Policy"].upper()],
        )
        kind = DISPLAYS[display["Class"].removeprefix("rviz_default_plugins/")]
        probe.node.create_subscription(
            kind, topic["Value"], lambda m, t=topic["Value"]: rviz.update({t: m}), qos
        )
    probe.wait(lambda: len(rviz) == len(config["Visualization Manager"]["Displays"]) == 5)
    probe.wait(lambda: len(rviz["markers"].markers) > 1)

    probe.wait(lambda: heated(decode_colour(rviz["overlay"]), scene))
    clear, *lines = rviz["markers"].markers
    assert {message.header.frame_id for message in [*lines, rviz["cloud"], rviz["grasp_poses"]]} == {
        "camera_color_optical_frame"
    }
    assert clear.action == Marker.DELETEALL and all(
        line.lifetime.sec and (line.text if line.type == Marker.TEXT_VIEW_FACING else line.points)
        for line in lines
    )
    assert sum(line.ns == "grippers" for line in lines) == len(rviz["grasp_poses"].poses)
    points = np.frombuffer(rviz["cloud"].data, np.float32).reshape(-1, 4)
    assert abs(np.median(points[:, 2]) - np.nanmedian(scene.depth)) < 0.01


def test_it_shows_the_camera_before_and_after_a_request_with_the_workspace(launch, scene):
    probe = launch()
    launch("visualizer_node", beside=probe, marker_lifetime=0.7, workspace=[-0.2, -0.1, 0.3, 0.2, 0.1, 0.9])
    for topic, kind in (
        ("overlay/compressed", CompressedImage),
        ("cloud", PointCloud2),
        ("markers", MarkerArray),
    ):
        probe.listen(topic, kind)
    probe.stream_scene(scene)
    pictures = probe.seen["overlay/compressed"]
    probe.wait(lambda: pictures and probe.seen["cloud"] and probe.seen["markers"] and probe.seen["actions"])
    assert not heated(decode_colour(pictures[-1]), scene) and not probe.results()
    (box,) = [one for one in probe.seen["markers"][-1].markers if one.ns == "workspace"]
    assert {round(box.pose.position.z + point.z, 3) for point in box.points} == {0.3, 0.9}
    probe.ask("grasp")
    probe.wait(lambda: heated(decode_colour(pictures[-1]), scene))
    probe.request("")
    probe.wait(lambda: not heated(decode_colour(pictures[-1]), scene))


def test_a_click_on_the_cloud_asks_for_that_object_and_one_elsewhere_for_nothing(launch, scene):
    probe = launch()
    launch("visualizer_node", beside=probe)
    clicks = probe.node.create_publisher(PointStamped, "/clicked_point", 1)
    probe.listen("cloud", PointCloud2)
    probe.stream_scene(scene)
    probe.wait(lambda: probe.seen["cloud"] and probe.seen["actions"] and clicks.get_subscription_count())
    x, y, z = lift_depth(scene.depth, scene.intrinsics)[151, 331].tolist()  # the knife's handle
    for scale in (2, 1):
        probe.pause(1)
        assert not probe.results()
        clicks.publish(
            PointStamped(header=Header(frame_id=FRAME), point=Point(x=scale * x, y=scale * y, z=scale * z))
        )
    result = probe.result(0, lambda result: result.candidates)
    assert result.action == "pick_up" and all(one.v < 190 and one.u > 260 for one in result.candidates)


def test_rvizs_view_of_the_cameras_own_frame_looks_along_the_camera():
    view = rviz_config()["Visualization Manager"]["Views"]["Current"]
    focus = np.array([*view["Focal Point"].values()])
    back = Rotation.from_euler("ZY", [view["Yaw"], -view["Pitch"]]).apply([1, 0, 0])
    pose = view_in_optical()
    assert (pose @ [*focus, 1])[:2] == pytest.approx((0, 0)) and pose[1, 2] < 0
    assert pose[:3, :3] @ back == pytest.approx((0, 0, -1), abs=1e-3)


def test_the_camera_plays_a_folder_in_a_loop(launch, tmp_path):
    for number in (1, 2, 10):
        write_image(tmp_path / "frames" / f"{number}.png", np.full((4, 6, 3), number, np.uint8))
    probe = launch("camera_node", source=tmp_path / "frames")
    probe.listen("image", Image)
    probe.wait(lambda: len(probe.seen["image"]) >= 7)
    assert bytes([1, 2, 10, 1]) in bytes(image.data[0] for image in probe.seen["image"])


@pytest.mark.parametrize("own_settings", [False, True])
def test_the_camera_has_room_for_a_frame_unless_the_user_configured_dds(launch, monkeypatch, own_settings):
    for prefix in ("FASTRTPS", "FASTDDS"):  # this process's own
        monkeypatch.delenv(f"{prefix}_DEFAULT_PROFILES_FILE", raising=False)
    if own_settings:
        monkeypatch.setenv("FASTDDS_BUILTIN_TRANSPORTS", "DEFAULT")
    probe = launch("camera_node")
    probe.listen("image", Image)
    probe.wait(lambda: probe.seen["image"])
    # It maps the probe's segment too, but holds the lock of its own alone.
    locks = [
        file.path for file in psutil.Process(probe.process.pid).open_files() if file.path.endswith("_el")
    ]
    segment = max(Path(lock.removesuffix("_el")).stat().st_size for lock in locks)
    assert (segment > 1920 * 1080 * 5) != own_settings


def test_the_demo_prints_candidates_and_saves_the_overlay(ros, scene, tmp_path):
    photo = tmp_path / "my café: 1.jpg"
    write_image(photo, scene.rgb)
    command = [sys.executable, "-m", "hag_ros.demo", "--image", photo]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert re.search(r" 1\. object \d+, score", done.stdout) and "Traceback" not in done.stderr
    assert read_image(tmp_path / "out" / "demo-1.png").shape == scene.rgb.shape
