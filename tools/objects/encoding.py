"""Encode each training view once, since the backbone is frozen."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np

from hag_model.models.model_file import PEOPLE, read_model
from hag_model.models.objects.shapes import TAPS
from hag_model.runtime.live_engine import load_encoder
from tools.objects.cores import on_every_core
from tools.objects.store import write_view
from tools.objects.views import ObjectViews


def encode_views(work: Path, device: str, rendered: int = 28_000, photos: int = 9_000) -> list[list[Path]]:
    """The files of the rendered views, and those of the photos."""
    kinds = [[(kind, index) for index in range(count)] for kind, count in enumerate((rendered, photos))]
    missing = [key for keys in kinds for key in keys if not _path(work, key).exists()]
    on_every_core(partial(_encode, work, device), missing, "Encoding")
    return [[_path(work, key) for key in keys] for keys in kinds]


def _path(work: Path, key: tuple[int, int]) -> Path:
    return work / "views" / f"{('rendered', 'photo')[key[0]]}{key[1]}.int8"


def _encode(work: Path, device: str, key: tuple[int, int]) -> None:
    (views, encode), (is_photo, index), rng = _loaded(work, device), key, np.random.default_rng(key)
    view, lens = (views.photo(index, rng), None) if is_photo else views.rendered(index, rng)
    write_view(_path(work, key), view, lens, encode)


@cache
def _loaded(work: Path, device: str) -> tuple[ObjectViews, Callable[[np.ndarray], np.ndarray]]:
    return ObjectViews.of(work), load_encoder(read_model(PEOPLE), device, TAPS)
