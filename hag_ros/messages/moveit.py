"""Candidates as `moveit_msgs/Grasp`. It needs moveit_msgs only when a Grasp is made."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Vector3
from pydantic import Field, model_validator
from scipy.spatial.transform import Rotation

from hag_model.core.settings import Settings
from hag_model.geometry.transform import Transform
from hag_model.grasping import GraspSettings
from hag_ros.messages.candidates import named, to_pose, to_transform, xyz
from hag_ros.msg import GraspCandidate, GraspCandidateArray

_HALF_TURN = Transform(
    np.diag([-1.0, -1, 1, 1])
)  # about the approach: the same grasp, which may be easier to reach

# As in franka_description's, moveit_resources' and robotiq_description's URDFs. A second finger's joint only mimics.
_MOUNTS: dict[str, dict[str, Any]] = {
    "default": {},
    "franka_hand": {
        "parent_link": "{prefix}link8",
        "tool_offset": (0, 0, 0.1123, 0, 0, -45),
        "finger_joints": ("{prefix}finger_joint1",),
        "joint_range": (0, 0.04),
    },
    "robotiq_2f85": {
        "parent_link": "{prefix}robotiq_85_base_link",
        "tool_offset": (0, 0, 0.1629, 0, 0, 90),
        "finger_joints": ("{prefix}robotiq_85_left_knuckle_joint",),
        "joint_range": (0.7929, 0),
    },
}


class MountSettings(Settings):
    """Those that are left empty are the gripper's."""

    parent_link: str = Field("", description="The link that a grasp's pose is given for")
    tool_offset: tuple[float, ...] = Field(
        (),
        description="The grasp frame in that link: x, y, z in m, then roll, pitch, yaw in degrees",
    )
    finger_joints: tuple[str, ...] = Field((), description="The joints of the postures")
    joint_range: tuple[float, ...] = Field(
        (), description="Their position when the gripper is closed, and when it is wide open"
    )
    retreat_distance: float = Field(0.1, gt=0, description="How far to move after closing, m")

    grip_effort: float = Field(
        40.0, gt=0, description="The effort of the closed posture: N, for a Franka's fingers"
    )


class MoveItSettings(MountSettings, GraspSettings):
    joint_names: tuple[str, ...] = ()  # the robot's, which tell a panda_ from an fr3_

    @model_validator(mode="before")
    @classmethod
    def _mount_the_gripper(cls, values: Any) -> Any:
        if not (mount := dict(_MOUNTS.get(values.get("gripper", "default"), {}))):
            return values
        joint, usual = (
            mount["finger_joints"][0].format(prefix=""),
            "panda_" * (values["gripper"] == "franka_hand"),
        )
        names = values.get("joint_names", ())
        prefix = next((name.removesuffix(joint) for name in names if name.endswith(joint)), usual)
        mount |= {
            "parent_link": mount["parent_link"].format(prefix=prefix),
            "finger_joints": (prefix + joint,),
        }
        return values | {name: value for name, value in mount.items() if not values.get(name)}

    @model_validator(mode="after")
    def _check_mount(self) -> "MoveItSettings":
        if (len(self.tool_offset), len(self.joint_range)) != (6, 2) or not self.finger_joints:
            raise ValueError(
                "choose a gripper, or give tool_offset (6 numbers), finger_joints and joint_range (2)"
            )
        return self


@dataclass(frozen=True)
class LinkGrasp:
    """A grasp as an arm sees it, in the result's frame."""

    pose: np.ndarray  # [4, 4] of `parent_link`
    approach: np.ndarray  # [3]
    retreat: np.ndarray  # [3]
    opened: float  # the finger joints' position on the approach
    closed: float


def link_grasps(candidate: GraspCandidate, settings: MoveItSettings) -> list[LinkGrasp]:
    """The two ways round in which the gripper makes a grasp."""
    turn = Rotation.from_euler("xyz", settings.tool_offset[3:], degrees=True).as_quat()
    tool, grasp = (
        Transform.of(settings.tool_offset[:3], turn),
        to_transform(candidate.pose.position, candidate.pose.orientation),
    )
    opened = float(np.interp(candidate.width, (0, settings.gripper_opening), settings.joint_range))
    approach, retreat = grasp.rotation[:, 2], np.array(xyz(candidate.direction))
    poses = (grasp @ turn @ tool.inverse for turn in (Transform(), _HALF_TURN))
    return [LinkGrasp(pose.matrix, approach, retreat, opened, settings.joint_range[0]) for pose in poses]


def collision_id(number: int) -> str:
    """An object's or a support's name in the planning scene."""
    return f"hag_{number}"


def tracked_id(name: str) -> int:
    """The other way round; 0 for any other name."""
    return int(found[1]) if (found := re.fullmatch(r"hag_([0-9]{1,9})", name)) else 0


def to_moveit(result: GraspCandidateArray, settings: MoveItSettings) -> list[Any]:
    """Two `moveit_msgs/Grasp` for each candidate that has a pose, best first."""
    from moveit_msgs.msg import Grasp
    from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

    def posture(position: float, effort: float) -> Any:
        point = JointTrajectoryPoint(
            positions=[float(position)] * len(settings.finger_joints),
            effort=[effort] * len(settings.finger_joints),
            time_from_start=Duration(sec=1),
        )
        return JointTrajectory(joint_names=list(settings.finger_joints), points=[point])

    grasps: list[Any] = []
    for candidate in (one for one in result.candidates if one.has_pose):
        for link in link_grasps(candidate, settings):
            grasp = Grasp(
                id=f"object{candidate.object_id}_grasp{len(grasps)}", grasp_quality=float(candidate.score)
            )
            grasp.pre_grasp_posture = posture(link.opened, settings.grip_effort)
            grasp.grasp_posture = posture(link.closed, settings.grip_effort)
            grasp.grasp_pose.header, grasp.grasp_pose.pose = result.header, to_pose(Transform(link.pose))
            for move, direction, distance in (
                (grasp.pre_grasp_approach, link.approach, settings.approach_distance),
                (grasp.post_grasp_retreat, link.retreat, settings.retreat_distance),
                (grasp.post_place_retreat, -link.approach, settings.approach_distance),
            ):
                move.direction.header, move.direction.vector = (
                    result.header,
                    Vector3(**named("xyz", direction)),
                )
                move.desired_distance, move.min_distance = distance, 0.8 * distance
            grasp.allowed_touch_objects = [collision_id(candidate.object_id)]
            grasps.append(grasp)
    return grasps
