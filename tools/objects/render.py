"""Write the rendered examples: `python -m tools.objects.render DATA WORK`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import typer

from hag_model.core.progress import track
from tools.objects.examples import Example
from tools.objects.packages import Packages
from tools.objects.workcells import SIZE, Workcells
from tools.simulation import TRAINING_SEEDS
from tools.simulation.arms import arm_views
from tools.simulation.camera import Rendering
from tools.simulation.scans import training_scans


def main(data: Path, work: Path, workcells: int = 5000) -> None:
    photos = [*data.glob("imagenet-sample-images/*.JPEG"), *data.glob("GroceryStoreDataset/**/*_Iconic.jpg")]
    cells = Workcells(
        training_scans(data / "YCB_Dataset/ycb", data / "object_sim/google_objects"),
        Packages(sorted(photos)),
        sorted(data.glob("furniture_sim/common/textures/*.png")),
        sorted(data.glob("Houses-dataset/*/*.jpg")),
    )
    _write(work / "arms", 20, partial(arm_views, menagerie=data / "mujoco_menagerie", size=SIZE))
    _write(work / "workcells", workcells, lambda rng, _: cells.views(rng))


def _write(folder: Path, count: int, make: Callable[[np.random.Generator, int], Iterator[Rendering]]) -> None:
    for number in track(range(count), f"Rendering {folder.name}"):
        if not (folder / f"{number}-0.npz").exists():
            views = list(make(np.random.default_rng(TRAINING_SEEDS[number]), number))
            for index, seen in reversed(list(enumerate(views))):
                example = Example(seen.rgb, seen.bodies, seen.depth, seen.intrinsics.fx)
                example.write(folder / f"{number}-{index}.npz")


if __name__ == "__main__":
    typer.run(main)
