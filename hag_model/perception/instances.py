"""Every loose object's mask in one view, by the objects model."""

from functools import cache

import cv2
import numpy as np

from hag_model.core.cache import source_digest
from hag_model.media.intrinsics import Intrinsics
from hag_model.models.objects.shapes import SEEDS
from hag_model.perception.input_maps import input_maps
from hag_model.runtime.networks import Recipe, SharedNetwork

_MIN_QUALITY, _MIN_SEED = 0.4, 0.25
_MAX_OVERLAP = 0.4  # of a mask, with better ones
_MIN_CELLS = 8
_WHOLENESS = 0.5  # the worth of size against quality: a tool's head is a crisper mask than the tool
_BARE = -2  # log-odds of being on an object


def find_instances(
    rgb: np.ndarray,
    depth: np.ndarray | None,
    intrinsics: Intrinsics | None,
    features: np.ndarray,
    device: str,
    shape: tuple[int, ...],
) -> np.ndarray:
    """uint8 labels from 1, at `shape` (rows, columns).

    `features` [h, w, C] are the backbone's, of `rgb`. `depth` is metres, with 0 or NaN in holes.
    """
    labels = np.zeros(shape, np.uint8)
    if 4 * features.shape[0] * features.shape[1] < SEEDS:
        return labels
    maps = input_maps(rgb, depth, intrinsics, features.shape[:2])
    logits, quality, strength, places, objectness = _network(device)(features[None], maps[None])
    clumps = cv2.connectedComponents((objectness > _BARE).view(np.uint8))[1]
    sizes = {}
    for seed in np.flatnonzero((quality >= _MIN_QUALITY) & (strength >= _MIN_SEED)):
        own_clump = clumps[::2, ::2].flat[int(places[seed])] or -1
        logits[seed][clumps != own_clump] = _BARE  # no object reaches across a bare surface
        sizes[seed] = np.count_nonzero(logits[seed] > 0)
    taken, kept = np.zeros(logits.shape[1:], bool), []
    for seed in sorted(sizes, key=lambda one: -quality[one] - _WHOLENESS * np.log1p(sizes[one])):
        mask = logits[seed] > 0
        if sizes[seed] >= _MIN_CELLS and np.count_nonzero(mask & taken) < _MAX_OVERLAP * sizes[seed]:
            kept.append(seed)
            taken |= mask
    best = np.zeros(shape, np.float32)
    for number, seed in enumerate(kept, start=1):
        own = cv2.resize(logits[seed], (shape[1], shape[0]))
        labels[own > best] = number
        np.maximum(best, own, out=best)
    return labels


@cache
def _network(device: str) -> SharedNetwork:
    digest = source_digest("assets/objects.safetensors")
    return SharedNetwork(Recipe("hag_model.models.objects.served:ServedObjects", (digest,)), device)
