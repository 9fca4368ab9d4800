"""The connected warm parts of a heatmap."""

from dataclasses import dataclass

import cv2
import numpy as np

_MIN_AREA = 1e-4  # of the image; anything smaller is a speck
_OUTLINE_TOLERANCE = 0.7  # pixels


@dataclass(frozen=True)
class Region:
    """In the pixels of the heatmap that it was found in."""

    score: float  # its peak
    centre: np.ndarray  # (u, v): hot, and far from the edge; inside the region whatever its shape
    outline: np.ndarray  # float32 [N, 2]
    window: tuple[slice, slice]  # its bounding rows and columns
    mask: np.ndarray  # bool, over the window


def find_regions(heat: np.ndarray, threshold: float, limit: int) -> list[Region]:
    """The `limit` hottest regions of float32 `heat` [H, W], hottest first."""
    warm = (heat >= threshold).view(np.uint8)
    left, top, width, height = cv2.boundingRect(warm)
    if not width:
        return []
    _, labels, stats, _ = cv2.connectedComponentsWithStats(warm[top : top + height, left : left + width])
    found = []
    for label in 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= _MIN_AREA * heat.size):
        x, y, w, h, area = stats[label].tolist()
        window = np.s_[top + y : top + y + h, left + x : left + x + w]
        mask = labels[y : y + h, x : x + w] == label
        found.append((float(heat[window][mask].max()), area, window, mask))
    found.sort(key=lambda item: item[:2], reverse=True)
    return [_describe(heat, peak, window, mask) for peak, _, window, mask in found[:limit]]


def _describe(heat: np.ndarray, peak: float, window: tuple[slice, slice], mask: np.ndarray) -> Region:
    corner = np.array([window[1].start, window[0].start], np.float32)
    padded = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    inwards = cv2.distanceTransform(padded, cv2.DIST_L2, 3)[1:-1, 1:-1]
    merit = np.where(mask, heat[window], 0) * inwards**0.1  # heat leads; distance settles a plateau
    best = np.argwhere(merit == merit.max())
    contour = cv2.findContours(padded, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(-1, -1))[0][0]
    outline = cv2.approxPolyDP(contour, _OUTLINE_TOLERANCE, closed=True)[:, 0].astype(np.float32)
    return Region(peak, best[len(best) // 2, ::-1] + corner, outline + corner, window, mask)
