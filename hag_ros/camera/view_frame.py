"""A frame for RViz to fix on when the robot gives none: it hangs on the camera, and is laid out like a robot's base."""

import math

import numpy as np
from geometry_msgs.msg import Transform, TransformStamped, Vector3
from rclpy.node import Node
from std_msgs.msg import Header

from hag_model.geometry.transform import Transform as Rigid
from hag_ros.camera.transforms import HAS_TF, LATCHED_TF
from hag_ros.messages.candidates import named, to_pose

# config/grounding.rviz looks down by this angle at this point, which is put 0.55 m in front of the camera.
_PITCH, _FOCUS, _AHEAD = 0.6, (0.45, 0.0, 0.0), (0.0, 0.0, 0.55)


def view_in_optical() -> np.ndarray:
    """[4, 4]: x is ahead and z is up, for a camera that looks down by `_PITCH`."""
    sine, cosine, pose = math.sin(_PITCH), math.cos(_PITCH), np.eye(4)
    pose[:3, :3] = np.array([(0, -sine, cosine), (-1, 0, 0), (0, -cosine, -sine)]).T
    pose[:3, 3] = _AHEAD - pose[:3, :3] @ _FOCUS
    return pose


class ViewFrame:
    def __init__(self, node: Node, name: str) -> None:
        self._name, self._publisher, self._sent = name, None, ("", b"")
        if HAS_TF:
            from tf2_msgs.msg import TFMessage

            self._message = TFMessage
            self._publisher = node.create_publisher(TFMessage, "/tf_static", LATCHED_TF)

    def hang_on(self, frame_id: str, optical_axes: np.ndarray) -> None:
        if self._publisher and frame_id and self._sent != (frame_id, optical_axes.tobytes()):
            self._sent, pose = (frame_id, optical_axes.tobytes()), optical_axes @ view_in_optical()
            shift = Vector3(**named("xyz", pose[:3, 3]))
            link = TransformStamped(header=Header(frame_id=frame_id.lstrip("/")), child_frame_id=self._name)
            link.transform = Transform(translation=shift, rotation=to_pose(Rigid(pose)).orientation)
            self._publisher.publish(self._message(transforms=[link]))
