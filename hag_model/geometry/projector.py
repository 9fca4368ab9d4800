"""A camera's projection, for compiled loops. Its distortion is a table of offsets from the pinhole's pixels."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hag_model.geometry.cloud import pixel_rays
from hag_model.geometry.jit import inlined, jit
from hag_model.media.intrinsics import Intrinsics

_CELLS = 512  # along each side of the table


class Projector(NamedTuple):
    pinhole: tuple[float, float, float, float]  # fx, fy, cx, cy
    table: tuple[float, float, float, float]  # the least x / z and y / z, and the cells in one unit of each
    offsets: np.ndarray  # float32 [rows, columns, 2]


@lru_cache(maxsize=4)
def projector_of(camera: Intrinsics) -> Projector:
    pinhole = (camera.fx, camera.fy, camera.cx, camera.cy)
    if camera.is_pinhole:
        return Projector(pinhole, (0.0, 0.0, 0.0, 0.0), np.zeros((1, 1, 2), np.float32))
    slopes = pixel_rays(camera)[:2].reshape(2, -1)
    low, high = slopes.min(axis=1).clip(min=-5), slopes.max(axis=1).clip(max=5)
    grid = (np.indices((_CELLS, _CELLS)).T.reshape(-1, 2) + 0.5) / _CELLS * (high - low) + low
    offsets = camera.project(np.column_stack([grid, np.ones(len(grid))])) - (grid * pinhole[:2] + pinhole[2:])
    x, y, across, down = np.concatenate([low, _CELLS / (high - low)]).tolist()
    return Projector(pinhole, (x, y, across, down), offsets.reshape(_CELLS, _CELLS, 2).astype(np.float32))


@inlined
def project(projector: Projector, x: float, y: float, z: float) -> tuple[float, float]:
    """Far outside any image, for a point that is not ahead."""
    if not z > 0.01:
        return -1e6, -1e6
    (fx, fy, cx, cy), x, y = projector.pinhole, x / z, y / z
    if len(projector.offsets) == 1:
        return fx * x + cx, fy * y + cy
    left, top, across, down = projector.table
    row, column = (
        min(max(int((y - top) * down), 0), _CELLS - 1),
        min(max(int((x - left) * across), 0), _CELLS - 1),
    )
    return fx * x + cx + projector.offsets[row, column, 0], fy * y + cy + projector.offsets[row, column, 1]


@inlined
def moved(pose: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3],
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3],
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3],
    )


@inlined
def pixel_at(image: np.ndarray, u: float, v: float) -> tuple[int, int]:
    """The nearest row and column, or -1 and -1 outside the image."""
    if -0.5 < u < image.shape[1] - 0.5 and -0.5 < v < image.shape[0] - 0.5:
        return int(v + 0.5), int(u + 0.5)
    return -1, -1


@jit
def depth_tolerance(z: float) -> float:
    """Metres by which two readings of one surface may differ."""
    return 0.006 + 0.008 * z * z
