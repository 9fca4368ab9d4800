"""An object as one keyframe showed it, and all that has been worked out about it from that."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np

from hag_model.geometry.boxes import OrientedBox, fit_box
from hag_model.geometry.transform import Transform
from hag_model.media.image import Roi, crop, shrink, square_around
from hag_model.media.intrinsics import Intrinsics
from hag_model.media.masks import box_of, grown
from hag_model.scene.template import Template, make_template
from hag_model.scene.view import View

_TEMPLATE_POINTS, _CLOUD_POINTS, _MIN_POINTS = 160, 500, 12
_MARGIN, _FIXED_MARGIN = 1.5, 4.0  # a picture's side over its object's
_PICTURE_SIDE = 448


class Appearance(NamedTuple):
    features: np.ndarray  # a unit vector: the backbone's, pooled over the mask
    colours: np.ndarray  # a unit vector: the root of a histogram

    @classmethod
    def of(cls, view: View, mask: np.ndarray, features: np.ndarray) -> "Appearance":
        """`features` [rows, columns, C] span the view."""
        shares = cv2.resize(mask.astype(np.float32), features.shape[1::-1], interpolation=cv2.INTER_AREA)
        pooled = np.square(shares[shares > 0]) @ features[shares > 0]
        counts = cv2.calcHist(
            [view.colour], [0, 1, 2], mask.view(np.uint8), [8, 20, 20], [0, 256, 48, 208, 48, 208]
        )
        for axis in range(3):  # so that a colour near a bin's edge matches its neighbour
            counts = 2 * counts + np.roll(counts, 1, axis) + np.roll(counts, -1, axis)
        return cls(*(one / (np.linalg.norm(one) + 1e-9) for one in (pooled, np.sqrt(counts).ravel())))

    def likeness(self, other: "Appearance") -> float:
        """Up to 1. It is low if either the colours or the kind of thing differ."""
        return float(self.features @ other.features) * float(self.colours @ other.colours)


@dataclass(frozen=True, eq=False)
class Sighting:
    """In the grid's pixels and the optical frame of its keyframe."""

    intrinsics: Intrinsics
    step: int
    mask: np.ndarray  # bool [h, w]
    depth: np.ndarray  # float32 [h, w], with the holes in the mask filled in
    points: np.ndarray  # float32 [N, 3]; none if too few were measured
    box: OrientedBox | None
    template: Template
    appearance: Appearance
    square: Roi  # around it, in the frame's pixels
    picture: np.ndarray  # uint8 RGB of that square
    fixed: bool  # a part of something that is not loose, such as a door's pull
    notes: dict[Any, Any] = field(default_factory=dict)  # what is cached with it: its heat, name and grasps
    earlier: tuple[dict[Any, Any], Transform] | None = (
        None  # the last sighting's notes, and its frame in this one
    )

    @classmethod
    def of(
        cls, view: View, mask: np.ndarray, appearance: Appearance, up: np.ndarray, fixed: bool
    ) -> "Sighting":
        measured = measured_pixels(view, mask)
        around = view.depth[measured] if measured.any() else view.depth[grown(mask, 4) & (view.depth > 0)]
        depth = np.where(measured, view.depth, np.median(around) if len(around) else np.float32(1))
        points, box = np.empty((0, 3), np.float32), None
        if view.cloud and np.count_nonzero(measured) >= _MIN_POINTS:
            points = (view.rays[:, measured] * view.depth[measured]).T
            points = points[np.random.default_rng(0).permutation(len(points))[:_CLOUD_POINTS]]
            box = fit_box(points, up)
        rgb, on_it = view.frame.rgb, mask & (measured | (view.depth == 0))
        margin, least = (_FIXED_MARGIN, max(rgb.shape) // 3) if fixed else (_MARGIN, max(rgb.shape) // 5)
        square = square_around(box_of(mask) * view.step, rgb.shape, margin, max(least, 1))
        template = make_template(view, on_it if on_it.any() else mask, depth, _TEMPLATE_POINTS)
        picture = shrink(crop(rgb, square), _PICTURE_SIDE).copy()
        return cls(
            view.intrinsics, view.step, mask, depth, points, box, template, appearance, square, picture, fixed
        )

    @cached_property
    def centre(self) -> np.ndarray:
        return self.template.points.mean(axis=0)

    @cached_property
    def bounds(self) -> np.ndarray:
        """Left, top, right, bottom."""
        return box_of(self.mask)

    def mask_in_picture(self, shape: tuple[int, ...]) -> np.ndarray:
        """float32 in 0..1, on a map of `shape` that spans the square."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            self.mask.astype(np.float32), self.from_picture(shape)[:2], shape[1::-1], flags=flags
        )

    def from_picture(self, shape: tuple[int, ...]) -> np.ndarray:
        """[3, 3]: the pixels of a map of `shape` that spans the square, to the grid's."""
        left, top, width, height = self.square
        across, down = width / shape[1], height / shape[0]
        shift = (left + (across - 1) / 2, top + (down - 1) / 2)
        return np.array([[across, 0, shift[0]], [0, down, shift[1]], [0, 0, self.step]]) / self.step

    def affine(self, pose: Transform, intrinsics: Intrinsics) -> np.ndarray:
        """[3, 3]: about how its pixels move when it does."""
        anchors, solver = self._anchors
        return np.vstack([(solver @ intrinsics.project(pose.apply(anchors))).T, (0, 0, 1)])

    @cached_property
    def _anchors(self) -> tuple[np.ndarray, np.ndarray]:
        """Some of its points, with its box's corners in case those lie on a line; and their least-squares solver."""
        corners = self.intrinsics.rays(self.bounds[[[0, 1], [2, 1], [0, 3], [2, 3]]]) * self.centre[2]
        anchors = np.vstack([self.template.points[:40], corners])
        return anchors, np.linalg.pinv(
            np.column_stack([self.intrinsics.project(anchors), np.ones(len(anchors))])
        )


def measured_pixels(view: View, mask: np.ndarray) -> np.ndarray:
    """Those of `mask` whose depth is the object's own. A mask spills a little over what is behind and in front."""
    if not view.cloud:
        return mask
    left, top, right, bottom = box_of(mask).astype(int)
    window, kept = np.s_[top:bottom, left:right], np.zeros_like(mask)
    depth, own = view.cloud.points[2][window], np.pad(mask[window], 1)
    valid = mask[window] & np.isfinite(depth)
    core = valid & grown(own, -1)[1:-1, 1:-1]
    if not (core := core if np.count_nonzero(core) > 0.25 * np.count_nonzero(valid) else valid).any():
        return kept
    # Its depths form one run. What lies past a gap, and is a small share, belongs to something else.
    ordered = np.sort(depth[core])
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > 0.015 * ordered[0] + 0.005) + 1)
    runs = [run for run in runs if len(run) >= 0.2 * max(map(len, runs))]
    stray = len(runs[-1]) // 100
    kept[window] = valid & (depth > runs[0][0] - 0.005) & (depth < runs[-1][-1 - stray] + 0.008)
    return kept
