"""Rigid transforms that know their frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from hag_model.core.errors import HagError

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w
OPTICAL = "optical"  # the camera's frame: x right, y down, z ahead
_IDENTITY = np.eye(4)


@dataclass(frozen=True, eq=False)
class Transform:
    """Places the frame `child` in the frame `parent`. An empty name matches any."""

    matrix: np.ndarray = field(default_factory=lambda: _IDENTITY.copy())
    parent: str = ""
    child: str = ""

    @classmethod
    def of(
        cls, position: ArrayLike, orientation: Sequence[float], parent: str = "", child: str = ""
    ) -> "Transform":
        return cls(rigid(Rotation.from_quat(orientation).as_matrix(), position), parent, child)

    @classmethod
    def of_camera(cls, pose: np.ndarray | None, parent: str = "") -> "Transform":
        """From a user's [4, 4]. None leaves poses in the optical frame."""
        if pose is None:
            return cls(parent=parent, child=OPTICAL)
        pose = np.asarray(pose, float)
        if pose.shape != (4, 4) or not (
            np.abs(pose[:3, :3] @ pose[:3, :3].T - np.eye(3)).max() < 1e-3 and np.linalg.det(pose) > 0
        ):
            raise HagError(
                "A camera pose must be a rigid transform: a 4x4 array with a rotation at its top left."
            )
        return cls(pose, parent, OPTICAL)

    @property
    def rotation(self) -> np.ndarray:
        """[3, 3]: the child's axes as columns."""
        return self.matrix[:3, :3]

    @property
    def position(self) -> Vector:
        return vector(self.matrix[:3, 3])

    @property
    def orientation(self) -> Quaternion:
        x, y, z, w = Rotation.from_matrix(self.rotation, assume_valid=True).as_quat(canonical=True).tolist()
        return x, y, z, w

    @property
    def inverse(self) -> "Transform":
        return Transform(
            rigid(self.rotation.T, -self.rotation.T @ self.matrix[:3, 3]), self.child, self.parent
        )

    def __matmul__(self, other: "Transform") -> "Transform":
        if self.child and other.parent and self.child != other.parent:
            raise ValueError(f"A transform from {self.child!r} cannot follow one into {other.parent!r}.")
        return Transform(self.matrix @ other.matrix, self.parent, other.child)

    def apply(self, points: ArrayLike) -> np.ndarray:
        """Points [..., 3] in the child, in the parent."""
        return np.asarray(points) @ self.rotation.T + self.matrix[:3, 3]

    def rotate(self, directions: ArrayLike) -> np.ndarray:
        return np.asarray(directions) @ self.rotation.T


def rigid(rotation: ArrayLike, position: ArrayLike) -> np.ndarray:
    """[4, 4]."""
    matrix = _IDENTITY.copy()
    matrix[:3, :3], matrix[:3, 3] = rotation, position
    return matrix


def vector(values: ArrayLike) -> Vector:
    x, y, z = np.asarray(values, float).tolist()
    return x, y, z


def unit(values: np.ndarray) -> np.ndarray:
    return values / max(float(np.linalg.norm(values)), 1e-9)


def across(direction: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """The unit vector nearest to `direction` at right angles to `axis`."""
    return unit(direction - (direction @ axis) * axis)


def axes_around(z: np.ndarray) -> np.ndarray:
    """[3, 3]: right-handed axes as rows, the last being the unit vector `z`. x is as near the image's as can be."""
    x = across(np.array([1.0, 0, 0] if abs(z[0]) < 0.9 else [0, 1.0, 0]), z)
    return np.array([x, np.cross(z, x), z])
