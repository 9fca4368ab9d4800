"""The camera's pose as a topic, for a robot, a simulator or a SLAM system that has no TF."""

import bisect
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from scipy.spatial.transform import Rotation, Slerp

from hag_model.core.errors import HagError
from hag_model.geometry.transform import rigid
from hag_model.media.messages import stamp_of
from hag_ros.messages.candidates import to_transform

_MAX_GAP = 0.5e9  # nanoseconds between two poses that an image may lie between


class CameraPoses:
    def __init__(self, node: Node, on_moved: Callable[[], None]) -> None:
        self._on_moved, self._poses = on_moved, deque[Any](maxlen=2000)
        qos = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.topic = node.create_subscription(PoseStamped, "camera_pose", self._on_pose, qos).topic_name

    def are_in(self, frame_id: str) -> bool:
        return bool(self._poses) and self._poses[-1].header.frame_id.lstrip("/") == frame_id.lstrip("/")

    def at(self, header: Any) -> np.ndarray:
        """[4, 4], between the two poses around the stamp."""
        stamp = stamp_of(header)
        index = bisect.bisect_left(self._poses, stamp, key=lambda pose: stamp_of(pose.header))
        around = [self._poses[at] for at in (index - 1, index) if 0 <= at < len(self._poses)]
        stamps = [stamp_of(pose.header) - stamp for pose in around]
        poses = [to_transform(one.pose.position, one.pose.orientation) for one in around]
        if stamps[-1] == 0:
            return poses[-1].matrix
        if len(around) < 2 or stamps[1] - stamps[0] > _MAX_GAP:
            raise HagError(
                f"{self.topic} has no poses around the image's stamp. Publish one with each image."
            )
        share = -stamps[0] / (stamps[1] - stamps[0])
        turn = Slerp([0, 1], Rotation.from_matrix([one.rotation for one in poses]))(share)
        return rigid(turn.as_matrix(), np.array([1 - share, share]) @ [one.position for one in poses])

    def _on_pose(self, pose: PoseStamped) -> None:
        if self._poses and not (
            self.are_in(pose.header.frame_id) and stamp_of(pose.header) >= stamp_of(self._poses[-1].header)
        ):
            self._poses.clear()
        turn = pose.pose.orientation
        if 0.5 < np.linalg.norm([turn.x, turn.y, turn.z, turn.w]) < 2:
            self._poses.append(pose)
            self._on_moved()
