"""Small measures and clean-ups of bool masks [H, W]."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

MASK_LEVEL = 0.4  # at which a scaled mask is cut; under a half, so that it never shrinks


def area(mask: np.ndarray) -> int:
    return int(np.count_nonzero(mask))


def iou(first: np.ndarray, second: np.ndarray) -> float:
    return area(first & second) / max(area(first | second), 1)


def distance_inside(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance to the nearest one outside the mask. Beyond the edges counts as outside."""
    return cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]


def dilated(mask: np.ndarray, radius: float) -> np.ndarray:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5) <= radius


def components(mask: np.ndarray, least_share: float = 0.1) -> list[np.ndarray]:
    """The connected pieces, largest first, without those under `least_share` of the largest."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    return [labels == index + 1 for index in np.argsort(-areas) if areas[index] >= least_share * areas.max()]


def protrusions(mask: np.ndarray) -> list[np.ndarray]:
    """The pieces that are much thinner than the body that they stick out of, as handles are."""
    inside = distance_inside(mask)
    radius = 0.6 * float(inside.max())
    return components(mask & ~dilated(inside > radius, 1.12 * radius + 1))


def smoothness(mask: np.ndarray) -> float:
    """Near 1 for one clean outline, and low for a speckled one."""
    blurred = cv2.blur(mask * np.uint8(255), (7, 7)) > 127
    return _perimeter(blurred) / max(_perimeter(mask), 1)


def _perimeter(mask: np.ndarray) -> int:
    return area(mask[1:] != mask[:-1]) + area(mask[:, 1:] != mask[:, :-1])


def box_of(mask: np.ndarray) -> np.ndarray:
    """Left, top, right, bottom."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.array([left, top, left + width, top + height], float)


def piece_at(mask: np.ndarray, point: np.ndarray, reach: float = 3) -> np.ndarray:
    """The connected piece that is nearest to the point (x, y); empty if none is within `reach` pixels."""
    pixels = np.argwhere(mask)
    distances = np.linalg.norm(pixels[:, ::-1] - point, axis=1)
    if distances.min(initial=np.inf) > reach:
        return np.zeros_like(mask)
    labels = cv2.connectedComponents(mask.view(np.uint8))[1]
    return labels == labels[tuple(pixels[distances.argmin()])]


def scale_mask(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A bool mask at `shape` (rows, columns), with its steps smoothed."""
    if mask.shape == shape[:2]:
        return mask
    return (
        cv2.resize(mask.view(np.uint8) * np.uint8(255), (shape[1], shape[0]), interpolation=cv2.INTER_LINEAR)
        > 255 * MASK_LEVEL
    )


def outlines_of(mask: np.ndarray, scale: ArrayLike = 1, tolerance: float = 1) -> list[np.ndarray]:
    """float32 [N, 2] around each piece, largest first, in pixels that are `scale` times as many."""
    contours = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    simple = (cv2.approxPolyDP(line, tolerance, True)[:, 0] for line in sorted(contours, key=cv2.contourArea))
    return [np.multiply(line, scale).astype(np.float32) for line in simple][::-1]


def grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    """Dilated by a square, or with negative `pixels` eroded."""
    square = np.ones((2 * abs(pixels) + 1,) * 2, np.uint8)
    return (cv2.dilate if pixels > 0 else cv2.erode)(mask.view(np.uint8), square).view(bool)
