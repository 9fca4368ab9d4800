"""Things on which no action happens: crops of photos, made-up table tops, and clutter."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from hag_model.media.image import read_image, resize
from hag_model.training.synthesis.pasting import CutOut
from hag_model.training.synthesis.views import TrainingView, log_uniform, recolour


def background(photos: Sequence[Path], size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """uint8 RGB at `size` (width, height): mostly a crop of one of `photos`, else a table top."""
    if not photos or rng.random() < 0.25:
        return table_top(size, rng)
    photo = read_image(photos[int(rng.integers(len(photos)))])
    fit = min(photo.shape[1] / size[0], photo.shape[0] / size[1]) * log_uniform(rng, 0.3, 1.0)
    width, height = (max(1, int(side * fit)) for side in size)
    left, top = rng.integers(photo.shape[1] - width + 1), rng.integers(photo.shape[0] - height + 1)
    crop = resize(photo[top : top + height, left : left + width], *size)
    return recolour(cv2.flip(crop, 1) if rng.random() < 0.5 else crop, rng, hue_chance=0.1)


def table_top(size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """A plain, mottled or grained surface under uneven light."""
    side = int(np.hypot(*size)) + 2
    stretch = rng.choice([1, 12])  # grain runs one way
    shade = np.ones((side, side), np.float32)
    for cells in (3, 12, 48, 160):
        noise = rng.standard_normal((cells, max(2, cells // int(stretch))), np.float32)
        shade += rng.uniform(0, 0.09) * cv2.resize(noise, (side, side), interpolation=cv2.INTER_CUBIC)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 180), 1)
    turn[:, 2] -= (side - np.array(size)) / 2
    tint = np.array([1, 0.75, 0.5]) if rng.random() < 0.4 else 1 - rng.random() * rng.random(3)
    colour = (rng.uniform(30, 235) * tint).astype(np.float32)
    return (cv2.warpAffine(shade, turn, size)[..., None] * colour).clip(0, 255).astype(np.uint8)


def clutter(photos: Sequence[Path], actions: int, rng: np.random.Generator) -> CutOut:
    """A box-like scrap of background, about 1 in area, so that being pasted is no sign of a part."""
    side = 160
    angles = np.sort(rng.uniform(0, 0.8, 6) + np.arange(6)) * np.pi / 3
    corners = side / 2 * (1 + rng.uniform(0.4, 0.95, 2) * np.column_stack([np.cos(angles), np.sin(angles)]))
    outline = np.zeros((side, side), np.uint8)
    cv2.fillConvexPoly(outline, corners.astype(np.int32), (1,))
    return CutOut(
        TrainingView.negative(background(photos, (side, side), rng), actions), outline > 0, 1.5 / side
    )
