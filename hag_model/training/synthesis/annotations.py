"""Training views from annotated images: the images themselves, and scenes pasted from their objects."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from hag_model.datasets.records import AnnotatedImage
from hag_model.media.image import read_image, resize
from hag_model.models.preprocessing import Preprocessing
from hag_model.training.synthesis.backgrounds import background, clutter
from hag_model.training.synthesis.pasting import CutOut, paste
from hag_model.training.synthesis.views import Framing, TrainingView, degrade, reframed

_SCENE = (448, 336)
_FRAMING = Framing(zoom=(0.7, 1.4), tilt=10, any_angle=0.3, hue_chance=0.35)
_PASTED_SHARE, _BARE_SHARE = 0.33, 0.12  # of the views; the rest are the annotated images
_PASTED_SIZES = (22.0, 90.0)  # pixels: the side of a square with a pasted object's area
_SMALL_PART, _MAX_EMPHASIS = 1600, 6.0  # pixels below which a part is weighted up, and by how much at most


class AnnotatedViews:
    """Draws from each of `collections` equally often, however many images it has."""

    def __init__(
        self,
        collections: Sequence[Sequence[AnnotatedImage]],
        actions: Sequence[str],
        photos: Sequence[Path],
        preprocessing: Preprocessing,
    ) -> None:
        self._collections, self._actions = collections, actions
        self._photos, self._preprocessing = photos, preprocessing
        outlined = (
            [image for image in images if image.silhouette and image.actions] for images in collections
        )
        self._outlined = [images for images in outlined if images]

    def __call__(self, rng: np.random.Generator) -> TrainingView:
        choice = rng.random()
        if choice < _BARE_SHARE:
            view = self._bare(_SCENE if rng.random() < 0.7 else (224, 224), rng)
        elif choice < _BARE_SHARE + _PASTED_SHARE and self._outlined:
            view = self._pasted(self._bare(_SCENE, rng), int(rng.integers(3, 10)), rng)
        else:
            view = self._reframed(_draw(self._collections, rng), rng)
        return TrainingView(degrade(view.rgb, rng), view.targets, view.weights * emphasis(view.targets))

    def _bare(self, size: tuple[int, int], rng: np.random.Generator) -> TrainingView:
        return TrainingView.negative(background(self._photos, size, rng), len(self._actions))

    def _pasted(self, scene: TrainingView, count: int, rng: np.random.Generator) -> TrainingView:
        cut_outs = [clutter(self._photos, len(self._actions), rng) for _ in range(rng.integers(3))]
        for _ in range(count):
            image = _draw(self._outlined, rng)
            assert image.silhouette
            view = self._load(image)
            outline = _one_object(resize(image.silhouette().astype(np.uint8), *view.rgb.shape[1::-1]), rng)
            if outline.any():
                cut_outs.append(CutOut(view, outline, scale=outline.sum() ** -0.5))
        return paste(scene, cut_outs, rng, _PASTED_SIZES)

    def _reframed(self, image: AnnotatedImage, rng: np.random.Generator) -> TrainingView:
        """The image at its working size, give or take a zoom, a turn and a shift."""
        view = self._load(image)
        return reframed(view, self._preprocessing.working_size(*view.rgb.shape[1::-1]), rng, _FRAMING)

    def _load(self, image: AnnotatedImage) -> TrainingView:
        rgb = read_image(image.image)
        if rgb.shape[0] * rgb.shape[1] > self._preprocessing.max_pixels:
            rgb = self._preprocessing.resize(rgb)
        view = TrainingView.negative(rgb, len(self._actions))
        for index, action in enumerate(self._actions):
            if action in image.actions:
                view.targets[index] = resize(image.truth(action), rgb.shape[1], rgb.shape[0])
            if not image.exhaustive and not view.targets[index].any():
                view.weights[index] = 0  # nobody marked it, which does not make it absent
        return view


def _draw(collections: Sequence[Sequence[AnnotatedImage]], rng: np.random.Generator) -> AnnotatedImage:
    images = collections[int(rng.integers(len(collections)))]
    return images[int(rng.integers(len(images)))]


def _one_object(silhouettes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """bool [H, W]: one of the separate shapes, other than a speck; empty if there is none."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(silhouettes, np.ones((5, 5), np.uint8)))
    shapes = 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > 800)
    return (labels == (rng.choice(shapes) if len(shapes) else -1)) & (silhouettes > 0)


def emphasis(targets: np.ndarray) -> np.ndarray:
    """Weights like `targets`, raised on small parts: a distant mug's handle is a few dozen pixels."""
    weights = np.ones_like(targets)
    for weight, target in zip(weights, targets, strict=True):
        if not target.any():
            continue
        _, labels, stats, _ = cv2.connectedComponentsWithStats((target > 0.5).astype(np.uint8))
        by_label = np.sqrt(_SMALL_PART / stats[:, cv2.CC_STAT_AREA].clip(min=1)).clip(1, _MAX_EMPHASIS)
        weight[labels > 0] = by_label[labels[labels > 0]]
    return weights
