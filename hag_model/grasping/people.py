"""Keeping the gripper and its approach away from people."""

import cv2
import numpy as np

from hag_model.geometry.cloud import Cloud
from hag_model.grasping.gripper import swept_boxes
from hag_model.grasping.settings import GraspSettings

_SPACING = 0.008  # metres between the points that stand for a person, at a metre from the camera
_RAY_STEP = 0.03  # metres between the points along a ray that has no depth
_MARGIN = 0.015  # metres added to the clearance, for those spacings and the mask's edge
_HELD = 0.3  # of the clearance; a person this near to any of a part may be holding it
_SMALL_HOLE = np.ones((3, 3), np.uint8)  # of those points; the depth around such a hole stands for it


def person_points(people: np.ndarray, cloud: Cloud, settings: GraspSettings) -> np.ndarray:
    """Where the people in the bool mask [H, W] are or may be: float32 [3, N] in the optical frame.

    A black glove may return no depth. It could then be anywhere along its pixels' rays.
    """
    step = max(1, round(_SPACING * cloud.intrinsics.fx))
    people, rays = people[::step, ::step], cloud.rays[:, ::step, ::step]
    nearest = cv2.erode(
        np.nan_to_num(cloud.depth, nan=np.inf, posinf=np.inf), np.ones((step, step), np.uint8)
    )
    unseen = people & ~np.isfinite(cloud.depth[::step, ::step])
    unseen = cv2.morphologyEx(unseen.view(np.uint8), cv2.MORPH_OPEN, _SMALL_HOLE).view(bool)
    unseen[1::2], unseen[:, 1::2] = False, False
    farthest = settings.max_depth + settings.sweep + settings.person_clearance
    depth = nearest[::step, ::step]
    seen = people & (depth < farthest)
    layers = [rays[:, seen] * (depth[seen] + behind) for behind in (0, settings.assumed_thickness)]
    layers += [rays[:, unseen] * z for z in np.arange(_RAY_STEP, farthest, _RAY_STEP, dtype=np.float32)]
    return np.hstack(layers)


def clear_of(
    people: np.ndarray, position: np.ndarray, axes: np.ndarray, width: float, settings: GraspSettings
) -> bool:
    """Whether all that the gripper sweeps, and all between its fingers, keeps the clearance from `people`."""
    local = (axes @ (people - position[:, None].astype(np.float32))).T
    for box in swept_boxes(width, settings):
        outside = np.maximum(np.abs(local - box.centre) - np.divide(box.size, 2), 0)
        if (np.square(outside).sum(axis=1) < (settings.person_clearance + _MARGIN) ** 2).any():
            return False
    return True


def beside(people: np.ndarray, part: np.ndarray, settings: GraspSettings) -> bool:
    """Whether `people` [3, N] hold the `part` [3, M], or all of it is within the clearance of them."""
    part = part[:, :: 1 + part.shape[1] // 60]
    squared = np.square(people).sum(axis=0) - 2 * part.T @ people + np.square(part).sum(axis=0)[:, None]
    gaps = np.sqrt(squared.min(axis=1, initial=np.inf).clip(min=0))
    return bool(gaps.max() < settings.person_clearance or gaps.min() < _HELD * settings.person_clearance)
