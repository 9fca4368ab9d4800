"""Encoded views on disk, and samples of them with seeds."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.numpy import load_file, save

from hag_model.core.storage import atomic_write
from hag_model.media.intrinsics import Intrinsics
from hag_model.media.masks import distance_inside
from hag_model.perception.input_maps import input_maps
from hag_model.training.loop import Batch
from tools.objects.examples import UNKNOWN, Example

FEATURE_STEP = 1 / 12  # of a stored int8
SEEDS = 12  # on objects, in each sample
_MIN_AREA = 24  # pixels of the maps; a smaller piece of an object is unknown
_CROP = np.array([18, 22])  # patches. Most of a view is bare table, from which little is learned.
_AROUND_AN_OBJECT = 0.75  # of the crops
_NORMAL_X = 4  # the channel of the maps that a mirror negates


def write_view(
    path: Path, view: Example, lens: Intrinsics | None, encode: Callable[[np.ndarray], np.ndarray]
) -> None:
    features = encode(view.rgb)
    maps = input_maps(view.rgb, view.depth, lens, features.shape[:2])
    instances = cv2.resize(view.instances, maps.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    inside = np.zeros(instances.shape, np.float32)
    for number in np.setdiff1d(instances, [0, UNKNOWN]):
        if (mask := instances == number).sum() < _MIN_AREA:
            instances[mask] = UNKNOWN
        else:
            distance = distance_inside(mask)
            inside += distance / distance.max()
    arrays = {
        "features": features / FEATURE_STEP,
        "maps": 127 * maps,
        "inside": 127 * cv2.resize(inside, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA),
    }
    stored = {
        name: np.rint(values).clip(-127, 127).astype(np.int8, order="C") for name, values in arrays.items()
    }
    with atomic_write(path, durable=False) as partial:
        partial.write_bytes(save(stored | {"instances": instances}))


def read_sample(path: Path, rng: np.random.Generator, colour_alone: float) -> Batch:
    """A crop, perhaps mirrored or without depth, with `seeds` on the grid of `inside`."""
    stored = _cropped(load_file(path), rng)
    if rng.random() < 0.5:
        stored = {name: values[:, ::-1].copy() for name, values in stored.items()}
        stored["maps"][..., _NORMAL_X] *= -1
    if rng.random() < colour_alone:
        stored["maps"][..., 3:] = 0
    owners, odds = stored["instances"][2::4, 2::4].ravel(), stored["inside"].ravel().astype(float) ** 3
    numbers = rng.permutation(np.setdiff1d(owners[odds > 0], [0, UNKNOWN]))
    seeds = rng.integers(len(owners), size=SEEDS)
    for place, number in enumerate(np.resize(numbers, SEEDS) if len(numbers) else ()):
        own = np.flatnonzero((owners == number) & (odds > 0))
        seeds[place] = rng.choice(own, p=odds[own] / odds[own].sum())
    return {name: torch.from_numpy(values) for name, values in (stored | {"seeds": seeds}).items()}


def _cropped(stored: dict[str, np.ndarray], rng: np.random.Generator) -> dict[str, np.ndarray]:
    grid, on_objects = np.array(stored["features"].shape[:2]), np.argwhere(stored["inside"] > 64) / 2
    aimed = len(on_objects) and rng.random() < _AROUND_AN_OBJECT
    middle = rng.normal(rng.choice(on_objects), 2) if aimed else rng.uniform(0, grid)
    corner = np.clip(middle - _CROP / 2, 0, grid - _CROP).round().astype(int)

    def crop(values: np.ndarray) -> np.ndarray:
        (top, left), (bottom, right) = np.array([corner, corner + _CROP]) * (len(values) // grid[0])
        return np.ascontiguousarray(values[top:bottom, left:right])

    return {name: crop(values) for name, values in stored.items()}
