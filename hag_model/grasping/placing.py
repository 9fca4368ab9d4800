"""Free, level spots on which to put something down."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from hag_model.geometry.transform import Transform, axes_around
from hag_model.grasping.parts import opening
from hag_model.grasping.settings import GraspSettings

_CELL = 0.006  # metres
_HEADROOM = 0.35  # metres above a surface, within which anything is in the way
_PLENTY = 0.08  # metres of spare room, past which more is no better
_CARRIED = 0.75  # of a thing's radius, which must be over the object that it is put on
_FLATNESS = 0.005  # metres
_HOLLOW = 0.02  # metres
_MOST = 30


class Spot(NamedTuple):
    """Metres in the optical frame."""

    position: np.ndarray  # on the surface
    room: float  # the radius that is free around it
    score: float

    def moved(self, motion: Transform) -> "Spot":
        return self._replace(position=motion.apply(self.position))


def spots_on(
    surface: np.ndarray,
    others: np.ndarray,
    up: np.ndarray,
    radius: float,
    camera: Transform,
    settings: GraspSettings,
    overhang: bool = False,
) -> Iterator[Spot]:
    """Best first, on the level points `surface` [N, 3] and clear of `others`. What was not seen is not free."""
    if len(surface) < 12:
        return
    axes = axes_around(up)
    flat, obstacles = surface @ axes.T, others @ axes.T
    level = float(np.median(flat[:, 2]))
    obstacles = obstacles[(obstacles[:, 2] > level + 2 * _FLATNESS) & (obstacles[:, 2] < level + _HEADROOM)]
    corner = flat[:, :2].min(axis=0) - radius - _PLENTY
    shape = tuple(np.ceil((flat[:, :2].max(axis=0) + radius + _PLENTY - corner) / _CELL).astype(int) + 1)

    def cells(points: np.ndarray) -> np.ndarray:
        grid, places = np.zeros(shape, np.uint8), np.rint((points[:, :2] - corner) / _CELL).astype(int)
        grid[tuple(places[((places >= 0) & (places < shape)).all(axis=1)].T)] = 1
        return grid

    seen = cv2.morphologyEx(cells(flat), cv2.MORPH_CLOSE, np.ones((4, 4), np.uint8))
    floor, clear = (
        cv2.distanceTransform(one, cv2.DIST_L2, 5) * _CELL for one in (seen, 1 - cells(obstacles))
    )
    fingers = settings.finger_thickness + settings.finger_gap
    spare = np.minimum(floor - radius * (_CARRIED if overhang else 1), clear - radius - fingers) - _CELL
    places = np.argwhere(spare >= 0)
    points = np.column_stack([places * _CELL + corner, np.full(len(places), level)]) @ axes
    usable = (points[:, 2] >= settings.min_depth) & (points[:, 2] <= settings.max_depth)
    if box := settings.workspace:
        inside = camera.apply(points + settings.finger_length / 2 * up)
        usable &= ((inside >= box[:3]) & (inside <= box[3:])).all(axis=1)
    points, spare = points[usable], spare[tuple(places[usable].T)]
    off_axis = np.linalg.norm(points[:, :2], axis=1) / points[:, 2]
    scores = (0.5 + 0.5 * np.minimum(spare / _PLENTY, 1)) / (1 + 0.3 * off_axis)
    for _ in range(_MOST):
        if not scores.any():
            return
        best = scores.argmax()
        yield Spot(points[best], radius + float(spare[best]), float(scores[best]))
        scores[np.linalg.norm(points - points[best], axis=1) < max(1.5 * radius, 0.06)] = 0


def spots_on_object(
    body: np.ndarray,
    others: np.ndarray,
    up: np.ndarray,
    radius: float,
    camera: Transform,
    settings: GraspSettings,
) -> Iterator[Spot]:
    """In it if it is an open vessel, and else on its top. `body` [N, 3] is its points."""
    if len(body) < 30:
        return
    heights = body @ up
    top = np.quantile(heights, 0.95)
    mouth = opening(body, body, None)
    offsets = body - mouth.center
    aside = np.linalg.norm(offsets - np.outer(offsets @ up, up), axis=1)
    middle = heights[aside < 0.3 * mouth.size[1]]
    if mouth.normal @ up < 0.95 or (len(middle) and np.median(middle) > top - _HOLLOW):
        yield from spots_on(
            body[heights > top - 2 * _FLATNESS], others, up, radius, camera, settings, overhang=True
        )
        return
    floor = np.quantile(middle, 0.1) if len(middle) else heights.min()
    position = mouth.center + (floor - mouth.center @ up) * up
    offsets = others - position
    inside = (np.linalg.norm(offsets - np.outer(offsets @ up, up), axis=1) < radius) & (
        offsets @ up > _HOLLOW
    )
    if radius < mouth.size[1] / 2 - _CELL and np.count_nonzero(inside & (offsets @ up < _HEADROOM)) < 12:
        yield Spot(position, float(mouth.size[1] / 2), 1.0)
