"""Exact depth as any of many cameras might give it: stereo, structured light or time of flight."""

import cv2
import numpy as np

from hag_model.training.synthesis.views import log_uniform
from tools.objects.examples import Example


def faulty_depth(view: Example, rng: np.random.Generator) -> np.ndarray:
    """float32 metres [H, W], with NaN in holes."""
    assert view.depth is not None
    depth, shape = _without_glass(view, rng), view.depth.shape
    places = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in shape[::-1])))
    places += rng.normal(0, rng.choice([0.3, 1.2, 2.2]), 2).astype(np.float32)  # imperfect registration
    places += rng.uniform(0, 1.1) * np.dstack(
        [smooth_noise(rng, shape, rng.integers(2, 7)) for _ in range(2)]
    )
    depth = cv2.remap(depth, places, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < 0.3:  # block matching fattens what is near
        depth = cv2.erode(depth, np.ones((3, 3), np.uint8))
    on_edge = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0.025 * depth
    if rng.random() < 0.4:
        depth = cv2.GaussianBlur(depth, (0, 0), rng.uniform(0.5, 2.2))
    spread = log_uniform(rng, 0.0005, 0.004) * (0.4 + depth**2)
    depth = depth + spread * (
        0.4 * smooth_noise(rng, shape, 1) + smooth_noise(rng, shape, rng.integers(4, 16))
    )
    if rng.random() < 0.4:  # whole steps of disparity
        step = rng.uniform(0.001, 0.0035)
        depth = 1 / (np.rint(1 / depth.clip(0.05) / step) * step)

    from_projector = np.arange(shape[1]) + view.focal * rng.uniform(0, 0.07) / depth.clip(0.05)
    holes = from_projector < np.maximum.accumulate(from_projector, axis=1) - 1.5
    holes |= on_edge & (smooth_noise(rng, shape, 4) > rng.uniform(-1.5, 2.5))
    holes |= smooth_noise(rng, shape, rng.integers(5, 40)) > rng.uniform(1.5, 3.5)
    holes |= (depth > log_uniform(rng, 1.5, 8)) | (depth < rng.uniform(0.1, 0.3))
    for number in np.unique(view.instances)[1:]:
        if rng.random() < 0.08:  # dark or shiny
            holes |= (view.instances == number) & (smooth_noise(rng, shape, 14) > rng.uniform(-1.5, 0.5))
    if rng.random() < 0.2:  # a field of view narrower than the colour camera's
        left, top, right, bottom = rng.integers(1, 35, 4)
        holes[:top] = holes[-bottom:] = holes[:, :left] = holes[:, -right:] = True
    return np.where(holes, np.nan, depth).astype(np.float32)


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], cell: int | np.integer) -> np.ndarray:
    """Of about unit spread, and smooth over `cell` pixels."""
    coarse = rng.standard_normal([-(-side // int(cell)) for side in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _without_glass(view: Example, rng: np.random.Generator) -> np.ndarray:
    """Now and then the camera sees through an object, to about what lies behind it."""
    assert view.depth is not None
    numbers = np.unique(view.instances)[1:]
    glass = np.isin(view.instances, numbers[rng.random(len(numbers)) < 0.03])
    if not glass.any():
        return view.depth
    ground = (view.instances == 0).astype(np.float32)
    weight, total = (cv2.blur(values, (61, 15)) for values in (ground, ground * view.depth))
    return np.where(glass & (weight > 0.02), np.maximum(total / (weight + 1e-6), view.depth), view.depth)
