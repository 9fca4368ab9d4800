"""Our side of tf2, moveit_msgs and launch, which have no wheels. Stand-ins record what they are given."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
import rclpy
from geometry_msgs.msg import PoseArray, PoseStamped, TransformStamped, Vector3, Vector3Stamped
from hypothesis import given
from hypothesis import strategies as st
from rclpy.parameter import Parameter
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from hag_model import HagError
from hag_model.grasping import Candidate, Reason
from hag_ros.camera import transforms
from hag_ros.messages.candidates import to_message, to_transform, xyz
from hag_ros.messages.moveit import MoveItSettings, link_grasps, to_moveit
from hag_ros.messages.planning_scene import PlanningSceneSync
from hag_ros.msg import GraspCandidateArray, Object, ObjectArray
from hag_ros.nodes.grounding import GroundingSettings


@pytest.fixture
def stand_in(monkeypatch):
    def install(name, **members):
        monkeypatch.setitem(sys.modules, name.partition(".")[0], SimpleNamespace())
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(**members))

    return install


def grasp_at(turn, width=0.04):
    return Candidate(
        1,
        0,
        0,
        np.zeros((3, 2)),
        (0.4, 0.1, 0.2),
        tuple(turn.as_quat()),
        width,
        object_id=7,
        direction=(0, 0, 1),
    )


@given(st.tuples(*[st.floats(-3, 3)] * 3), st.floats(0.01, 0.08))
def test_a_frankas_flange_puts_its_fingertips_on_the_grasp(angles, width):
    grasp = grasp_at(turn := Rotation.from_euler("xyz", angles), width)
    links = link_grasps(to_message(grasp), MoveItSettings(gripper="franka_hand"))
    assert len(links) == 2 and links[0].pose[:3, 0] == pytest.approx(-links[1].pose[:3, 0])
    for link in links:
        hand = link.pose[:3, :3] @ Rotation.from_euler("z", -np.pi / 4).as_matrix()  # panda_hand_joint
        assert link.pose[:3, 3] + hand @ (0, 0, 0.1034 + 0.009) == pytest.approx(grasp.position, abs=1e-3)
        assert abs(hand[:, 1] @ turn.apply([0, 1, 0])) == pytest.approx(1)
        assert link.approach == pytest.approx(hand[:, 2])
        assert (2 * link.opened, link.closed, *link.retreat) == pytest.approx((width, 0, 0, 0, 1))


@pytest.mark.parametrize(
    ("gripper", "joints", "link", "finger", "reach"),
    [
        ("franka_hand", (), "panda_link8", "panda_finger_joint1", 0.1123),
        ("franka_hand", ("fr3_joint1", "fr3_finger_joint1"), "fr3_link8", "fr3_finger_joint1", 0.1123),
        ("robotiq_2f85", (), "robotiq_85_base_link", "robotiq_85_left_knuckle_joint", 0.1629),
    ],
)
def test_each_gripper_is_mounted_on_the_robots_own_names(gripper, joints, link, finger, reach):
    mount = MoveItSettings(gripper=gripper, joint_names=joints)
    assert (mount.parent_link, mount.finger_joints, mount.tool_offset[2]) == (link, (finger,), reach)


def test_a_result_becomes_moveit_grasps_with_an_effort_and_the_contact_allowed(stand_in):
    def grasp(**fields):
        moves = ("pre_grasp_approach", "post_grasp_retreat", "post_place_retreat")
        empty = {name: SimpleNamespace(direction=Vector3Stamped()) for name in moves}
        return SimpleNamespace(grasp_pose=PoseStamped(), **empty, **fields)

    stand_in("moveit_msgs.msg", Grasp=grasp)
    refused = Candidate(1, 0, 0, np.zeros((3, 2)), reason=Reason.BLOCKED)
    candidates = [to_message(grasp_at(Rotation.from_euler("x", np.pi))), to_message(refused)]
    result = GraspCandidateArray(header=Header(frame_id="base"), candidates=candidates)
    first, second = to_moveit(result, MoveItSettings(gripper="franka_hand"))
    assert first.id != second.id and first.allowed_touch_objects == ["hag_7"]
    assert first.grasp_pose.header.frame_id == first.pre_grasp_approach.direction.header.frame_id == "base"
    assert xyz(first.grasp_pose.pose.position) == pytest.approx((0.4, 0.1, 0.3123))
    assert (first.pre_grasp_approach.direction.vector.z, first.post_grasp_retreat.direction.vector.z) == (
        -1,
        1,
    )
    opened, closed = first.pre_grasp_posture.points[0], first.grasp_posture.points[0]
    assert (*opened.positions, *closed.positions, *closed.effort) == pytest.approx((0.02, 0, 40))


def test_the_planning_scene_gets_only_what_has_changed(stand_in):
    stand_in(
        "moveit_msgs.msg", CollisionObject=type("Stored", (SimpleNamespace,), {"ADD": b"\0", "REMOVE": b"\1"})
    )
    mug, can, table = (
        Object(id=number, has_box=True, size=Vector3(x=0.1, y=0.1, z=0.1)) for number in (1, 2, 3)
    )
    scene, sync = ObjectArray(objects=[mug, can], supports=[table]), PlanningSceneSync()
    world = ["hag_1", "hag_2", "hag_3", "the users wall"]

    def changes(in_world, attached=()):
        return {one.id: one.operation[0] for one in sync.changes(scene, in_world, attached)}

    *_, slab = added = sync.changes(scene, [], [])
    assert len(added) == 3 and slab.pose.position.z + slab.primitives[0].dimensions[2] / 2 < 0
    assert not changes(world)
    mug.pose.position.x = 0.01
    assert changes(world) == {"hag_1": 0}
    assert not changes(world[1:], attached=["hag_1"])
    scene.objects, scene.hidden = [], [1]
    assert changes(world) == {"hag_2": 1}
    assert changes([]) == {"hag_3": 0}  # move_group has started again


def test_tf_is_asked_at_the_images_stamp_and_cleared_when_the_clock_jumps_back(ros, stand_in, monkeypatch):
    buffer, link = (
        MagicMock(),
        TransformStamped(header=Header(frame_id="camera_link"), child_frame_id="optical"),
    )
    stand_in("tf2_msgs.msg", TFMessage=PoseArray)
    stand_in("tf2_ros", Buffer=lambda: buffer, TransformException=LookupError)
    monkeypatch.setattr(transforms, "HAS_TF", True)
    node = rclpy.create_node("listener", parameter_overrides=[Parameter("use_sim_time", value=True)])
    tf, settings = (
        transforms.Transforms(node, moved := MagicMock()),
        transforms.FrameSettings(target_frame="/base"),
    )
    tf.follow()
    callbacks = {one.topic_name: one.callback for one in node.subscriptions}
    link.transform.rotation.x, link.transform.rotation.y, link.transform.rotation.z = -0.5, 0.5, -0.5
    link.transform.rotation.w = 0.5
    callbacks["/tf_static"](SimpleNamespace(transforms=[link]))
    callbacks["/tf"](SimpleNamespace(transforms=[link]))
    assert buffer.set_transform_static.called and buffer.set_transform.called and moved.called

    buffer.lookup_transform.return_value = found = TransformStamped()
    found.transform.translation.x, header = (
        0.5,
        Header(stamp=Time(seconds=5).to_msg(), frame_id="camera_link"),
    )
    pose = tf.camera_pose(header, settings)
    assert pose == pytest.approx(to_transform(found.transform.translation, link.transform.rotation).matrix)
    target, source, stamp = buffer.lookup_transform.call_args.args
    assert (target, source, stamp.nanoseconds) == ("base", "camera_link", 5e9)
    buffer.lookup_transform.side_effect = LookupError("would extrapolate")
    with pytest.raises(HagError, match="would extrapolate"):
        tf.camera_pose(header, settings)

    buffer.clear.reset_mock()
    for seconds in (9, 10, 1):
        assert not buffer.clear.called
        node.get_clock().set_ros_time_override(Time(seconds=seconds))
    assert buffer.clear.called
    node.destroy_node()


def test_launch_arguments_reach_the_nodes_that_take_them(stand_in, monkeypatch):
    given = {
        "image": "/eye",
        "workspace": "[0,0,0,1,1,1]",
        "gripper": "franka_hand",
        "object": "7",
        "respawn": "true",
    }
    given |= {"target_frame": "base", "person_clearance": "0.2"}
    stand_in("launch_ros.actions", Node=SimpleNamespace)
    stand_in("launch_ros.parameter_descriptions", ParameterValue=lambda value, value_type: value)
    for name in ("launch", "launch.actions", "launch.conditions", "launch.substitutions"):
        monkeypatch.setitem(sys.modules, name, MagicMock())
    file = runpy.run_path(str(Path(__file__).parents[2] / "launch/grounding.launch.py"))
    sys.modules["launch.substitutions"].LaunchConfiguration.side_effect = lambda name: SimpleNamespace(
        perform=lambda _: given.get(name, file["ARGUMENTS"][name][0])
    )
    nodes = {one.executable: one for one in file["_nodes"](None)}
    grounding = nodes["grounding_node"]
    settings = GroundingSettings(**grounding.parameters[0])
    assert (settings.object, settings.gripper, settings.person_clearance) == ("7", "franka_hand", 0.2)
    assert grounding.respawn and grounding.remappings == nodes["visualizer_node"].remappings == [
        ("image", "/eye")
    ]
    assert (
        nodes["visualizer_node"].parameters[0]["workspace"] == list(settings.workspace) == [0, 0, 0, 1, 1, 1]
    )
    assert nodes["rviz2"].arguments[-2:] == ["-f", "base"]
    given["workspace"] = "wide"
    with pytest.raises(ValueError, match="workspace:=wide"):
        file["_nodes"](None)
