"""Starts the grounding node and its visualizer, and on request the bundled camera and RViz.

An argument left empty passes nothing on, so the parameter file and the nodes' own defaults hold.
"""

from pathlib import Path

from ament_index_python import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from hag_ros.plumbing.parameter_files import parameters_for
from launch import LaunchContext, LaunchDescription

ARGUMENTS = {  # name: (default, description)
    "image": ("", "The colour topic, raw or compressed"),
    "depth": ("", "The depth topic, aligned to colour; without it there are regions but no poses"),
    "camera_info": ("", "The colour camera's calibration topic"),
    "camera_pose": ("", "A PoseStamped topic with the optical frame's pose, in place of TF"),
    "model": ("", "A model file, in place of the starter"),
    "device": ("", "auto, cpu, cuda or cuda:N"),
    "action": ("", "A first request, such as grasp"),
    "object": ("", "The object of that request, in plain words"),
    "gripper": ("", "default, franka_hand or robotiq_2f85"),
    "target_frame": ("", "The frame that poses come in, such as base_link"),
    "workspace": ("", "A box in that frame: [least x, y, z, greatest x, y, z], in metres"),
    "max_approach_angle": ("", "How far an approach may be from straight down, in degrees"),
    "person_clearance": ("", "The gap kept from people, in metres"),
    "depth_scale": ("", "One step of 16-bit depth, in metres"),
    "robot_mask": ("", "An image file, or an Image topic, that marks the robot's own pixels"),
    "respawn": ("false", "Start the grounding node again if it exits, in place of shutting down"),
    "params_file": ("", "A YAML file of parameters; the other arguments override it"),
    "namespace": ("hag", "The namespace of the nodes and their topics"),
    "use_sim_time": ("", "true to follow /clock"),
    "camera": ("false", "Start the bundled camera"),
    "source": ("", "What the bundled camera plays: an image, folder, video or /dev/videoN"),
    "rviz": ("false", "Start RViz"),
    "fixed_frame": ("", "RViz's fixed frame; by default target_frame, or else one on the camera"),
    "moveit": ("false", "Keep MoveIt's planning scene in step, and serve moveit_msgs/GraspPlanning"),
}
_NUMBERS = ("workspace", "max_approach_angle", "person_clearance", "depth_scale")
_OF_GROUNDING = ("model", "device", "action", "object", "gripper", "target_frame", "robot_mask", *_NUMBERS)


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])


def _nodes(context: LaunchContext) -> list[Node]:
    given = {name: value for name in ARGUMENTS if (value := LaunchConfiguration(name).perform(context))}
    namespace = given.get("namespace", "")
    given["view_frame"] = f"{namespace.strip('/').replace('/', '_') or 'hag'}_view"

    def node(package: str, executable: str, *names: str, **options: object) -> Node:
        # The file is read here, because ROS lets a key in it win over a later value for the same node.
        parameters = {}
        if "params_file" in given:
            parameters = parameters_for(Path(given["params_file"]).expanduser(), namespace, executable)
        parameters |= {name: _value(name, given[name]) for name in names if name in given}
        values = {
            k: ParameterValue(v, value_type=str) if isinstance(v, str) else v for k, v in parameters.items()
        }
        if "use_sim_time" in given:
            values["use_sim_time"] = ParameterValue(LaunchConfiguration("use_sim_time"), value_type=bool)
        return Node(
            package=package,
            executable=executable,
            namespace=namespace,
            parameters=[values] if values else [],
            remappings=[
                (topic, given[topic])
                for topic in ("image", "depth", "camera_info", "camera_pose")
                if topic in given
            ],
            output="screen",
            **options,
        )

    def wanted(name: str) -> IfCondition:
        return IfCondition(LaunchConfiguration(name))

    # The view is laid out for a frame whose z is up, which an optical frame is not.
    stored = (
        parameters_for(Path(given["params_file"]).expanduser(), namespace, "grounding_node")
        if "params_file" in given
        else {}
    )
    frames = (
        given.get("fixed_frame"),
        given.get("target_frame"),
        stored.get("target_frame"),
        given["view_frame"],
    )
    fixed_frame = next(frame for frame in frames if frame and "optical" not in frame)
    config = Path(get_package_share_directory("hag_ros")) / "config" / "grounding.rviz"
    respawn = given.get("respawn", "").lower() in ("true", "1")
    on_exit = {"respawn": True, "respawn_delay": 1.0} if respawn else {"on_exit": Shutdown()}
    return [
        node("hag_ros", "grounding_node", *_OF_GROUNDING, **on_exit),
        node("hag_ros", "visualizer_node", "view_frame", "target_frame", "workspace", "depth_scale"),
        node("hag_ros", "camera_node", "source", condition=wanted("camera")),
        node("hag_ros", "moveit_node", condition=wanted("moveit")),
        node("rviz2", "rviz2", arguments=["-d", str(config), "-f", fixed_frame], condition=wanted("rviz")),
    ]


def _value(name: str, text: str) -> object:
    if name not in _NUMBERS:
        return text
    try:
        return [float(part) for part in text.strip("[] ").split(",")] if name == "workspace" else float(text)
    except ValueError:
        raise ValueError(f"{name}:={text} is not made of numbers. {ARGUMENTS[name][1]}.") from None
