"""Scenes made by pasting cut-out objects on backgrounds, so that a few close-ups teach whole tables."""

from dataclasses import dataclass

import cv2
import numpy as np

from hag_model.training.synthesis.views import (
    Framing,
    TrainingView,
    log_uniform,
    random_placement,
    recolour,
    warp,
)

_MAX_OVERLAP = 0.25  # of a new object with those already there
_POSES = Framing(shift=0, any_angle=0.4)


@dataclass(frozen=True)
class CutOut:
    view: TrainingView
    silhouette: np.ndarray  # bool [H, W], not empty
    scale: float = 1.0  # multiplies the scale at which it is pasted


def paste(
    scene: TrainingView, cut_outs: list[CutOut], rng: np.random.Generator, scales: tuple[float, float]
) -> TrainingView:
    """Paste each cut-out somewhere, at a random angle and at a scale within `scales`, with a shadow."""
    height, width = scene.rgb.shape[:2]
    rgb, targets, weights = scene.rgb.astype(np.float32), scene.targets.copy(), scene.weights.copy()
    taken = targets.max(axis=0) > 0.5
    for cut_out in cut_outs:
        piece, alpha = _posed(cut_out, rng, cut_out.scale * log_uniform(rng, *scales))
        side = len(alpha)
        for _ in range(8):
            left, top = (int(rng.uniform(0.05, 0.95) * extent) - side // 2 for extent in (width, height))
            on_scene = np.s_[max(top, 0) : top + side, max(left, 0) : left + side]
            on_piece = np.s_[max(-top, 0) : height - top, max(-left, 0) : width - left]
            cover = alpha[on_piece]
            if cover.sum() > 0.7 * alpha.sum() and cover[taken[on_scene]].sum() < _MAX_OVERLAP * cover.sum():
                break
        else:
            continue
        rgb[on_scene] *= _shadow(alpha, rng)[on_piece][..., None]
        rgb[on_scene] += cover[..., None] * (piece.rgb[on_piece] - rgb[on_scene])
        for maps, pasted in ((targets, piece.targets), (weights, piece.weights)):
            under = maps[(..., *on_scene)]
            under += cover * (pasted[(..., *on_piece)] - under)
        taken[on_scene] |= cover > 0.5
    return TrainingView(rgb.astype(np.uint8), targets, weights)


def _posed(cut_out: CutOut, rng: np.random.Generator, scale: float) -> tuple[TrainingView, np.ndarray]:
    """The cut-out on a square of its own, and its soft outline [side, side]."""
    outline = cut_out.silhouette.astype(np.uint8)
    centre, radius = cv2.minEnclosingCircle(cv2.findNonZero(outline))
    side = round(2 * radius * scale) + 16
    affine = random_placement(centre, (side, side), scale, rng, _POSES)
    # Feathered inwards, since an outline's last pixel is partly its old background.
    soft = (2 * cv2.GaussianBlur(outline.astype(np.float32), (0, 0), 1.0) - 0.8).clip(0, 1)
    piece = warp(cut_out.view, affine, (side, side))
    return TrainingView(recolour(piece.rgb, rng), piece.targets, piece.weights), cv2.warpAffine(
        soft, affine, (side, side)
    )


def _shadow(alpha: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shifted = np.roll(alpha, (rng.integers(0, 5), rng.integers(-4, 5)), axis=(0, 1))
    return 1 - rng.uniform(0, 0.6) * cv2.GaussianBlur(shifted, (0, 0), rng.uniform(1, 2.5))
