"""Depth images as points."""

from functools import cached_property, lru_cache

import cv2
import numpy as np

from hag_model.core.errors import HagError
from hag_model.media.depth import MILLIMETRE, depth_in_metres
from hag_model.media.intrinsics import Intrinsics

_SMALL_IMAGE = 400 * 300  # pixels; planning uses every pixel of these, and every other one of the rest
_STEEPEST = 4.5  # depth gained per unit of sideways distance, on a surface that is still believed
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def lift_depth(
    depth: np.ndarray, intrinsics: Intrinsics, step: int = 1, scale: float = MILLIMETRE
) -> np.ndarray:
    """Depth [H, W] -> float32 points [h, w, 3] at every `step`th pixel; holes are NaN."""
    if depth.shape[:2] != (intrinsics.height, intrinsics.width):
        raise HagError("The intrinsics are for another image size. Use the colour camera's own.")
    return np.dstack(tuple(_rays(intrinsics.every(step)) * depth_in_metres(depth[::step, ::step], scale)))


class Cloud:
    """One frame's depth: as measured, for the last collision check, and cleaned, for planning."""

    def __init__(self, depth: np.ndarray, intrinsics: Intrinsics, scale: float) -> None:
        self.intrinsics = intrinsics
        self.depth = depth_in_metres(depth, scale)  # float32 [H, W]; holes are NaN
        self.stride = 1 if depth.size <= _SMALL_IMAGE else 2  # pixels between `points`

    @cached_property
    def holes(self) -> np.ndarray:
        """bool [h, w]."""
        return self._smooth == 0

    @cached_property
    def points(self) -> np.ndarray:
        """float32 [3, h, w], denoised; holes and flying pixels are NaN."""
        farthest = cv2.dilate(self._smooth, _NEIGHBOURS)
        nearest = cv2.erode(np.where(self.holes, np.float32(np.inf), self._smooth), _NEIGHBOURS)
        smooth = np.where(self.holes, np.float32(np.nan), self._smooth)
        # A flying pixel hangs between an edge and what lies behind it, far from both.
        jump = smooth * (_STEEPEST * self.stride / self.intrinsics.fx)
        smooth[np.minimum(smooth - nearest, farthest - smooth) > jump] = np.nan
        return _rays(self.intrinsics.every(self.stride)) * smooth

    @cached_property
    def _smooth(self) -> np.ndarray:
        return np.ascontiguousarray(cv2.medianBlur(np.fmax(self.depth, 0), 3)[:: self.stride, :: self.stride])

    @property
    def rays(self) -> np.ndarray:
        """float32 [3, H, W]: the point that each pixel sees at a depth of 1."""
        return _rays(self.intrinsics)

    def measured_around(self, corners: np.ndarray) -> np.ndarray:
        """Measured points [3, N], among them all that lie in the convex hull of `corners` [K, 3]."""
        window = [slice(None), slice(None)]
        if corners[:, 2].min() > 0:
            slopes = (corners[:, :2] / corners[:, 2:]).T
            for axis, (least, most) in enumerate(_ray_ranges(self.intrinsics)):
                lines = np.flatnonzero((most >= slopes[axis].min()) & (least <= slopes[axis].max()))
                window[1 - axis] = slice(lines[0], lines[-1] + 1) if len(lines) else slice(0)
        rows, columns = window
        depth = self.depth[rows, columns]
        close = depth < np.float32(corners[:, 2].max())
        x, y = (ray[rows, columns][close] for ray in _rays(self.intrinsics)[:2])
        z = depth[close]
        return np.array([x * z, y * z, z])


@lru_cache(maxsize=6)
def _rays(intrinsics: Intrinsics) -> np.ndarray:
    """float32 [3, H, W]: the point that each pixel sees at a depth of 1."""
    pixels = np.indices((intrinsics.height, intrinsics.width))[::-1].reshape(2, -1).T
    return intrinsics.rays(pixels).T.astype(np.float32, order="C").reshape(3, intrinsics.height, -1)


@lru_cache(maxsize=6)
def _ray_ranges(intrinsics: Intrinsics) -> list[tuple[np.ndarray, np.ndarray]]:
    """The least and greatest x of each column's rays, and y of each row's."""
    return [(ray.min(axis), ray.max(axis)) for axis, ray in enumerate(_rays(intrinsics)[:2])]
