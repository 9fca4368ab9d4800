"""Encoded views on disk. The backbone is frozen, so it sees each view once and memory stays flat."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.numpy import save
from safetensors.torch import load_file
from torch import Tensor

from hag_model.core.storage import atomic_write
from hag_model.media.image import resize
from hag_model.models.live.head import CELLS_PER_PATCH, cell_colours
from hag_model.training.synthesis.views import TrainingView

_ON_A_PART = 0.65  # the share of crops placed over a target; the rest fall anywhere
_STEPS = {"features": 1 / 12, "colours": 1 / 63, "targets": 1 / 127, "weights": 1 / 16}  # of each stored int8


class FeatureStore:
    def __init__(self, folder: Path, count: int) -> None:
        self._paths = [folder / f"{index}.int8" for index in range(count)]

    def __len__(self) -> int:
        return len(self._paths)

    def missing(self) -> list[int]:
        return [index for index, path in enumerate(self._paths) if not path.exists()]

    def put(
        self, index: int, view: TrainingView, encode: Callable[[np.ndarray], np.ndarray], patch: int
    ) -> None:
        """Store a view at its own size, rounded to whole patches. Arrays are [rows, columns, channels]."""
        rows, columns = (max(1, round(side / patch)) for side in view.rgb.shape[:2])
        rgb = resize(view.rgb, columns * patch, rows * patch)
        colours = cell_colours(torch.tensor(rgb)[None], (rows, columns))[0].permute(1, 2, 0).numpy()
        arrays = {"features": encode(rgb), "colours": colours}
        for name, maps in (("targets", view.targets), ("weights", view.weights)):
            maps = np.broadcast_to(maps, view.targets.shape).astype(np.float32, copy=False)
            arrays[name] = np.dstack(
                [cv2.resize(one, colours.shape[1::-1], interpolation=cv2.INTER_AREA) for one in maps]
            )
        stored = {
            name: np.rint(values / _STEPS[name]).clip(-127, 127).astype(np.int8, order="C")
            for name, values in arrays.items()
        }
        with atomic_write(self._paths[index], durable=False) as partial:
            partial.write_bytes(save(stored))

    def read(self, index: int) -> dict[str, Tensor]:
        """A whole view."""
        return {name: values * _STEPS[name] for name, values in load_file(self._paths[index]).items()}

    def sample(self, rng: np.random.Generator, patches: int) -> dict[str, Tensor]:
        """A crop, `patches` wide, of a random view: [side, side, channels]. A smaller view is padded with no weight."""
        stored = load_file(self._paths[rng.integers(len(self._paths))])
        grid = np.array(stored["features"].shape[:2])
        centre = rng.uniform(0, grid)
        if rng.random() < _ON_A_PART and (cell := _cell_on_a_part(stored, rng)) is not None:
            centre = cell / CELLS_PER_PATCH + rng.uniform(-patches / 3, patches / 3, 2)
        top, left = np.clip(centre - patches / 2, 0, np.maximum(grid - patches, 0)).round().astype(int)
        crops = {}
        for name, values in stored.items():
            unit = 1 if name == "features" else CELLS_PER_PATCH
            side = patches * unit
            crop = values[top * unit :, left * unit :][:side, :side]
            crops[name] = torch.zeros(side, side, crop.shape[2])
            torch.mul(crop, _STEPS[name], out=crops[name][: crop.shape[0], : crop.shape[1]])
        return crops


def _cell_on_a_part(stored: dict[str, Tensor], rng: np.random.Generator) -> np.ndarray | None:
    """(row, column). The actions in view count equally, and cells by their squared weight."""
    targets, weights = (stored[name].numpy()[::2, ::2] for name in ("targets", "weights"))
    cells = np.argwhere((targets > 0.5 / _STEPS["targets"]) & (weights > 0))
    if not len(cells):
        return None
    cells = cells[cells[:, 2] == rng.choice(np.unique(cells[:, 2]))]
    odds = weights[tuple(cells.T)].astype(float) ** 2
    return 2 * rng.choice(cells, p=odds / odds.sum())[:2]
