"""Outlines of the things at points and in boxes, by SAM 2.1."""

from dataclasses import dataclass

import cv2
import numpy as np

from hag_model.media.image import resize
from hag_model.models.backbones import SAM
from hag_model.runtime.networks import Recipe, load_networks

# transformers adds one more unused point. With that alone, as in SAM's own code, teaching finds fewer parts.
_ON_THING, _TOP_LEFT, _BOTTOM_RIGHT, _UNUSED = 1, 2, 3, -1  # SAM's labels for a prompt's points


@dataclass(frozen=True)
class Segments:
    masks: np.ndarray  # bool [n, H, W]
    quality: np.ndarray  # [n] in 0..1: SAM's estimate of each mask's IoU with the thing it outlines


class Segmenter:
    """Every image is seen at `side` by `side` pixels, so give it a square close-up."""

    def __init__(self, device: str, side: int = 512) -> None:
        self._side = side
        recipes = [
            Recipe(f"hag_model.models.sam:{name}", (side,), SAM) for name in ("SamEncoder", "SamDecoder")
        ]
        self._encoder, self._decoder = load_networks(recipes, device)
        self._seen: np.ndarray | None = None
        self._features: list[np.ndarray] = []

    def at_points(self, rgb: np.ndarray, points: np.ndarray) -> Segments:
        """Three readings of each of `points` [n, 2] in pixels: a detail, a part and a whole."""
        prompts = np.pad(points[:, None], ((0, 0), (0, 2), (0, 0)))
        logits, quality = self._decode(rgb, prompts, (_ON_THING, _UNUSED, _UNUSED))
        return Segments(_masks(logits.reshape(-1, *logits.shape[2:]), rgb), quality.ravel())

    def in_boxes(self, rgb: np.ndarray, boxes: np.ndarray) -> Segments:
        """The best mask for each of `boxes` [n, 4]: left, top, right, bottom in pixels."""
        prompts = np.pad(boxes.reshape(-1, 2, 2), ((0, 0), (0, 1), (0, 0)))
        logits, quality = self._decode(rgb, prompts, (_TOP_LEFT, _BOTTOM_RIGHT, _UNUSED))
        best = np.arange(len(boxes)), quality.argmax(axis=1)
        return Segments(_masks(logits[best], rgb), quality[best])

    def _decode(
        self, rgb: np.ndarray, prompts: np.ndarray, labels: tuple[int, int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Logits [n, 3, h, w] and quality [n, 3]. An image that was just seen is not encoded again."""
        pixels = resize(rgb, self._side, self._side)
        if self._seen is None or not np.array_equal(pixels, self._seen):
            self._seen, self._features = pixels, self._encoder(pixels[None])
        scaled = (prompts * self._side / rgb.shape[1::-1]).astype(np.float32)
        decoded = [
            [output.copy() for output in self._decoder(*self._features, points, np.array(labels))]
            for points in scaled
        ]
        logits, quality = zip(*decoded, strict=True)
        return np.array(logits), np.array(quality)


def _masks(logits: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    return np.array([cv2.resize(one, rgb.shape[1::-1]) > 0 for one in logits])
