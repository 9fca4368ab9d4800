"""Write the rendered examples: `python -m tools.objects.render DATA WORK`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import typer

from tools.objects.cores import on_every_core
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
    arms = partial(arm_views, menagerie=data / "mujoco_menagerie", size=SIZE)
    for name, count, make in (("arms", 20, arms), ("workcells", workcells, partial(_views_of, cells))):
        missing = [number for number in range(count) if not (work / name / f"{number}-0.npz").exists()]
        on_every_core(partial(_write, work / name, make), missing, f"Rendering {name}")


def _views_of(cells: Workcells, rng: np.random.Generator, number: int) -> Iterator[Rendering]:
    return cells.views(rng)


def _write(
    folder: Path, make: Callable[[np.random.Generator, int], Iterator[Rendering]], number: int
) -> None:
    views = list(make(np.random.default_rng(TRAINING_SEEDS[number]), number))
    for index, seen in reversed(list(enumerate(views))):  # the first is written last, and marks it done
        example = Example(seen.rgb, seen.bodies, seen.depth, seen.intrinsics.fx)
        example.write(folder / f"{number}-{index}.npz")


if __name__ == "__main__":
    typer.run(main)
