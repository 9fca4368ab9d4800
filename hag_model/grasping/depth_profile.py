"""What an approaching gripper would meet: the nearest z in each strip along its y."""

import math
from typing import NamedTuple

import numpy as np

from hag_model.geometry.jit import jit
from hag_model.grasping.local_cloud import SPACING
from hag_model.grasping.settings import GraspSettings

STRIP = 0.002  # metres
FAR = 1.0  # metres: the z of an empty strip
Ruler = tuple[float, float, float, float]  # an axis, and where the origin lies along it


class DepthProfile(NamedTuple):
    """In metres along the frame's axes. Profiles are [strips], with the origin in the middle strip."""

    seen: np.ndarray  # the seen surface, within the fingers' width
    fingers: np.ndarray  # the same with its assumed thickness, and with clearance along x
    palm: np.ndarray  # the same within the palm's width
    swept: np.ndarray  # [M, 4]: x, y, z and heat of the seen points in the plane that the fingers sweep


def thicken(points: np.ndarray, settings: GraspSettings) -> np.ndarray:
    """The points [3, N], then copies pushed along their rays, too close together for a finger to pass."""
    gap = max(settings.finger_thickness + 2 * settings.clearance, 0.01)
    layers = np.linspace(0, settings.assumed_thickness, 1 + math.ceil(settings.assumed_thickness / gap))
    rays = points / np.linalg.norm(points, axis=0)
    return np.hstack([points + float(behind) * rays for behind in layers])


@jit
def scan(
    solid: np.ndarray, heat: np.ndarray, origin: np.ndarray, axes: np.ndarray, settings: GraspSettings
) -> DepthProfile:
    """From the frame at `origin` [3] with `axes` [3, 3] as rows. `heat` is that of the first, seen points."""
    half = strips(settings.gripper_opening / 2 + max(settings.palm_span, settings.gripper_opening) / 2) + 8
    profiles = np.full((3, 2 * half + 1), FAR)
    seen, fingers, palm = profiles[0], profiles[1], profiles[2]
    swept, count = np.empty((len(heat), 4)), 0
    finger_side = settings.finger_width / 2 + settings.clearance
    palm_side = settings.palm_width / 2 + settings.clearance + SPACING  # points are sparser out there
    side, span = np.float32(max(finger_side, palm_side)), np.float32(half * STRIP)
    start, end = np.float32(-settings.sweep - settings.clearance), np.float32(settings.finger_length)

    across, along, ahead = _ruler(axes[0], origin), _ruler(axes[1], origin), _ruler(axes[2], origin)
    # Few points are in the gripper's way. They are picked out first, in loops that have no branch.
    in_way = np.empty(solid.shape[1], np.bool_)
    for index in range(len(in_way)):
        x, y, z = _read(across, solid, index), _read(along, solid, index), _read(ahead, solid, index)
        in_way[index] = (abs(x) < side) & (abs(y) < span) & (start < z) & (z < end)
    for index in _where(in_way):
        x, y, z = _read(across, solid, index), _read(along, solid, index), _read(ahead, solid, index)
        strip = np.uintp(y * (1 / STRIP) + half + 0.5)
        palm[strip] = min(palm[strip], z if abs(x) < palm_side else FAR)
        fingers[strip] = min(fingers[strip], z if abs(x) < finger_side else FAR)
        if index < len(heat) and abs(x) < finger_side:
            swept[count, 0], swept[count, 1], swept[count, 2], swept[count, 3] = x, y, z, heat[index]
            count += 1
            seen[strip] = min(seen[strip], z if abs(x) < settings.finger_width / 2 else FAR)
    return DepthProfile(seen, fingers, palm, swept[:count])


@jit
def _ruler(axis: np.ndarray, origin: np.ndarray) -> Ruler:
    a, b, c = axis[0], axis[1], axis[2]
    return a, b, c, a * origin[0] + b * origin[1] + c * origin[2]


@jit
def _read(ruler: Ruler, points: np.ndarray, index: int) -> float:
    a, b, c, offset = ruler
    return a * points[0, index] + b * points[1, index] + c * points[2, index] - offset


@jit
def _where(marks: np.ndarray) -> np.ndarray:
    """np.flatnonzero, which in Numba branches at every mark."""
    indices, count = np.empty(len(marks), np.uint32), np.uintp(0)
    for index in range(len(marks)):
        indices[count] = index
        count += np.uintp(marks[index])
    return indices[:count]


@jit
def strips(length: float) -> int:
    """How many strips cover a length."""
    return math.ceil(length / STRIP - 1e-6)


@jit
def nearest(profile: np.ndarray, first: int, last: int) -> float:
    """The least z from strip `first` to strip `last`, both included."""
    least = FAR
    for strip in range(max(first, 0), min(last + 1, len(profile))):
        least = min(least, profile[strip])
    return least
