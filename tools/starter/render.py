"""Write the labelled renders: `python -m tools.starter.render DATA WORK`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import typer

from hag_model.core.progress import track
from tools.simulation import TRAINING_SEEDS
from tools.simulation.scans import training_scans
from tools.starter import renders
from tools.starter.labels import Labelled


def main(data: Path, work: Path) -> None:
    scans = training_scans(data / "YCB_Dataset/ycb", data / "object_sim/google_objects")
    textures = sorted(data.glob("furniture_sim/common/textures/*.png"))
    rooms = sorted(data.glob("Houses-dataset/*/*.jpg"))
    _write(work / "cabinets", 250, lambda rng, _: renders.cabinets(rng))
    _write(work / "arms", 20, partial(renders.arms, menagerie=data / "mujoco_menagerie"))
    _write(work / "tables", 1100, lambda rng, _: renders.tables(rng, scans, textures, rooms))


def _write(folder: Path, count: int, make: Callable[[np.random.Generator, int], Iterator[Labelled]]) -> None:
    for number in track(range(count), f"Rendering {folder.name}"):
        if not (folder / f"{number}-0.npz").exists():
            views = list(make(np.random.default_rng(TRAINING_SEEDS[number]), number))
            for index, labelled in reversed(list(enumerate(views))):
                labelled.write(folder / f"{number}-{index}.npz")


if __name__ == "__main__":
    typer.run(main)
