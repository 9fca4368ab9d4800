"""A region lifted into 3D, with what stands around it."""

from dataclasses import dataclass

import cv2
import numpy as np

from hag_model.geometry.cloud import Cloud
from hag_model.geometry.support import Support, find_support, surface_axes
from hag_model.grasping.candidate import Reason
from hag_model.grasping.regions import Region
from hag_model.grasping.settings import GraspSettings

SPACING = 0.0025  # metres between points near the part, where the depth image is that fine
MIN_BITE = 0.005  # metres that the fingertips must pass the part's top by
_MIN_POINTS = 8
_PAST_NOISE = 1.6  # times the roughness, or about five sigma: noise alone does not rise so high
_MIN_MEASURED = 0.5  # of the region
_SUPPORT_RADIUS, _FACE_RADIUS = 0.25, 0.12  # metres around a part in which its plane is sought
_HEAD_DENSITY = 4  # over the part's
_DEPTH_EDGE = 0.025  # metres between neighbouring points of two different objects


@dataclass(frozen=True)
class Site:
    """Points are float32 metres [3, N] in the optical frame. None of them is on the support."""

    support: Support
    part: np.ndarray  # the region's points
    part_heat: np.ndarray  # [N]
    points: np.ndarray  # everything within the gripper's reach, the part included
    heat: np.ndarray  # [N]
    centre: np.ndarray  # [3]: of the mass of the part's object, as far as one view tells
    lever: float  # metres, level, from there to the nearest of the part's hottest points
    up: np.ndarray  # [3]: a unit vector, against gravity
    out: np.ndarray  # [3]: a unit vector, level, away from what the part is fixed to


def lift_region(
    region: Region,
    heat: np.ndarray,
    cloud: Cloud,
    settings: GraspSettings,
    up: np.ndarray | None,
    pulls: bool,
) -> Site | Reason:
    """`heat` [H, W] is the map that `region` was found in. A part that one `pulls` sticks out of a small face."""
    stride = cloud.stride
    mask = np.zeros(heat.shape, bool)
    mask[region.window] = region.mask
    mask, heat = np.ascontiguousarray(mask[::stride, ::stride]), heat[::stride, ::stride]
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
    around = cloud.points[:, ::sparse, ::sparse].reshape(3, -1)
    support = find_support(
        around[:, _within(around, middle, _FACE_RADIUS if pulls else _SUPPORT_RADIUS)], middle
    )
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
    centre = _object_centre(
        cloud.points[:, ::coarse, ::coarse],
        raised[lattice],
        mask[lattice],
        heights.reshape(mask.shape)[lattice],
        middle,
    )
    heat = heat.ravel()
    offsets = (part - centre[:, None])[:, heat[on_part] > 0.8 * heat[on_part].max()]
    lever = float(
        np.sqrt((np.square(offsets).sum(axis=0) - np.square(support.normal @ offsets)).min().clip(0))
    )
    up, out = surface_axes(support.normal, middle - centre, up, pulls)
    return Site(support, part, heat[on_part], flat.take(nearby, axis=1), heat[nearby], centre, lever, up, out)


def _within(points: np.ndarray, centre: np.ndarray, radius: float) -> np.ndarray:
    return np.square(points - centre[:, None]).sum(axis=0) < radius**2


def _object_centre(
    points: np.ndarray, raised: np.ndarray, mask: np.ndarray, heights: np.ndarray, part: np.ndarray
) -> np.ndarray:
    """Of the raised points [3, h, w] that are joined to `mask` without a jump in depth.

    Each stands for the column under it. Those off the part count more, as a tool's head outweighs its handle.
    """
    depth = np.where(raised, points[2], np.float32(np.inf))
    joined = raised & (points[2] < cv2.erode(depth, np.ones((3, 3), np.uint8)) + _DEPTH_EDGE)
    labels = cv2.connectedComponents(joined.view(np.uint8))[1]
    if not len(touched := labels[mask & joined]):
        return part
    own = labels == np.bincount(touched).argmax()
    return np.average(
        points[:, own], axis=1, weights=heights[own] * np.where(mask[own], 1, _HEAD_DENSITY)
    ).astype(np.float32)
