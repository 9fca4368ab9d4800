"""RViz's Publish Point, as a request for the object under the click."""

from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.node import Node
from rclpy.publisher import Publisher

from hag_model.core.errors import HagError
from hag_model.media.depth import depth_in_metres
from hag_ros.camera.input import CameraInput
from hag_ros.msg import ActionRequest

_TOPIC = "/clicked_point"
_ON_THE_CLOUD = 0.05  # metres; a click that is farther from what the camera sees is meant for something else


class Clicks:
    """`action` says what to ask for, and `depth_scale` is one step of 16-bit depth."""

    def __init__(
        self, node: Node, camera: CameraInput, action: Callable[[], str], depth_scale: Callable[[], float]
    ) -> None:
        self._node, self._camera, self._action, self._depth_scale = node, camera, action, depth_scale
        self._requests: Publisher | None = None
        self._subscription = node.create_subscription(PointStamped, _TOPIC, self._on_click, 1)

    def expected(self) -> bool:
        """Whether anything can click. From then on, /tf is followed."""
        possible = self._node.count_publishers(self._subscription.topic_name) > 0
        if possible and not self._requests:
            self._requests = self._node.create_publisher(ActionRequest, "action_request", 1)
            self._camera.transforms.follow()
        return possible

    def _on_click(self, click: PointStamped) -> None:
        self.expected()
        try:
            u, v = self._pixel(click)
        except HagError as error:
            self._node.get_logger().warning(f"The clicked point is ignored. {error}")
        else:
            assert self._requests
            self._requests.publish(ActionRequest(action=self._action(), at=[u, v]))

    def _pixel(self, click: PointStamped) -> tuple[float, float]:
        capture = next(self._camera.pairer.pairs(0.0), None)
        frame = capture.decode() if capture else None
        if not (capture and frame and frame.intrinsics and frame.depth is not None and self._action()):
            raise HagError("It needs a model, and a frame with depth and calibration.")
        image_frame = capture.colour.header.frame_id
        in_image_frame = self._camera.transforms.lookup(image_frame, click.header.frame_id)
        place = (click.point.x, click.point.y, click.point.z, 1)
        point = (np.linalg.inv(self._camera.optical_axes(image_frame)) @ in_image_frame @ place)[:3]
        if point[2] > 0:
            u, v = frame.intrinsics.project(point[None])[0].tolist()
            around = np.s_[
                max(round(v) - 3, 0) : max(round(v) + 4, 0), max(round(u) - 3, 0) : max(round(u) + 4, 0)
            ]
            if (
                abs(depth_in_metres(frame.depth[around], self._depth_scale()) - point[2]) < _ON_THE_CLOUD
            ).any():
                return u, v
        raise HagError("It is not on anything that the camera sees.")
