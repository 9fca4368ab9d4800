"""Grasps from one frame to the next: checked again, and seen to be steady."""

import math
from collections.abc import Sequence

import numpy as np

from hag_model.geometry.cloud import Cloud
from hag_model.grasping.candidate import Candidate
from hag_model.grasping.collision import overshoot
from hag_model.grasping.gripper import to_rotation
from hag_model.grasping.settings import GraspSettings
from hag_model.media.frame import Frame

_NOISE = 0.002  # metres that a noisy point may reach into a gripper that was clear a moment ago
_STEADY_METRES, _STEADY_DEGREES = 0.005, 10


def still_clear(grasps: Sequence[Candidate], frame: Frame, settings: GraspSettings) -> bool:
    """Whether this frame's depth leaves room for each of the grasps, which are in its optical frame."""
    if not grasps:
        return True
    if frame.depth is None or frame.intrinsics is None:
        return False
    step = max(1, round((frame.depth.size / (320 * 240)) ** 0.5))
    cloud = Cloud(frame.depth[::step, ::step], frame.intrinsics.every(step), settings.depth_scale)
    return all(
        overshoot(np.array(one.position), to_rotation(one.orientation).T, one.width, cloud, settings)
        <= _NOISE
        for one in grasps
        if one.orientation and one.width
    )


def same_grasp(first: Candidate, second: Candidate) -> bool:
    """Whether two poses, in one frame, are the same to a robot."""
    if not (first.position and second.position and first.orientation and second.orientation):
        return False
    alike = abs(np.dot(first.orientation, second.orientation)) > math.cos(math.radians(_STEADY_DEGREES) / 2)
    return (
        alike
        and first.object_id == second.object_id
        and math.dist(first.position, second.position) < _STEADY_METRES
    )
