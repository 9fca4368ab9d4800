"""Subscribing to a camera's three topics."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from hag_model.media.pairing import Capture, Pairer
from hag_ros.camera.robot_mask import RobotMask
from hag_ros.camera.transforms import Transforms
from hag_ros.plumbing.subscription import MatchedSubscription


class CameraInput:
    """Feeds `pairer`, and calls `on_frame` whenever there may be a new frame."""

    def __init__(
        self,
        node: Node,
        on_frame: Callable[[], None],
        settings: Callable[[], Any],
        queue: int,
        robot_mask: str = "",
    ) -> None:
        self.images = 0  # received so far
        self._on_frame, self._settings = on_frame, settings
        self.transforms = Transforms(node, on_frame)
        self._robot = RobotMask(node, robot_mask)
        self._heard, self._wanted = time.monotonic(), False
        kinds = (Image, CompressedImage)
        self._colour = MatchedSubscription(node, "image", kinds, self._on_colour, queue)
        self._depth = MatchedSubscription(node, "depth", kinds, self._on_depth, queue)
        self._info = MatchedSubscription(node, "camera_info", [CameraInfo], self._on_info, latched=True)
        self.pairer = Pairer((self._colour.topic, self._depth.topic, self._info.topic), 3.0, settings())
        self._info.refresh()

    def refresh(self, wanted: bool) -> None:
        """Call a few times a second. camera_info is always followed, since it may be sent only once."""
        self._info.refresh()
        self._robot.refresh()
        if wanted and not self._wanted:
            self._heard = time.monotonic()
        self._wanted = wanted
        self._colour.refresh(wanted)
        self._depth.refresh(wanted)
        if not wanted:
            self.pairer.clear()

    @property
    def has_colour(self) -> bool:
        return self._colour.has_publisher

    @property
    def has_depth(self) -> bool:
        return self._depth.has_publisher

    @property
    def silence(self) -> float:
        """Seconds since the last colour image, or since images were first wanted. 0 while they are not."""
        return time.monotonic() - self._heard if self._wanted else 0.0

    def why_silent(self) -> str:
        return self._colour.why_silent()

    def optical_axes(self, frame_id: str) -> np.ndarray:
        return self.transforms.optical_axes(frame_id, self._settings())

    def placed(self, capture: Capture) -> Capture:
        """With the robot's mask, and the camera's pose in `target_frame` if that is set."""
        header, settings = capture.colour.header, self._settings()
        pose = self.transforms.camera_pose(header, settings)
        return replace(
            capture, camera_pose=pose, pose_frame=settings.target_frame, robot_mask=self._robot.at(header)
        )

    def _on_colour(self, message: Any) -> None:
        self.images += 1
        self._heard = time.monotonic()
        if self.pairer.add(self.pairer.colours, message, self._heard):
            self.transforms.forget()
        self._on_frame()

    def _on_depth(self, message: Any) -> None:
        self._depth.has_publisher = True
        if self.pairer.add(self.pairer.depths, message, time.monotonic()):
            self.transforms.forget()
        self._on_frame()

    def _on_info(self, message: CameraInfo) -> None:
        self.pairer.info = message
