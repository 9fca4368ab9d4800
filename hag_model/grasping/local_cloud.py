"""A part lifted into 3D, with what stands around it."""

from dataclasses import dataclass

import cv2
import numpy as np

from hag_model.core.actions import LIFT, Motion
from hag_model.geometry.cloud import Cloud
from hag_model.geometry.support import Support, find_support, upright_up
from hag_model.geometry.transform import across, unit
from hag_model.grasping.candidate import Reason
from hag_model.grasping.settings import GraspSettings

SPACING = 0.0025  # metres between points near the part, where the depth image is that fine
MIN_BITE = 0.005  # metres that the fingertips must pass the part's top by
_MIN_POINTS = 8
_PAST_NOISE = 1.6  # times the roughness, or about five sigma: noise alone does not rise so high
_MIN_MEASURED = 0.5  # of the region
_SUPPORT_RADIUS, _FACE_RADIUS = 0.25, 0.12  # metres around a part in which its plane is sought
_HEAD_DENSITY = 4  # over the part's
_DEPTH_EDGE = 0.025  # metres between neighbouring points of two different objects


@dataclass(frozen=True, eq=False)
class Target:
    """Maps are on the grid of the cloud's points. What a scene knows is found here for a bare heatmap."""

    part: np.ndarray  # bool
    heat: np.ndarray  # float32; 0 on other things
    motion: Motion
    up: np.ndarray | None = None  # against gravity
    body: np.ndarray | None = None  # bool: the part's whole object
    support: Support | None = None
    others: np.ndarray | None = None  # bool: objects, which are never a support


@dataclass(frozen=True)
class LocalCloud:
    """Points are float32 metres [3, N] in the optical frame. None of them is on the support."""

    support: Support
    part: np.ndarray  # the region's points
    part_heat: np.ndarray  # [N]
    points: np.ndarray  # everything within the gripper's reach, the part included
    heat: np.ndarray  # [N]
    centre: np.ndarray  # [3]: of the mass of the part's object, as far as one view tells
    lever: float  # metres, level, from there to the nearest of the part's hottest points
    up: np.ndarray  # [3]: a unit vector, against gravity
    direction: np.ndarray  # [3]: a unit vector, along which the action moves the part


def lift(target: Target, cloud: Cloud, settings: GraspSettings) -> LocalCloud | Reason:
    stride, pulls = cloud.stride, target.motion != LIFT  # a part that one pulls sticks out of a small face
    mask, heat = np.ascontiguousarray(target.part), target.heat
    pixels = np.flatnonzero(mask)
    hole_count = np.count_nonzero(cloud.holes.take(pixels))
    if hole_count >= (1 - _MIN_MEASURED) * len(pixels):
        return Reason.POOR_DEPTH
    flat = cloud.points.reshape(3, -1)
    depths = flat[2].take(pixels)
    in_range = pixels[(depths >= settings.min_depth) & (depths <= settings.max_depth)]
    if len(in_range) < _MIN_POINTS:
        return Reason.OUT_OF_RANGE if np.isfinite(depths).sum() >= _MIN_POINTS else Reason.POOR_DEPTH

    sample = in_range[:: 1 + len(in_range) // 500]
    middle = np.sort(flat.take(sample, axis=1), axis=1)[:, len(sample) // 2]
    pitch = float(middle[2]) * stride / cloud.intrinsics.fx  # metres between neighbouring points
    fine, coarse, sparse = (max(1, round(factor * SPACING / pitch)) for factor in (1, 2.4, 5))
    if (support := None if pulls else target.support) is None:
        around = cloud.points[:, ::sparse, ::sparse].reshape(3, -1)
        usable = _within(around, middle, _FACE_RADIUS if pulls else _SUPPORT_RADIUS)
        if target.others is not None and not pulls:
            usable &= ~target.others[::sparse, ::sparse].ravel()
        support = find_support(around[:, usable], middle)
    heights = support.heights(flat)
    raised = (heights > support.roughness).reshape(mask.shape)
    on_part = in_range[raised.take(in_range)]
    least = max(max(support.roughness, settings.clearance) + MIN_BITE, _PAST_NOISE * support.roughness)
    if (heights[on_part] > least).sum() < _MIN_POINTS:
        # A glass or a black part leaves holes, with only the table around them.
        return Reason.POOR_DEPTH if hole_count > 0.2 * len(pixels) else Reason.TOO_FLAT
    on_part = on_part[:: 1 + len(on_part) // 600]
    part = flat.take(on_part, axis=1)

    # The fingers need detail; the palm and its path do not.
    margin = 2 * round((settings.gripper_opening / 2 + settings.finger_thickness) / pitch) + 1
    near = cv2.dilate(mask.view(np.uint8), np.ones((margin, margin), np.uint8)).view(bool)
    kept = np.zeros_like(mask)
    kept[::fine, ::fine] = near[::fine, ::fine]
    kept[::coarse, ::coarse] = True
    nearby = np.flatnonzero(kept & raised)
    reach = (
        np.hypot(settings.sweep, settings.palm_span / 2)
        + np.linalg.norm(part - middle[:, None], axis=0).max()
    )
    nearby = nearby[_within(flat.take(nearby, axis=1), middle, reach)]
    lattice = np.s_[::coarse, ::coarse]
    points, columns = cloud.points[:, ::coarse, ::coarse], heights.reshape(mask.shape)[lattice]
    body = (
        _joined(points, raised[lattice], mask[lattice])
        if target.body is None
        else (target.body & raised)[lattice]
    )
    # Each point stands for the column under it. Those off the part count more, as a tool's head outweighs its handle.
    weights = columns[body] * np.where(mask[lattice][body], 1, _HEAD_DENSITY)
    centre = np.average(points[:, body], axis=1, weights=weights).astype(np.float32) if body.any() else middle
    heat = heat.ravel()
    offsets = (part - centre[:, None])[:, heat[on_part] > 0.8 * heat[on_part].max()]
    lever = float(
        np.sqrt((np.square(offsets).sum(axis=0) - np.square(support.normal @ offsets)).min().clip(0))
    )
    up = upright_up(support.normal, pulls) if target.up is None else target.up
    out = across(support.normal if abs(support.normal @ up) < 0.7 else middle - centre - (0, 0, 1e-3), up)
    direction = unit(target.motion @ np.array([out, up, np.cross(up, out)]))
    return LocalCloud(
        support, part, heat[on_part], flat.take(nearby, axis=1), heat[nearby], centre, lever, up, direction
    )


def _within(points: np.ndarray, centre: np.ndarray, radius: float) -> np.ndarray:
    return np.square(points - centre[:, None]).sum(axis=0) < radius**2


def _joined(points: np.ndarray, raised: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The raised points [3, h, w] that are joined to `mask` without a jump in depth."""
    depth = np.where(raised, points[2], np.float32(np.inf))
    joined = raised & (points[2] < cv2.erode(depth, np.ones((3, 3), np.uint8)) + _DEPTH_EDGE)
    labels = cv2.connectedComponents(joined.view(np.uint8))[1]
    touched = labels[mask & joined]
    return labels == np.bincount(touched).argmax() if len(touched) else mask & raised
