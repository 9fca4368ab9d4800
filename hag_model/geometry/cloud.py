"""Depth images as points."""

from functools import cached_property, lru_cache

import cv2
import numpy as np

from hag_model.core.errors import HagError
from hag_model.media.depth import MILLIMETRE, depth_in_metres
from hag_model.media.intrinsics import Intrinsics

_WORKING_PIXELS = 640 * 480  # larger images are sampled down to about this many
_SMALL_IMAGE = 400 * 300  # pixels; planning uses every pixel of these, and every other one of the rest
_STEEPEST = 4.5  # depth gained per unit of sideways distance, on a surface that is still believed
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def lift_depth(
    depth: np.ndarray, intrinsics: Intrinsics, step: int = 1, scale: float = MILLIMETRE
) -> np.ndarray:
    """Depth [H, W] -> float32 points [h, w, 3] at every `step`th pixel; holes are NaN."""
    if depth.shape[:2] != (intrinsics.height, intrinsics.width):
        raise HagError("The intrinsics are for another image size. Use the colour camera's own.")
    return np.dstack(
        tuple(pixel_rays(intrinsics.every(step)) * depth_in_metres(depth[::step, ::step], scale))
    )


def steps_for(shape: tuple[int, ...]) -> tuple[int, int]:
    """Every how manyth pixel of an image is used at all, and every how manyth of those becomes a point."""
    sampling = max(1, round((shape[0] * shape[1] / _WORKING_PIXELS) ** 0.5))
    return sampling, 1 if shape[0] * shape[1] <= _SMALL_IMAGE * sampling**2 else 2


class Cloud:
    """One frame's depth: as measured, for the last collision check, and cleaned, for planning."""

    def __init__(self, depth: np.ndarray, intrinsics: Intrinsics, scale: float) -> None:
        sampling, self.stride = steps_for(depth.shape)
        self.intrinsics = intrinsics.every(sampling)
        self.depth = depth_in_metres(depth[::sampling, ::sampling], scale)  # float32 [H, W]; holes are NaN
        self.step = (
            sampling * self.stride
        )  # the camera's pixels between `points`, as `stride` is of `depth`'s

    @cached_property
    def holes(self) -> np.ndarray:
        """bool [h, w]."""
        return self.smooth == 0

    @cached_property
    def points(self) -> np.ndarray:
        """float32 [3, h, w], denoised; holes and flying pixels are NaN."""
        farthest = cv2.dilate(self.smooth, _NEIGHBOURS)
        nearest = cv2.erode(np.where(self.holes, np.float32(np.inf), self.smooth), _NEIGHBOURS)
        smooth = np.where(self.holes, np.float32(np.nan), self.smooth)
        # A flying pixel hangs between an edge and what lies behind it, far from both.
        jump = smooth * (_STEEPEST * self.stride / self.intrinsics.fx)
        smooth[np.minimum(smooth - nearest, farthest - smooth) > jump] = np.nan
        return pixel_rays(self.intrinsics.every(self.stride)) * smooth

    @cached_property
    def smooth(self) -> np.ndarray:
        """float32 metres [h, w], denoised; 0 in holes."""
        return np.ascontiguousarray(cv2.medianBlur(np.fmax(self.depth, 0), 3)[:: self.stride, :: self.stride])

    @cached_property
    def rays(self) -> np.ndarray:
        """float32 [3, H, W]: the point that each pixel sees at a depth of 1."""
        return pixel_rays(self.intrinsics)

    @cached_property
    def ray_ranges(self) -> list[np.ndarray]:
        """The least and greatest x of each column's rays [2, W], and y of each row's [2, H]."""
        return _ray_ranges(self.intrinsics)


@lru_cache(maxsize=6)
def pixel_rays(intrinsics: Intrinsics) -> np.ndarray:
    """float32 [3, H, W]: the point that each pixel sees at a depth of 1."""
    pixels = np.indices((intrinsics.height, intrinsics.width))[::-1].reshape(2, -1).T
    return intrinsics.rays(pixels).T.astype(np.float32, order="C").reshape(3, intrinsics.height, -1)


@lru_cache(maxsize=6)
def _ray_ranges(intrinsics: Intrinsics) -> list[np.ndarray]:
    return [np.array([ray.min(axis), ray.max(axis)]) for axis, ray in enumerate(pixel_rays(intrinsics)[:2])]
