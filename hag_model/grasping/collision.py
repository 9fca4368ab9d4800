"""Checking a placed gripper against the depth image as it was measured."""

import math
from dataclasses import replace

import numpy as np

from hag_model.geometry.cloud import Cloud
from hag_model.geometry.jit import inlined, jit
from hag_model.grasping.grasp import Grasp
from hag_model.grasping.gripper import gripper_boxes
from hag_model.grasping.local_cloud import MIN_BITE
from hag_model.grasping.settings import GraspSettings, plain

_SKIN = 0.0003  # metres: keeps rounding from putting a point on a finger's face
_MAX_RETREAT = 0.004  # metres
_NEAREST = 0.01  # metres from the camera
_LEAST_STEP = 0.002  # metres along a ray
_MAX_BLIND = 0.7  # of a fingertip


def seen_empty(
    positions: np.ndarray,
    axes: np.ndarray,
    widths: np.ndarray,
    up: np.ndarray,
    cloud: Cloud,
    settings: GraspSettings,
) -> np.ndarray:
    """How much [G] of each gripper stands in space that was seen to be empty.

    It is 0 where anything could be in a finger's way: the finger is too hidden, or its tip is over a hole
    in the depth or outside the image.
    """
    _, finger, palm = gripper_boxes(0.0, settings)
    right = finger.lattice(3, 1, 3)
    samples = np.array([right * (1, -1, 1), right, palm.lattice(3, 3, 1)])  # [3 boxes, 9, 3]
    opening = np.array([-0.5, 0.5, 0])[:, None, None] * (0, 1, 0)
    local = (samples + widths[:, None, None, None] * opening).reshape(len(widths), -1, 3)
    points = (local @ axes + positions[:, None]).reshape(-1, 3)
    points[:, 2] = np.maximum(points[:, 2], _NEAREST)
    pixels = np.rint(cloud.intrinsics.project(points))
    inside = pixels.clip(0, (cloud.intrinsics.width - 1, cloud.intrinsics.height - 1)).astype(np.intp)
    depth = np.where((inside == pixels).all(axis=1), cloud.depth[inside[:, 1], inside[:, 0]], np.nan)
    free = (depth - points[:, 2]).reshape(len(widths), 3, -1)
    fingertips = free[:, :2, right[:, 2] > right[:, 2].min()]
    # From above, or along the line of sight, a finger would meet a surface that was seen. From any other
    # direction it could meet the hidden back of something, so more of it has to be in view.
    sight = positions / np.linalg.norm(positions, axis=1, keepdims=True)
    needed = 0.8 * (1 - np.maximum(-axes[:, 2] @ up, (axes[:, 2] * sight).sum(axis=1))) + 0.01
    known = ((free[:, :2] > 0).mean(axis=2) > needed[:, None]) & (
        np.isnan(fingertips).mean(axis=2) <= _MAX_BLIND
    )
    return (free > 0).mean(axis=(1, 2)) * known.all(axis=1)


def measured(grasp: Grasp, cloud: Cloud, settings: GraspSettings) -> Grasp:
    """With its `overshoot` and `held` on this cloud. It backs off a little to clear a stray point."""
    columns, rows = cloud.ray_ranges
    overshoot, held = _sweep(
        grasp.position, grasp.axes, grasp.width, cloud.depth, cloud.rays, columns, rows, plain(settings)
    )
    if 0 < overshoot <= min(_MAX_RETREAT, grasp.bite - MIN_BITE):
        return replace(
            grasp,
            position=grasp.position - overshoot * grasp.axes[2],
            bite=grasp.bite - overshoot,
            overshoot=0.0,
            held=held,
        )
    return replace(grasp, overshoot=overshoot, held=held)


def sweeps_near(volume: np.ndarray, grasp: Grasp, distance: float, settings: GraspSettings) -> bool:
    """Whether any of a `Space`'s volume is within `distance` of all that the gripper sweeps, or holds."""
    return bool(volume.size) and _near(
        volume, grasp.position, grasp.axes, grasp.width, distance, plain(settings)
    )


@jit
def comes_near(volume: np.ndarray, points: np.ndarray, distance: float) -> bool:
    """Whether any of a `Space`'s volume is within `distance` of any of `points` [N, 3]."""
    centre, radius = (points[:, 0].mean(), points[:, 1].mean(), points[:, 2].mean()), 0.0
    for point in points:
        radius = max(
            radius, (point[0] - centre[0]) ** 2 + (point[1] - centre[1]) ** 2 + (point[2] - centre[2]) ** 2
        )
    for index in range(len(volume)):
        near, far = _in_ball(volume, index, centre, math.sqrt(radius) + distance)
        for point in points[: len(points) * (near <= far)]:
            near, far = _in_ball(volume, index, (point[0], point[1], point[2]), distance)
            if near <= far:
                return True
    return False


@jit
def _sweep(
    position: np.ndarray,
    axes: np.ndarray,
    width: float,
    depth: np.ndarray,
    rays: np.ndarray,
    column_slopes: np.ndarray,
    row_slopes: np.ndarray,
    settings: GraspSettings,
) -> tuple[float, int]:
    """How many metres early the approaching gripper first touches a measured point, and how many it closes on."""
    outer = width / 2 + settings.finger_thickness + _SKIN
    span, breadth = (
        max(outer, settings.palm_span / 2 + _SKIN),
        max(settings.finger_width, settings.palm_width) / 2 + _SKIN,
    )
    low, high = np.full(3, np.inf), np.full(3, -np.inf)  # of x / z, y / z and z
    for along in (_SKIN, -settings.sweep):
        for side, edge in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
            corner = position + edge * breadth * axes[0] + side * span * axes[1] + along * axes[2]
            corner[:2] /= max(corner[2], 1e-3)
            low, high = np.minimum(low, corner), np.maximum(high, corner)
    columns = np.flatnonzero((column_slopes[1] >= low[0]) & (column_slopes[0] <= high[0]))
    overshoot, held, farthest = 0.0, 0, high[2]
    for row in np.flatnonzero((row_slopes[1] >= low[1]) & (row_slopes[0] <= high[1])):
        for column in columns:
            if not depth[row, column] < farthest:
                continue
            z = depth[row, column]
            x, y, z = _local(axes, position, rays[0, row, column] * z, rays[1, row, column] * z, z)
            if not -settings.sweep < z < _SKIN:
                continue
            if x < settings.finger_width / 2 + _SKIN and y < outer:
                if y > width / 2 - _SKIN:
                    overshoot = max(overshoot, _SKIN - z)
                else:
                    held += z > -settings.finger_length
            if x < settings.palm_width / 2 + _SKIN and y < settings.palm_span / 2 + _SKIN:
                overshoot = max(overshoot, _SKIN - settings.finger_length - z)
    return overshoot, held


@jit
def _near(
    volume: np.ndarray,
    position: np.ndarray,
    axes: np.ndarray,
    width: float,
    distance: float,
    settings: GraspSettings,
) -> bool:
    boxes = (
        (settings.finger_width / 2, width / 2 + settings.finger_thickness, 0.0),
        (settings.palm_width / 2, settings.palm_span / 2, -settings.finger_length),
    )
    middle = position - axes[2] * settings.sweep / 2
    radius = math.hypot(settings.sweep / 2, max([math.hypot(box[0], box[1]) for box in boxes])) + distance
    for index in range(len(volume)):
        depth, far = _in_ball(volume, index, (middle[0], middle[1], middle[2]), radius)
        while depth <= far:
            x, y, z = _local(axes, position, volume[index, 0] * depth, volume[index, 1] * depth, depth)
            gap = np.inf
            for breadth, span, front in boxes:
                behind = max(z - front, -settings.sweep - z, 0)
                gap = min(gap, math.sqrt(max(x - breadth, 0) ** 2 + max(y - span, 0) ** 2 + behind**2))
            if gap < distance:
                return True
            slant = math.sqrt(1 + volume[index, 0] ** 2 + volume[index, 1] ** 2)
            depth += max((gap - distance) / slant, _LEAST_STEP)  # as far as cannot touch
    return False


@inlined
def _in_ball(
    volume: np.ndarray, index: int, centre: tuple[float, float, float], radius: float
) -> tuple[float, float]:
    """The span of z over which one ray of a volume is in a ball. If it misses, the first is the greater."""
    x, y = volume[index, 0], volume[index, 1]
    squared, along = x * x + y * y + 1, x * centre[0] + y * centre[1] + centre[2]
    inside = along**2 - squared * (centre[0] ** 2 + centre[1] ** 2 + centre[2] ** 2 - radius**2)
    if inside < 0:
        return 1.0, 0.0
    half = math.sqrt(inside)
    return max((along - half) / squared, volume[index, 2]), min((along + half) / squared, volume[index, 3])


@inlined
def _local(axes: np.ndarray, origin: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A point's distances from a grasp's two planes of symmetry, and its z there."""
    x, y, z = x - origin[0], y - origin[1], z - origin[2]
    return (
        abs(axes[0, 0] * x + axes[0, 1] * y + axes[0, 2] * z),
        abs(axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z),
        axes[2, 0] * x + axes[2, 1] * y + axes[2, 2] * z,
    )
