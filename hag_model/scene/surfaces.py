"""Which way is up, and the level surfaces under the objects."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from hag_model.geometry.boxes import OrientedBox, box_along
from hag_model.geometry.support import Support, find_support
from hag_model.geometry.transform import unit
from hag_model.media.masks import grown
from hag_model.scene.records import Scene, Surface, Track
from hag_model.scene.view import View

_STRIDE = 4  # of the grid's pixels
_NEARBY = 0.2  # metres around an object, in which its surface is sought
_TOUCHING = 0.025  # metres from a plane
_LEVEL = 0.96  # the cosine of a level surface's tilt
_MIN_POINTS, _MAX_DEPTH = 25, 2.5


class Ground:
    """A sparse sample of what is neither an object nor a body, with its normals: float32 [N, 3] each."""

    def __init__(self, view: View, taken: np.ndarray) -> None:
        assert view.cloud
        points = np.ascontiguousarray(view.cloud.points[:, ::_STRIDE, ::_STRIDE].transpose(1, 2, 0))
        down, right = (cv2.Sobel(points, -1, *order, ksize=1) for order in ((0, 1), (1, 0)))
        normals = np.cross(down, right)
        kept = ~grown(taken, 1)[::_STRIDE, ::_STRIDE] & np.isfinite(points[..., 2])
        self.points = points[kept]
        self.normals = np.nan_to_num(
            normals[kept] / (np.linalg.norm(normals[kept], axis=1, keepdims=True) + 1e-12)
        )

    def up(self, objects: Sequence[np.ndarray]) -> np.ndarray | None:
        """Without gravity: the normal of the plane that most of the `objects` [N, 3] stand on.

        One that faces up the image is likelier, and one that is seen edge on less so.
        """
        near = self.points[:, 2] < _MAX_DEPTH
        if objects:
            centres = np.array([one.mean(axis=0) for one in objects])
            near = (np.linalg.norm(self.points[:, None] - centres, axis=2) < 1.5 * _NEARBY).any(axis=1)
        rest, merits = self.points[near], list[tuple[float, np.ndarray]]()
        while len(merits) < 3 and len(rest) > max(_MIN_POINTS, 0.1 * near.sum()):
            if not (plane := find_support(rest.T, rest[0])).roughness:
                break
            on_it = np.abs(plane.heights(rest.T)) < 2 * plane.roughness
            standing = sum(abs(_lowest(plane, one)) < _TOUCHING for one in objects) / max(len(objects), 1)
            facing = min(-plane.normal @ unit(rest[on_it].mean(axis=0)) / 0.3, 1)
            prior = (1 + 2 * max(-plane.normal[1], 0)) * facing
            merits.append((np.sqrt(on_it.sum()) * (0.1 + standing) * prior, plane.normal))
            rest = rest[~on_it]
        return max(merits, key=lambda pair: pair[0])[1].astype(float) if merits else None

    def plane_under(
        self, points: np.ndarray | None, up: np.ndarray, known: Sequence[Support]
    ) -> Support | None:
        """The level plane near and under an object's `points`, or with None the main one. It may be one of `known`."""
        near = self.points[:, 2] < _MAX_DEPTH
        if points is not None:
            offsets, reach = self.points - points.mean(axis=0), _NEARBY + np.ptp(points, axis=0).max() / 2
            near = np.square(offsets).sum(axis=1) - np.square(offsets @ up) < reach**2
            near &= self.points @ up < np.quantile(points @ up, 0.05) + _TOUCHING
            for plane in known:
                if abs(_lowest(plane, points)) < _TOUCHING and self._on(plane)[near].sum() >= _MIN_POINTS:
                    return plane
        level = self.points[near & (self.normals @ up > 0.7)]
        if len(level) < _MIN_POINTS:
            return None
        if points is not None:  # a table, and not the floor beyond its edge
            level = level[level @ up > np.quantile(level @ up, 0.8) - 2 * _TOUCHING]
        plane = find_support(level.T, level[0])
        if not plane.roughness or plane.normal @ up < _LEVEL:
            return None
        own = level[np.abs(plane.heights(level.T)) < plane.roughness].mean(axis=0)
        return next((other for other in known if abs(other.heights(own)) < other.roughness + 0.004), plane)

    def extent(self, plane: Support) -> OrientedBox:
        points = self.points[
            self._on(plane) & (self.normals @ plane.normal > 0.5) & (self.points[:, 2] < _MAX_DEPTH)
        ]
        points = points if len(points) > 2 else self.points[self._on(plane)]
        return box_along(points - np.outer(plane.heights(points.T), plane.normal), plane.normal.astype(float))

    def _on(self, plane: Support) -> np.ndarray:
        return np.abs(plane.heights(self.points.T)) < plane.roughness + 0.002


def with_surfaces(scene: Scene, ground: Ground) -> Scene:
    """Each visible object's support. A surface that was there before keeps its id."""
    planes: list[Support] = []
    under: dict[Track, int] = {}
    placed = [one for one in scene.visible if len(one.points) and not one.sighting.fixed]
    for track in sorted(placed, key=lambda one: one.centre[2]):
        if plane := ground.plane_under(track.points, scene.up, planes):
            planes += [] if any(plane is other for other in planes) else [plane]
            under[track] = next(index for index, other in enumerate(planes) if other is plane)
    if not planes and (plane := ground.plane_under(None, scene.up, ())):
        planes.append(plane)
    surfaces, next_id, earlier = [], scene.next_id, list(scene.surfaces)
    for plane in planes:
        extent = ground.extent(plane)
        old = next(
            (one for one in earlier if abs(one.plane.heights(np.array(extent.pose.position))) < _TOUCHING),
            None,
        )
        earlier = [one for one in earlier if one is not old]
        surfaces.append(Surface(old.id if old else next_id, plane, extent))
        next_id += old is None
    tracks = (replace(one, support=surfaces[under[one]].id) if one in under else one for one in scene.tracks)
    return replace(scene, tracks=tuple(tracks), surfaces=tuple(surfaces), next_id=next_id)


def _lowest(plane: Support, points: np.ndarray) -> float:
    heights = plane.heights(points.T)
    return float(np.partition(heights, len(heights) // 20)[len(heights) // 20])
