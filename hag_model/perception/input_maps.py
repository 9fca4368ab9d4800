"""Colour and depth as the objects model takes them."""

import cv2
import numpy as np

from hag_model.geometry.cloud import lift_depth
from hag_model.geometry.support import find_support
from hag_model.media.image import resize
from hag_model.media.intrinsics import Intrinsics
from hag_model.models.objects.shapes import MAPS, PIXELS_PER_PATCH

_MAX_DEPTH = 2.5  # metres, within which the main surface is sought


def input_maps(
    rgb: np.ndarray, depth: np.ndarray | None, intrinsics: Intrinsics | None, grid: tuple[int, ...]
) -> np.ndarray:
    """float32 [8 rows, 8 columns, MAPS] in -1..1, for a `grid` of patches. `depth` is metres, with NaN in holes.

    After the colours come: whether there is depth, the normal, the depth against its neighbours', against the
    scene's and by itself, and the height above the main surface on two scales. All are 0 without depth.
    """
    size = (grid[1] * PIXELS_PER_PATCH, grid[0] * PIXELS_PER_PATCH)
    maps = np.zeros((*size[::-1], MAPS), np.float32)
    maps[..., :3] = resize(rgb, *size) / np.float32(127.5) - 1
    if depth is None or intrinsics is None:
        return maps
    z = cv2.medianBlur(np.fmax(cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT), 0), 3)
    seen = (z > 0).astype(np.float32)
    if seen.sum() < 100:
        return maps
    lens = intrinsics.resized(*size)
    near, around = (_blurred(z, seen, sigma) for sigma in (0.8, 4))
    smooth = lift_depth(near, lens)
    (a, b, c), (d, e, f) = (cv2.split(cv2.Sobel(smooth, -1, *order)) for order in ((0, 1), (1, 0)))
    normal = np.array([b * f - c * e, c * d - a * f, a * e - b * d])
    normal /= np.sqrt(np.square(normal).sum(axis=0)) + np.float32(1e-12)
    points = lift_depth(z, lens)
    sparse = points[::4, ::4].reshape(-1, 3)
    sparse = sparse[sparse[:, 2] < max(_MAX_DEPTH, np.nanmin(points[..., 2]) + 1)]
    heights = np.zeros_like(z)
    if len(sparse) > 30 and (support := find_support(sparse.T, sparse[0])).roughness:
        heights = points @ support.normal + np.float32(support.offset)
    relative = (
        (z - around) / 0.02,
        (z - np.median(z[z > 0][::16])) / 0.3,
        z / 1.5,
        heights / 0.02,
        heights / 0.15,
    )
    for channel, values in enumerate([seen, *normal, *np.tanh(relative)], start=3):
        maps[..., channel] = np.where((z > 0) & (values == values), values, 0)
    return maps


def _blurred(depth: np.ndarray, seen: np.ndarray, sigma: float) -> np.ndarray:
    """Holes take no part."""
    return cv2.GaussianBlur(depth, (0, 0), sigma) / (cv2.GaussianBlur(seen, (0, 0), sigma) + np.float32(1e-6))
