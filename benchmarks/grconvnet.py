"""GR-ConvNet (Kumra et al., 2020) as a baseline, from a clone of skumra/robotic-grasping.

Its input is prepared as in its training: the image's middle, with depth inpainted, and each less its mean.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.ndimage import gaussian_filter

from hag_model import Frame, GraspSettings
from hag_model.geometry.transform import Transform, rigid
from hag_model.grasping import Candidate
from hag_model.media.depth import depth_in_metres

_WEIGHTS = "trained-models/cornell-randsplit-rgbd-grconvnet3-drop1-ch16/epoch_30_iou_0.97"
_SIDE = 320  # pixels. It was trained on 224, which would leave some of a table out.
_MIN_QUALITY, _WIDTH_UNIT = 0.2, 150
_BITE, _ABOVE_TABLE = 0.025, 0.004  # metres. It gives no height, so it is told the table's.


class GrConvNet:
    """For a camera that looks straight down."""

    def __init__(self, clone: Path, settings: GraspSettings) -> None:
        sys.path.append(str(clone))  # the weights are a pickle of its classes
        self._network = torch.load(clone / _WEIGHTS, "cpu", weights_only=False).eval()
        self._opening = settings.gripper_opening

    @torch.no_grad()
    def __call__(self, frame: Frame) -> Candidate | None:
        assert frame.depth is not None and frame.intrinsics and frame.camera_pose is not None
        top, left = ((side - _SIDE) // 2 for side in frame.depth.shape)
        window = np.s_[top : top + _SIDE, left : left + _SIDE]
        depth, rgb = np.nan_to_num(depth_in_metres(frame.depth)[window]), frame.rgb[window] / np.float32(255)
        depth = cv2.inpaint(depth, (depth == 0).view(np.uint8), 1, cv2.INPAINT_NS)
        inputs = np.dstack([(depth - depth.mean()).clip(-1, 1), rgb - rgb.mean()]).transpose(2, 0, 1)
        quality, cos, sin, width = (one[0, 0].numpy() for one in self._network(torch.tensor(inputs)[None]))
        quality = gaussian_filter(quality, 2)
        row, column = best = np.unravel_index(quality.argmax(), quality.shape)
        if quality[best] < _MIN_QUALITY:
            return None
        angle, (u, v) = (
            gaussian_filter(np.arctan2(sin, cos) / 2, 2)[best],
            (float(left + column), float(top + row)),
        )
        closing = np.array([np.cos(angle), -np.sin(angle), 0])
        axes = np.column_stack([np.cross(closing, (0, 0, 1)), closing, (0, 0, 1)])
        position = frame.intrinsics.rays(np.array([[u, v]]))[0] * depth[best]
        position[2] = min(position[2] + _BITE, frame.camera_pose[2, 3] - _ABOVE_TABLE)
        pose = Transform(frame.camera_pose @ rigid(axes, position))
        metres = _WIDTH_UNIT * gaussian_filter(width, 1)[best] * depth[best] / frame.intrinsics.fx
        opening = float(np.clip(metres, 0.02, self._opening))
        return Candidate(
            float(quality[best]),
            u,
            v,
            np.zeros((0, 2)),
            pose.position,
            pose.orientation,
            opening,
            direction=(0, 0, 1),
        )
