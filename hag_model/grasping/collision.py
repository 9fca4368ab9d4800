"""Checking a placed gripper against the depth image as it was measured."""

import numpy as np

from hag_model.geometry.cloud import Cloud
from hag_model.grasping.gripper import Box, gripper_boxes
from hag_model.grasping.settings import GraspSettings

_SKIN = 0.0003  # metres: keeps rounding from putting a point on a finger's face
_NEAREST = 0.01  # metres from the camera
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


def overshoot(
    position: np.ndarray, axes: np.ndarray, width: float, cloud: Cloud, settings: GraspSettings
) -> float:
    """How many metres before `position` the approaching gripper first touches any measured point."""
    _, finger, palm = gripper_boxes(width, settings)
    span = max(width + 2 * settings.finger_thickness, settings.palm_span) + 2 * _SKIN
    breadth = max(settings.finger_width, settings.palm_width) + 2 * _SKIN
    swept = Box((0, 0, -settings.sweep / 2), (breadth, span, settings.sweep + 2 * _SKIN))
    points = cloud.measured_around(swept.corners @ axes + position)
    x, y, z = axes @ points - (axes @ position).astype(np.float32)[:, None]
    ahead = np.flatnonzero((z < _SKIN) & (z > -settings.sweep))
    x, y, z = np.abs(x[ahead]), np.abs(y[ahead]), z[ahead]
    worst = 0.0
    for (_, middle, along), (size_x, size_y, size_z) in (finger, palm):
        in_path = (x < size_x / 2 + _SKIN) & (np.abs(y - middle) < size_y / 2 + _SKIN)
        worst = max(worst, along + size_z / 2 + _SKIN - float(z[in_path].min(initial=np.inf)))
    return worst
