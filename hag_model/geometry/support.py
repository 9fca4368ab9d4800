"""The surface that a part stands on or sticks out of: a table, a shelf, the front of a drawer."""

from typing import NamedTuple

import numpy as np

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


def surface_axes(
    normal: np.ndarray, from_centre: np.ndarray, up: np.ndarray | None, pulls: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors: up, and level away from the surface or else `from_centre`.

    Without gravity, the camera is taken to be upright.
    It then sees a table's normal point up the image, and a wall's down it or, seen head on, neither way.
    """
    if up is None:
        is_level = normal[1] < (-_HEAD_ON if pulls else 2 * _HEAD_ON)
        up = normal if is_level else _across(np.array([0, -1, 0], np.float32), normal)
    is_face = abs(normal @ up) < 0.7
    return up, _across(normal if is_face else from_centre - 1e-3 * np.array([0, 0, 1], np.float32), up)


def _across(vector: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """The unit vector nearest to `vector` at right angles to `axis`."""
    rest = vector - (vector @ axis) * axis
    return rest / max(np.linalg.norm(rest), 1e-9)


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
