"""How well the fingers would hold what lies between them. Points are rows of x, y, z and heat."""

import math

import numpy as np

from hag_model.geometry.jit import jit
from hag_model.grasping.depth_profile import FAR, STRIP, DepthProfile
from hag_model.grasping.fitting import Fit
from hag_model.grasping.local_cloud import MIN_BITE, SPACING
from hag_model.grasping.settings import GraspSettings

_MIN_POINTS = 6
_MAX_SLOPE = 0.7  # of a side against the pad that meets it: a friction cone of 35 degrees
_MIN_COVER = 0.35  # of the pads' width
_FULL_BITE, _PAST_THE_MIDDLE = (
    0.014,
    0.6,
)  # metres, and of the part's width or height: a round thing slips out of less
_CHAMFER = 0.006  # metres above the fingertips over which the sides' slope is taken
_HALO = 0.5  # of the threshold: colder points are not the part
_MAX_COLD = 0.1  # of the points between the fingers
_MAX_OVERHANG = 0.006  # metres of cold beside the warm
_CREASE = 0.003  # metres: a deeper dip parts two things
_NOTHING = (FAR, -FAR)  # the span of no points


@jit
def judge_contacts(
    profile: DepthProfile, fit: Fit, slack: float, settings: GraspSettings
) -> tuple[float, float]:
    """The part's mean heat between the fingers, and the quality of the hold in 0..1; 0 is no hold.

    `slack` above 1 widens the limits, for a grasp that earlier frames have shown to be good.
    """
    if fit.too_wide or fit.bite < MIN_BITE:
        return 0.0, 0.0
    held = _between(profile, fit, settings.finger_width / 2)
    warm, total = 0, 0.0
    for heat in held[:, 3]:
        if heat >= _HALO * settings.threshold:
            warm, total = warm + 1, total + heat
    affordance = total / max(warm, 1)
    if (
        affordance < settings.threshold
        or len(held) < _MIN_POINTS
        or not _alone(profile, fit, slack, settings)
    ):
        return affordance, 0.0
    left, right = _span(held[:, 1])
    enough = min(
        max(_PAST_THE_MIDDLE * min(right - left, fit.height), _FULL_BITE), 0.7 * settings.finger_length
    )
    quality = _opposition(held, fit, slack, settings) * (0.2 + 0.8 * min(fit.bite / enough, 1) ** 2)
    return affordance, quality * (1 + warm / len(held)) / 2 * (1 if fit.roomy else 0.8)


@jit
def _between(profile: DepthProfile, fit: Fit, half_x: float) -> np.ndarray:
    """The seen points between the fingers, with y measured from the gripper's middle."""
    kept, count = np.empty_like(profile.swept), 0
    for point in profile.swept:
        x, y, z, heat = point[0], point[1] - fit.y, point[2], point[3]
        if abs(x) < half_x and abs(y) < fit.width / 2 and z < fit.tip:
            kept[count, 0], kept[count, 1], kept[count, 2], kept[count, 3] = x, y, z, heat
            count += 1
    return kept[:count]


@jit
def _opposition(held: np.ndarray, fit: Fit, slack: float, settings: GraspSettings) -> float:
    """1 where both sides lie flat along the whole pads; 0 where either leaves the friction cone."""
    sides, mean_x = _span(held[:, 1]), held[:, 0].mean()
    middle = (sides[0] + sides[1]) / 2
    ahead = behind = upper = length = _NOTHING
    variance = slant = flare = 0.0
    for point in held:
        x, y, z = point[0] - mean_x, point[1], point[2]
        variance, slant, flare = variance + x * x, slant + x * y, flare + x * abs(y - middle)
        length = _widened(length, x)
        ahead, behind = (_widened(ahead, y), behind) if x > 0 else (ahead, _widened(behind, y))
        if z < fit.tip - min(_CHAMFER, fit.bite / 2):
            upper = _widened(upper, y)
    variance = max(variance, 1e-8 * len(held))
    cover = min(math.sqrt(12 * variance / len(held)) / settings.finger_width, 1)
    slant = abs(slant) / variance

    # A wedge, a corner or a dome narrows towards one edge of the pads, or towards the palm.
    taper = max(
        (max(_insets(sides, ahead)) - SPACING / 4) / max(length[1], SPACING),
        (max(_insets(sides, behind)) - SPACING / 4) / max(-length[0], SPACING),
        2 * abs(flare) / variance,
    )
    doming = max(_insets(sides, upper)) / _CHAMFER
    # One flying pixel makes a taper or a dome, so those have more slack than the slant, which all points give.
    if max(slant, math.hypot(taper, doming) / slack**2) > slack * _MAX_SLOPE or slack * cover < _MIN_COVER:
        return 0.0
    return cover * math.exp(-2 * slant * slant - min(taper, _MAX_SLOPE) ** 2 / 2)


@jit
def _alone(profile: DepthProfile, fit: Fit, slack: float, settings: GraspSettings) -> bool:
    """Whether the closing fingers meet nothing but the part.

    What is cold may be a neighbour or a hand, unless it is only the two flanks of one body.
    """
    swept = _between(profile, fit, settings.finger_width / 2 + settings.clearance)
    sides, warm, cold, cold_middle = _span(swept[:, 1]), _NOTHING, 0, False
    width, middle = sides[1] - sides[0], (sides[0] + sides[1]) / 2
    for point in swept:
        if point[3] >= _HALO * settings.threshold:
            warm = _widened(warm, point[1])
        else:
            cold += 1
            cold_middle |= abs(point[1] - middle) < 0.15 * width
    left, right = _insets(sides, warm)
    if cold <= slack * _MAX_COLD * len(swept) and max(left, right) <= slack * _MAX_OVERHANG:
        return True
    return not cold_middle and abs(left - right) < 0.25 * width and not _creased(profile.seen, fit)


@jit
def _creased(seen: np.ndarray, fit: Fit) -> bool:
    """Whether the surface between the fingers dips between two rises."""
    crest, rise_that_creases = FAR, -FAR
    for strip in range(1, len(seen)):
        if abs((strip - len(seen) // 2) * STRIP - fit.y) < fit.width / 2:
            z = min(seen[strip], seen[strip - 1])  # a strip can fall between two points
            if z < rise_that_creases:
                return True
            crest, valley = min(crest, z), min(z, fit.tip)
            if valley - crest > _CREASE:
                rise_that_creases = max(rise_that_creases, valley - _CREASE)
    return False


@jit
def _span(values: np.ndarray) -> tuple[float, float]:
    span = _NOTHING
    for value in values:
        span = _widened(span, value)
    return span


@jit
def _widened(span: tuple[float, float], value: float) -> tuple[float, float]:
    return min(span[0], value), max(span[1], value)


@jit
def _insets(outer: tuple[float, float], inner: tuple[float, float]) -> tuple[float, float]:
    """How far `inner` stops short of each end of `outer`."""
    return inner[0] - outer[0], outer[1] - inner[1]
