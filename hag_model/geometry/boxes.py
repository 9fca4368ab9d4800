"""Oriented boxes around points."""

from typing import NamedTuple

import cv2
import numpy as np

from hag_model.geometry.transform import Transform, axes_around, rigid

UNIT_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
_TILTED = 0.7  # of an upright box's volume, under which a tilted one is the better account
_THINNEST = 0.01  # metres, in comparing volumes
_STRAY = 1  # per cent of the points, which may lie outside on each side


class OrientedBox(NamedTuple):
    pose: Transform  # of its middle. x is along the longer of the two sides across z.
    size: np.ndarray  # [3] metres

    def moved(self, motion: Transform) -> "OrientedBox":
        return OrientedBox(motion @ self.pose, self.size)

    @property
    def corners(self) -> np.ndarray:
        """[8, 3]."""
        return self.pose.apply(UNIT_CORNERS * self.size)

    def contains(self, points: np.ndarray, margin: float) -> np.ndarray:
        """bool [N], for points [N, 3]."""
        return (np.abs(self.pose.inverse.apply(points)) < self.size / 2 + margin).all(axis=1)


def box_along(points: np.ndarray, z: np.ndarray) -> OrientedBox:
    """The box around `points` [N, 3] that has the axis `z`, and the least section across it."""
    x, y, _ = axes_around(z)
    _, (length, breadth), degrees = cv2.minAreaRect((1000 * points @ np.array([x, y]).T).astype(np.float32))
    angle = np.radians(degrees + 90 * (breadth > length))
    x = np.cos(angle) * x + np.sin(angle) * y
    axes = np.array([x, np.cross(z, x), z])
    along = np.sort(points @ axes.T, axis=0)
    low, high = along[len(along) * _STRAY // 100], along[-1 - len(along) * _STRAY // 100]
    return OrientedBox(Transform(rigid(axes.T, (low + high) / 2 @ axes)), high - low)


def fit_box(points: np.ndarray, up: np.ndarray) -> OrientedBox:
    """Upright, unless the thing clearly leans. z is then the axis of its box that is nearest to `up`."""
    upright = box_along(points, up)
    principal = np.linalg.eigh(np.cov(points.T))[1].T
    tilted = min((box_along(points, axis) for axis in principal[[0, 2]]), key=_volume)
    if _volume(tilted) > _TILTED * _volume(upright):
        return upright
    z = tilted.pose.rotation.T[np.abs(up @ tilted.pose.rotation).argmax()]
    return box_along(points, z * np.sign(z @ up))


def _volume(box: OrientedBox) -> float:
    return float(np.maximum(box.size, _THINNEST).prod())
