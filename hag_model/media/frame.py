"""What a camera saw at one moment, whether it comes from a file, a bag or a topic."""

from dataclasses import dataclass

import numpy as np

from hag_model.media.intrinsics import Intrinsics


@dataclass(frozen=True, eq=False)
class Frame:
    rgb: np.ndarray  # uint8 [H, W, 3]
    depth: np.ndarray | None = (
        None  # [H, W], aligned to `rgb`: uint16 in steps of `depth_scale`, or float metres
    )
    intrinsics: Intrinsics | None = None
    camera_pose: np.ndarray | None = None  # [4, 4]: the optical frame in the robot's, whose z is up
    time: float = 0.0  # seconds, on the source's own clock
    why_no_geometry: str = ""  # the source's account of depth or intrinsics that it lacks or distrusts
    frame_id: str = (
        ""  # the name of the frame that poses come in: the robot's with `camera_pose`, else the camera's
    )
    robot_mask: np.ndarray | None = None  # bool, spanning the image: the robot's own pixels
