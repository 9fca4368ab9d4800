"""A training image with its targets, and the changes of viewpoint and light applied to it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class TrainingView:
    rgb: np.ndarray  # uint8 [H, W, 3]
    targets: np.ndarray  # float32 [actions, H, W] in 0..1
    weights: np.ndarray  # float32 [actions, H, W]: how much each target counts; 0 where it is unknown

    @classmethod
    def negative(cls, rgb: np.ndarray, actions: int) -> "TrainingView":
        """An image on which no action happens."""
        shape = (actions, *rgb.shape[:2])
        return cls(rgb, np.zeros(shape, np.float32), np.ones(shape, np.float32))

    def moved(self, move: Callable[[np.ndarray], np.ndarray]) -> "TrainingView":
        """The image and each of its maps through the same `move`."""
        rgb = move(self.rgb)
        stacks = [np.zeros((len(self.targets), *rgb.shape[:2]), np.float32) for _ in range(2)]
        for stack, maps in zip(stacks, (self.targets, self.weights), strict=True):
            for index, one in enumerate(maps):
                if one.any():  # most actions are absent from most views
                    stack[index] = move(one)
        return TrainingView(rgb, *stacks)


@dataclass(frozen=True)
class Framing:
    """How far a view may differ from its picture."""

    zoom: tuple[float, float] = (1.0, 1.0)
    shift: float = 0.08  # of the view's size
    tilt: float = 15.0  # the standard deviation of its turn, in degrees
    any_angle: float = 0.0  # the chance of a turn by any angle instead
    hue_chance: float = 0.5


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def placement(source: ArrayLike, target: ArrayLike, scale: float, degrees: float, flip: bool) -> np.ndarray:
    """The affine map [2, 3] that scales, turns and flips about the point `source` and puts it on `target`."""
    linear = cv2.getRotationMatrix2D((0, 0), degrees, scale)[:, :2] * (-1 if flip else 1, 1)
    return np.column_stack([linear, np.array(target) - linear @ np.asarray(source)])


def random_placement(
    source: ArrayLike, size: tuple[int, int], scale: float, rng: np.random.Generator, framing: Framing
) -> np.ndarray:
    """A `placement` that puts the point `source` near the middle of an image of `size` (width, height)."""
    degrees = rng.uniform(0, 360) if rng.random() < framing.any_angle else rng.normal(0, framing.tilt)
    target = np.array(size) * (0.5 + rng.uniform(-framing.shift, framing.shift, 2))
    return placement(source, target, scale * log_uniform(rng, *framing.zoom), degrees, rng.random() < 0.5)


def reframed(
    view: TrainingView,
    size: tuple[int, int],
    rng: np.random.Generator,
    framing: Framing,
    centre: ArrayLike | None = None,
    scale: float | None = None,
) -> TrainingView:
    """Seen again from another place and in another light: by default all of it, else `centre` at `scale`."""
    height, width = view.rgb.shape[:2]
    scale = scale or math.sqrt(size[0] * size[1] / (width * height))
    source = (width / 2, height / 2) if centre is None else centre
    moved = warp(view, random_placement(source, size, scale, rng, framing), size)
    return replace(moved, rgb=recolour(moved.rgb, rng, framing.hue_chance))


def warp(view: TrainingView, affine: np.ndarray, size: tuple[int, int]) -> TrainingView:
    """The view through `affine`, at `size` (width, height). Beyond its edges it is mirrored."""
    scale = math.sqrt(abs(np.linalg.det(affine[:, :2])))
    rgb = cv2.GaussianBlur(view.rgb, (0, 0), 0.4 / scale) if scale < 0.7 else view.rgb
    move = partial(cv2.warpAffine, M=affine, dsize=size, borderMode=cv2.BORDER_REFLECT_101)
    return replace(view, rgb=rgb).moved(move)


def recolour(rgb: np.ndarray, rng: np.random.Generator, hue_chance: float = 0.5) -> np.ndarray:
    """Another exposure and saturation, and sometimes another hue."""
    hue, saturation, value = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL))
    hue += np.uint8(rng.integers(256) if rng.random() < hue_chance else 0)
    saturation = cv2.convertScaleAbs(saturation, alpha=rng.uniform(0.5, 1.3))
    curve = 255 * log_uniform(rng, 0.8, 1.6) * np.linspace(0, 1, 256) ** log_uniform(rng, 0.6, 1.25)
    value = cv2.LUT(value, curve.clip(0, 255).astype(np.uint8))
    return cv2.cvtColor(cv2.merge([hue, saturation, value]), cv2.COLOR_HSV2RGB_FULL)


def degrade(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What a camera adds: a little blur, noise and compression."""
    if rng.random() < 0.4:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.3, 0.9))
    if rng.random() < 0.4:
        noise = rng.uniform(1, 5) * rng.standard_normal(rgb.shape, np.float32)
        rgb = (rgb + noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.4:
        encoded = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))])[1]
        rgb = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return rgb
