"""Clearing tables in physics, from noisy RGB-D through the shipped pipeline: python -m benchmarks.clearing DATA

As in VGN's protocol (Breyer et al., 2020), a round ends when the table is clear, no grasp is offered, or two in a row
fail. DATA and --tuning are as for `benchmarks.grasps`.
"""

from collections import Counter
from pathlib import Path
from typing import Annotated

import mujoco
import numpy as np
import typer

from benchmarks.grasps import fitting, named_scans, share
from hag_model import Frame, Pipeline
from hag_model.core.progress import track
from tools.simulation import TEST_SEEDS, TUNING_SEEDS
from tools.simulation.camera import look_at, render
from tools.simulation.gripper import Gripper
from tools.simulation.layout import arrange, heap
from tools.simulation.scans import Scan
from tools.simulation.scene import Scene, World
from tools.simulation.sensor import noisy_colour, noisy_depth
from tools.simulation.trial import lift

_OBJECTS = 5


def table(layout: str, rng: np.random.Generator, gripper: Gripper, scans: list[Scan]) -> Scene:
    made = (fitting(scans[index], rng, gripper) for index in rng.permutation(len(scans)))
    things, world = [pieces for pieces in made if pieces][:_OBJECTS], World(rng)
    for pieces in arrange(things, rng) if layout == "packed" else heap(things, rng, np.full(2, 0.06)):
        world.add(pieces).add_freejoint()
    return world.compile(gripper)


def clear(pipeline: Pipeline, scene: Scene, rng: np.random.Generator) -> Counter[str]:
    counts, failures, (azimuth, elevation) = Counter[str](), 0, rng.uniform((0, 45), (360, 80))
    camera = look_at(np.zeros(3), azimuth, elevation, 0.75)
    with mujoco.Renderer(scene.model, 480, 640) as renderer:
        while counts["lifted"] < _OBJECTS and failures < 2:
            seen = render(scene, renderer, camera, field_of_view=50)
            frame = Frame(noisy_colour(seen, rng), noisy_depth(seen, rng), seen.intrinsics, camera)
            best = pipeline.answer(frame, "pick_up").candidates[:1]
            if not (best and best[0].has_pose):
                return counts + Counter(
                    [f"ended: {best[0].reason.name if best and best[0].reason else 'no object'}"]
                )
            outcome = lift(scene, best[0], for_good=True)
            counts.update(grasps=1, lifted=outcome.moved, touched=outcome.hit)
            failures = 0 if outcome.moved else failures + 1
    return counts


def main(
    data: Path,
    gripper: Annotated[list[str] | None, typer.Option()] = None,
    count: int = 20,
    tuning: bool = False,
) -> None:
    pipeline, scans = Pipeline.load(), list(named_scans(data, tuning))
    print(
        "| Layout | Gripper | Grasps that lift | Objects removed | Touched another | |\n" + "|---" * 6 + "|"
    )
    for layout in ("packed", "pile"):
        for hand in (
            Gripper(one, data / "mujoco_menagerie") for one in gripper or ("franka_hand", "robotiq_2f85")
        ):
            pipeline.settings, total = hand.settings, Counter[str]()
            for seed in track((TUNING_SEEDS if tuning else TEST_SEEDS)[:count], f"{layout}, {hand.name}"):
                total += clear(pipeline, table(layout, rng := np.random.default_rng(seed), hand, scans), rng)
            shares = [share(total["lifted"], whole) for whole in (total["grasps"], _OBJECTS * count)]
            ends = ", ".join(f"{key} {number}" for key, number in total.items() if key.startswith("ended"))
            print(
                f"| {layout} | {hand.name} | {' | '.join(shares)} | {total['touched']} of {total['grasps']} | {ends} |",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
