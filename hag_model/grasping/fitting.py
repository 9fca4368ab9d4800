"""Centring, opening and lowering the gripper in a frame, as far as the depth profile and the support allow."""

from typing import NamedTuple

import numpy as np

from hag_model.geometry.jit import jit
from hag_model.geometry.support import Support
from hag_model.grasping.depth_profile import STRIP, DepthProfile, nearest, strips
from hag_model.grasping.settings import GraspSettings

_BITE = 0.55  # of the fingers' length, where nothing stops them sooner
_PAST_EQUATOR = 0.7  # of the part's breadth
_CREST = 0.01  # metres below the part's top within which its width is taken
_SHIFTS = (0, -2, 2)  # strips that the gripper may stand off the part's middle
_SPARE = 2  # strips beyond the clearance that make a finger's place roomy


class Fit(NamedTuple):
    """Metres along the frame's axes."""

    y: float  # of the gripper's middle
    tip: float  # z of the fingertips
    width: float  # the opening
    bite: float  # from the part's nearest point to the fingertips
    roomy: bool  # whether the fingers have space to spare
    too_wide: bool
    height: float  # from the part's nearest point to the support


@jit
def fit_gripper(profile: DepthProfile, lowest: float, settings: GraspSettings) -> Fit:
    """The best of every middle and opening, with the fingertips no deeper than `lowest`."""
    first, last = _crest(profile.seen)
    top, half_part = nearest(profile.seen, first, last), (last - first + 1) / 2
    widest = int(settings.gripper_opening / 2 / STRIP + 1e-6)
    margin, palm = strips(settings.clearance - STRIP / 2), strips(settings.palm_span / 2 + settings.clearance)
    too_wide = half_part + margin > widest and _warm_above(profile, top + _CREST, settings)

    height = lowest - top + settings.clearance
    best, best_merit = Fit(0.0, top, 0.0, 0.0, False, too_wide, height), -np.inf
    # A round thing is held only if the fingertips pass its widest place.
    bite = max(_BITE * settings.finger_length, _PAST_EQUATOR * _breadth(profile, top, settings))
    for shift in _SHIFTS:
        centre = (first + last) // 2 + shift
        under_palm = nearest(profile.palm, centre - palm, centre + palm) - settings.clearance
        limit = min(top + bite, lowest, under_palm + settings.finger_length)
        for opening in range(int(half_part) + 1, widest + 1):
            tip = min(_finger_reach(profile, centre, opening, margin, settings), limit)
            roomy = _finger_reach(profile, centre, opening, margin + _SPARE, settings) >= tip
            gap = (opening - half_part) * STRIP
            merit = tip + 0.004 * roomy - 0.1 * abs(gap - settings.finger_gap) - 0.0008 * abs(shift)
            if merit > best_merit:
                y = (centre - len(profile.seen) // 2) * STRIP
                width = min(2 * STRIP * opening, settings.gripper_opening)
                best, best_merit = Fit(y, tip, width, tip - top, roomy, too_wide, height), merit
    return best


@jit
def lowest_tip(origin: np.ndarray, axes: np.ndarray, support: Support, settings: GraspSettings) -> float:
    """The z at which a finger or the palm comes within the clearance of the support."""
    up = support.normal
    lean_x, lean_y, descent = _dot(axes[0], up), _dot(axes[1], up), _dot(axes[2], up)
    room = _dot(origin, up) + support.offset
    room -= max(settings.clearance, support.roughness) + abs(lean_y) * settings.palm_span
    descent = max(abs(descent), 1e-3)
    fingers = (room - abs(lean_x) * settings.finger_width / 2) / descent
    return min(fingers, (room - abs(lean_x) * settings.palm_width / 2) / descent + settings.finger_length)


@jit
def _crest(seen: np.ndarray) -> tuple[int, int]:
    """The first and last strips of the rise under the origin. Gaps of up to two strips do not break it."""
    first = last = middle = len(seen) // 2
    level = nearest(seen, middle - 2, middle + 2) + _CREST
    while first > 1 and nearest(seen, first - 3, first - 1) < level:
        first -= 1
    while last < len(seen) - 2 and nearest(seen, last + 1, last + 3) < level:
        last += 1
    return first, last


@jit
def _breadth(profile: DepthProfile, top: float, settings: GraspSettings) -> float:
    """Of the part, across the fingers, within their length of its top."""
    low = high = 0.0
    for point in profile.swept:
        if (
            point[3] >= settings.threshold
            and point[2] < top + settings.finger_length
            and abs(point[1]) < settings.gripper_opening
        ):
            low, high = min(low, point[1]), max(high, point[1])
    return high - low


@jit
def _warm_above(profile: DepthProfile, z: float, settings: GraspSettings) -> bool:
    """Whether the part itself rises past `z`. If not, what does is a taller neighbour."""
    for index in range(len(profile.swept)):
        if profile.swept[index, 2] < z and profile.swept[index, 3] >= settings.threshold:
            return True
    return False


@jit
def _finger_reach(
    profile: DepthProfile, centre: int, opening: int, margin: int, settings: GraspSettings
) -> float:
    """How deep both fingers can go, `opening` strips from `centre` and with `margin` strips on each side."""
    inner, outer = opening - margin, opening + strips(settings.finger_thickness) + margin
    left = nearest(profile.fingers, centre - outer, centre - inner)
    return min(left, nearest(profile.fingers, centre + inner, centre + outer)) - settings.clearance


@jit
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
