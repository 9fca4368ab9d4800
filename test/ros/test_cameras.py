import time

import cv2
import numpy as np
import pytest
from probe import FRAME, LATCHED, camera_info
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from hag_model.media.image import resize
from hag_model.media.messages import stamp_of
from hag_ros.messages.images import encode_image
from hag_ros.msg import GraspCandidateArray as Result
from hag_ros.srv import Ground


def has_pose(result):
    return any(candidate.has_pose for candidate in result.candidates)


def test_a_camera_may_start_late_restart_and_change_its_qos_size_and_transport(launch, scene):
    probe = launch(frame_timeout=0.5)
    probe.stream("elsewhere/image_raw", scene.rgb[:8, :8])
    first = probe.request("grasp")
    silent = probe.result(first, lambda result: "elsewhere/image_raw" in result.message)
    assert silent.status == Result.NO_FRAME and f"{probe.namespace}/image" in silent.message
    assert f"{probe.namespace}/image" in probe.log()

    probe.stream("image", scene.rgb)
    probe.result(first, lambda result: result.status == Result.OK)
    probe.wait(
        lambda: (
            [
                i.qos_profile.reliability
                for i in probe.node.get_subscriptions_info_by_topic(f"{probe.namespace}/image")
            ]
            == [ReliabilityPolicy.RELIABLE]
        )
    )

    probe.unplug("image")
    probe.pause(0.3)
    after_the_stop = probe.request("grasp")
    assert probe.result(after_the_stop).status == Result.NO_FRAME  # never an answer from the last frame

    probe.stream("image", resize(scene.rgb, 256, 192), qos_profile_sensor_data)
    small = probe.result(after_the_stop, lambda result: result.status == Result.OK)
    assert probe.matching("heatmap", small).width == 256

    probe.unplug("image")
    probe.pause(0.3)
    portrait = np.pad(resize(scene.rgb, 2160, 1620), ((2000, 220), (0, 0), (0, 0)), mode="edge")
    jpeg = cv2.imencode(".jpg", portrait[..., ::-1])[1].tobytes()
    probe.stream("image", CompressedImage(format="jpeg", data=jpeg))
    best = probe.ask("grasp").candidates[0]
    assert scene.handles[round((best.v - 2000) / 3.375), round(best.u / 3.375)]


def test_broken_frames_are_named_and_counted_and_the_node_lives_on(launch, scene):
    probe = launch()
    probe.stream("image", Image(width=640, height=480, step=1920, encoding="rgb8", data=b"short"))
    request = probe.request("grasp", once=True)
    assert "5 bytes" in probe.result(request, lambda result: result.status == Result.BAD_FRAME).message
    probe.pause(1.5)
    report = probe.diagnosis(lambda status: status.level == status.ERROR)
    assert int({pair.key: pair.value for pair in report.values}["bad_frames"]) > 5
    assert probe.log().count("5 bytes") == 1
    probe.stream("image", scene.rgb)
    probe.result(request, lambda result: result.status == Result.OK)


def test_no_pose_comes_from_depth_or_calibration_that_cannot_be_trusted(launch, scene):
    probe = launch()
    probe.stream_scene(scene)
    probe.result(probe.request("grasp"), has_pose)

    def expect_regions_only(reason):
        probe.pause(0.3)
        request = probe.request("grasp")
        assert probe.result(request, lambda result: reason in result.message).candidates
        assert not any(map(has_pose, probe.results(request)))
        probe.offsets.clear()
        probe.stream_scene(scene)

    probe.stream("depth", scene.depth[::2, ::2])
    expect_regions_only("differ in size")
    probe.stream("depth", encode_image(scene.depth, Header(frame_id="depth_optical_frame")))
    expect_regions_only("depth_optical_frame")
    probe.stream("depth", scene.depth * 1000)  # millimetres in a float
    expect_regions_only("units")
    probe.stream("depth", np.zeros(scene.depth.shape, np.uint8))
    expect_regions_only("mono8")
    probe.stream(
        "depth",
        np.where(cv2.dilate(scene.handles.astype("u1"), np.ones((25, 25))), np.float32("nan"), scene.depth),
    )
    expect_regions_only("holes")
    probe.stream("camera_info", camera_info(scene.intrinsics.every(2)))
    expect_regions_only("another image size")
    probe.stream("camera_info", camera_info(scene.intrinsics, "infra_optical_frame"))
    expect_regions_only("infra_optical_frame")
    probe.stream("camera_info", CameraInfo(width=640, height=480))
    expect_regions_only("not calibrated")
    probe.offsets["depth"] = 30
    expect_regions_only("s apart")
    probe.result(probe.request("grasp"), has_pose)


def test_latched_calibration_millimetres_and_a_clock_that_jumps_back(launch, scene):
    probe = launch(use_sim_time=True)  # and /clock never ticks
    probe.node.create_publisher(CameraInfo, "camera_info", LATCHED).publish(camera_info(scene.intrinsics, ""))
    millimetres = np.nan_to_num(scene.depth * 1000).round().astype("<u2")
    depth = Image(width=640, height=480, step=1280, encoding="16UC1", data=millimetres.tobytes())
    depth.header.frame_id = FRAME
    probe.stream("image", scene.rgb)
    probe.stream("depth", depth)
    probe.offsets["depth"] = 0.01
    request = probe.request("grasp")
    best = probe.result(request, has_pose).candidates[0]
    assert abs(best.pose.position.z - scene.depth[round(best.v), round(best.u)]) < 0.05

    probe.offsets.update(image=-3600, depth=-3600)
    probe.result(
        request, lambda result: has_pose(result) and stamp_of(result.header) < time.time_ns() - 3000e9
    )


def test_a_recording_that_loops_on_a_simulated_clock_is_answered_on_every_pass(launch, scene, knife):
    probe = launch(use_sim_time=True, action="grasp")
    clock, frames = (
        probe.node.create_publisher(Clock, "/clock", 1),
        [knife.frame((0, -4 * step)) for step in range(16)],
    )
    probe.stream_scene(scene)
    probe.result(0, has_pose)
    probe.timer.cancel()
    for _ in range(3):
        before = len(probe.results())
        for step, frame in enumerate(frames):
            header = Header(stamp=Time(seconds=100 + step / 8).to_msg(), frame_id=FRAME)
            clock.publish(Clock(clock=header.stamp))
            probe.publishers["depth"].publish(encode_image(frame.depth, header))
            probe.publishers["image"].publish(encode_image(frame.rgb, header))
            probe.pause(1 / 8)
        probe.wait(lambda: has_pose(last := probe.results()[-1]) and last.header.stamp == header.stamp)  # noqa: B023
        for result in probe.results()[before:]:
            shift = -32 * (stamp_of(result.header) / 1e9 - 100)
            on_knife = [
                one for one in result.candidates if one.has_pose and one.v < 185 and shift < 0 < 61 + shift
            ]
            assert all(abs(one.v - 151 - shift) < 15 for one in on_knife)
        assert on_knife
    assert "Traceback" not in probe.log()


def test_a_camera_faster_than_the_model_never_builds_a_queue(launch, scene):
    probe = launch(max_frame_age=60)
    probe.stream("image", scene.rgb)
    request = probe.ask("grasp").request_id
    for _ in range(100):
        probe.publish_frame()
    del probe.streams["image"]
    probe.result(request, lambda result: stamp_of(result.header) == probe.sent[-1])
    assert len(probe.results(request)) < 50


def test_an_idle_node_lets_go_of_the_camera_until_it_is_asked(launch, scene):
    probe = launch()
    probe.stream_scene(scene)
    images = probe.publishers["image"]
    probe.wait(images.get_subscription_count)
    probe.wait(lambda: not images.get_subscription_count())
    assert has_pose(probe.call("ground", Ground, action="grasp").result)


def test_a_rectified_topic_in_quarter_millimetres_with_an_x_forward_frame(launch, scene):
    def best(probe):
        position = probe.result(probe.request("grasp", once=True), has_pose).candidates[0].pose.position
        return position.x, position.y, position.z

    probe = launch(depth_scale=0.00025)
    probe.stream_scene(scene)
    x, y, z = best(probe)
    raw_lens = camera_info(scene.intrinsics.model_copy(update={"fx": 700, "fy": 700}))
    raw_lens.d, raw_lens.distortion_model = [-0.32, 0.1, 0.0, 0.0, 0.0], "plumb_bob"
    raw_lens.p = (scene.intrinsics.matrix @ np.eye(3, 4)).ravel()
    probe.stream("camera_info", raw_lens)
    probe.stream("depth", np.rint(4000 * scene.depth).astype(np.uint16))
    assert probe.set("rectified", True).successful and probe.set("camera_axes", "body").successful
    probe.pause(0.3)
    assert best(probe) == pytest.approx((z, -x, -y), abs=0.002)
