"""Where the camera's optical frame is, by TF or by the `camera_pose` topic."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np
from pydantic import Field
from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time

from hag_model.core.errors import HagError
from hag_model.core.settings import Settings
from hag_ros.camera.poses import CameraPoses
from hag_ros.messages.candidates import to_transform

# REP 103: a body frame has x ahead, y left and z up; an optical frame has x right, y down and z ahead.
BODY_FROM_OPTICAL = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
LATCHED_TF = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
HAS_TF = bool(find_spec("tf2_ros") and find_spec("tf2_msgs"))


class FrameSettings(Settings):
    target_frame: str = Field(
        "", description="The frame that poses come in, whose z is up. Empty: the image's"
    )
    camera_axes: Literal["auto", "optical", "body"] = Field(
        "auto", description="Whether the image's frame has z ahead (optical) or x ahead (body). auto asks TF"
    )


class Transforms:
    """Static transforms are always followed. /tf, which is costly in Python, only after `follow`."""

    def __init__(self, node: Node, on_moved: Callable[[], None]) -> None:
        self._on_moved = on_moved
        self._static: dict[str, tuple[str, np.ndarray]] = {}  # child -> its parent, and its pose there
        self._node, self._buffer, self._following = node, None, False
        self._poses = CameraPoses(node, on_moved)
        backwards = JumpThreshold(
            min_forward=None, min_backward=Duration(nanoseconds=-1), on_clock_change=True
        )
        self._jump = node.get_clock().create_jump_callback(backwards, post_callback=lambda _: self.forget())
        if HAS_TF:
            from tf2_msgs.msg import TFMessage
            from tf2_ros import Buffer

            self._buffer = Buffer()
            node.create_subscription(TFMessage, "/tf_static", self._on_static, LATCHED_TF)

    def follow(self) -> None:
        if HAS_TF and not self._following:
            from tf2_msgs.msg import TFMessage

            self._following = True
            self._node.create_subscription(TFMessage, "/tf", self._on_moving, 100)

    def optical_axes(self, frame_id: str, settings: FrameSettings) -> np.ndarray:
        """[4, 4]: the optical axes in the frame that an image names.

        A name proves nothing, since some optical frames end in `_link`. An optical frame hung on it does.
        """
        is_body = settings.camera_axes == "body" or (
            settings.camera_axes == "auto"
            and any(
                parent == frame_id.lstrip("/")
                and np.allclose(pose[:3, :3], BODY_FROM_OPTICAL[:3, :3], atol=0.02)
                for parent, pose in self._static.values()
            )
        )
        return BODY_FROM_OPTICAL if is_body else np.eye(4)

    def lookup(self, target: str, source: str, stamp: Any = None) -> np.ndarray:
        """[4, 4]: `source` in `target` at `stamp`, or at the latest time."""
        target, source = target.lstrip("/"), source.lstrip("/")
        if target == source:
            return np.eye(4)
        if self._buffer is None:
            raise HagError(
                f"Nothing places {source!r} in {target!r}. Install ros-$ROS_DISTRO-tf2-ros-py, "
                f"or publish the optical frame's pose on {self._poses.topic}."
            )
        from tf2_ros import TransformException

        try:
            found = self._buffer.lookup_transform(
                target, source, Time.from_msg(stamp) if stamp else Time()
            ).transform
        except TransformException as error:
            raise HagError(
                f"TF does not place {source!r} in {target!r} at the image's stamp: {' '.join(str(error).split())}"
            ) from None
        return to_transform(found.translation, found.rotation).matrix

    def camera_pose(self, header: Any, settings: FrameSettings) -> np.ndarray | None:
        """The optical frame in `target_frame`, if that is set, when the image with this header was taken."""
        if not settings.target_frame:
            return None
        if not (header.stamp.sec or header.stamp.nanosec):  # TF would take it to mean the latest
            raise HagError("The image has a zero stamp, so TF cannot say where the camera was. Stamp it.")
        if self._poses.are_in(settings.target_frame):
            return self._poses.at(header)
        return self.lookup(settings.target_frame, header.frame_id, header.stamp) @ self.optical_axes(
            header.frame_id, settings
        )

    def forget(self) -> None:
        """After time has jumped back. tf2 would ignore every transform until it had caught up."""
        if self._buffer:
            self._buffer.clear()

    def _on_static(self, message: Any) -> None:
        assert self._buffer
        for link in message.transforms:
            pose = to_transform(link.transform.translation, link.transform.rotation).matrix
            self._static[link.child_frame_id.lstrip("/")] = (link.header.frame_id.lstrip("/"), pose)
            self._buffer.set_transform_static(link, "tf_static")

    def _on_moving(self, message: Any) -> None:
        assert self._buffer
        for link in message.transforms:
            self._buffer.set_transform(link, "tf")
        self._on_moved()
