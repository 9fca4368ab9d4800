"""The surface that a part stands on or sticks out of: a table, a shelf, the front of a drawer."""

from typing import NamedTuple

import numpy as np

from hag_model.geometry.transform import Transform, across

_SAMPLES = 600
_TRIPLES = np.random.default_rng(0).random((3, 96))  # fixed, so that the same frame gives the same plane
_TOLERANCES = (0.005, 0.01, 0.02, 0.04)  # metres; a far or noisy surface is a plane only to a wider one
_SIGMAS = 3.0  # of the plane's noise, within which a point is on it
_REFITS = 4
_HEAD_ON = 0.25  # the sine of a normal's tilt in the image within which it may be a table's or a wall's
_MIN_SHARE = 0.15  # of the points
_MIN_BREADTH = 0.1  # metres; a narrower plane is the face of an object


class Support(NamedTuple):
    """A plane. Everything behind it counts as solid, whether it was seen or not."""

    normal: np.ndarray  # float32 [3], towards the camera's side
    offset: float  # metres
    roughness: float  # metres: the height up to which a point may be the plane's own noise

    def heights(self, points: np.ndarray) -> np.ndarray:
        """Points [3, N] -> metres in front of the plane [N]."""
        return self.normal @ points + self.offset

    def moved(self, motion: Transform) -> "Support":
        normal = motion.rotate(self.normal).astype(np.float32)
        return Support(normal, self.offset - float(normal @ motion.position), self.roughness)


def find_support(points: np.ndarray, part: np.ndarray) -> Support:
    """Fit the plane among `points` [3, N] around `part` [3]. Without one, a plane far behind the part."""
    points = points[:, :: max(1, points.shape[1] // _SAMPLES)]
    consensus = (_consensus(points, tolerance) for tolerance in _TOLERANCES if points.shape[1] >= 3)
    if (on_plane := next((found for found in consensus if found is not None), None)) is not None:
        for _ in range(_REFITS):
            centre = points[:, on_plane].mean(axis=1)
            spread = points - centre[:, None]
            scatter, directions = np.linalg.eigh(spread[:, on_plane] @ spread[:, on_plane].T)
            normal = directions[:, 0] * -np.sign(directions[:, 0] @ centre)
            heights = normal @ spread
            noise = 1.48 * _median(np.abs(heights[on_plane]))  # sigma, from the median deviation
            roughness = max(_SIGMAS * noise, 0.002)
            on_plane = np.abs(heights) <= roughness
        if 12 * scatter[1] / on_plane.sum() >= _MIN_BREADTH**2:
            return Support(normal, float(-normal @ centre), float(roughness))
    distance = np.linalg.norm(part)
    return Support(-part / distance, float(distance) + 1, 0.0)


def upright_up(normal: np.ndarray, pulls: bool) -> np.ndarray:
    """Up, for a camera that is taken to be upright, from a surface's normal. A part that one `pulls` is mostly on a wall.

    Such a camera sees a table's normal point up the image, and a wall's down it or, seen head on, neither way.
    """
    is_level = normal[1] < (-_HEAD_ON if pulls else 2 * _HEAD_ON)
    return normal if is_level else across(np.array([0, -1, 0], np.float32), normal)


def _median(values: np.ndarray) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _consensus(points: np.ndarray, tolerance: float) -> np.ndarray | None:
    """RANSAC. Points behind a plane count against it, so a box's lid loses to the table under it."""
    a, b, c = points.T[(_TRIPLES * points.shape[1]).astype(int)]
    normals = np.cross(b - a, c - a)
    normals *= -np.sign((normals * a).sum(axis=1, keepdims=True))
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    normals /= np.where(lengths > 0, lengths, np.nan)
    heights = normals @ points - (normals * a).sum(axis=1, keepdims=True)
    on_plane = np.abs(heights) < tolerance
    votes = on_plane.sum(axis=1) - (heights < -3 * tolerance).sum(axis=1)
    return on_plane[votes.argmax()] if votes.max() >= max(3, _MIN_SHARE * points.shape[1]) else None
