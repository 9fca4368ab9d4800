"""Whether a grasp is steady from one frame to the next."""

import math

import numpy as np

from hag_model.grasping.candidate import Candidate

_STEADY_METRES, _STEADY_DEGREES = 0.005, 10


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
