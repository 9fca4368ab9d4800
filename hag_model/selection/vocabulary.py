"""The everyday names that a name must beat, and the colours, embedded ahead of time by `tools.embed_names`."""

from functools import cache
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from hag_model.core.storage import ASSETS

EMBEDDINGS = ASSETS / "names.safetensors"
COLOURS = ("black", "grey", "white", "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown")


class Embedded(NamedTuple):
    names: np.ndarray  # [len(everyday_names()), 768]
    colours: np.ndarray  # [len(COLOURS), 768]


@cache
def everyday_names() -> tuple[str, ...]:
    return tuple((ASSETS / "names.txt").read_text().lower().splitlines())


@cache
def embedded() -> Embedded:
    return Embedded(**{key: values.astype(np.float32) for key, values in load_file(EMBEDDINGS).items()})
