"""Clearing tables in physics, from noisy RGB-D through the shipped pipeline: python -m benchmarks.clearing DATA

As in VGN's protocol (Breyer et al., 2020), a round ends when the table is clear, no grasp is offered, or two in a row
fail. DATA and --tuning are as for `benchmarks.grasps`.
"""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import mujoco
import numpy as np
import typer

from benchmarks.grasps import fitting, named_scans, share
from benchmarks.grconvnet import GrConvNet
from hag_model import Frame, Pipeline
from hag_model.core.progress import track
from hag_model.grasping import Candidate
from tools.simulation import TEST_SEEDS, TUNING_SEEDS
from tools.simulation.camera import look_at, render
from tools.simulation.gripper import Gripper
from tools.simulation.layout import arrange, heap
from tools.simulation.scans import Scan
from tools.simulation.scene import Scene, World
from tools.simulation.sensor import noisy_colour, noisy_depth
from tools.simulation.trial import lift

_OBJECTS = 5
Chooser = Callable[[Frame], Candidate | None]


def table(layout: str, rng: np.random.Generator, gripper: Gripper, scans: list[Scan]) -> Scene:
    made = (fitting(scans[index], rng, gripper) for index in rng.permutation(len(scans)))
    things, world = [pieces for pieces in made if pieces][:_OBJECTS], World(rng)
    for pieces in arrange(things, rng) if layout == "packed" else heap(things, rng, np.full(2, 0.06)):
        world.add(pieces).add_freejoint()
    return world.compile(gripper)


def clear(
    choose: Chooser, scene: Scene, rng: np.random.Generator, elevations: tuple[float, float] = (45, 80)
) -> Counter[str]:
    counts, failures = Counter[str](), 0
    camera = look_at(np.zeros(3), rng.uniform(0, 360), rng.uniform(*elevations), 0.75)
    with mujoco.Renderer(scene.model, 480, 640) as renderer:
        while counts["lifted"] < _OBJECTS and failures < 2:
            seen = render(scene, renderer, camera, field_of_view=50)
            best = choose(Frame(noisy_colour(seen, rng), noisy_depth(seen, rng), seen.intrinsics, camera))
            if not (best and best.has_pose):
                return counts + Counter(
                    [f"ended: {best.reason.name if best and best.reason else 'no object'}"]
                )
            outcome = lift(scene, best, for_good=True)
            counts.update(grasps=1, lifted=outcome.moved, touched=outcome.hit)
            failures = 0 if outcome.moved else failures + 1
    return counts


def main(
    data: Path,
    gripper: Annotated[list[str] | None, typer.Option()] = None,
    count: int = 20,
    tuning: bool = False,
    grconvnet: Annotated[
        Path | None, typer.Option(help="Run that baseline in our place, from this clone.")
    ] = None,
) -> None:
    def ours(frame: Frame) -> Candidate | None:
        return next(iter(pipeline.answer(frame, "pick_up").candidates), None)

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
                scene = table(layout, rng := np.random.default_rng(seed), hand, scans)
                total += (
                    clear(GrConvNet(grconvnet, hand.settings), scene, rng, (90, 90))
                    if grconvnet
                    else clear(ours, scene, rng)
                )
            shares = [share(total["lifted"], whole) for whole in (total["grasps"], _OBJECTS * count)]
            ends = ", ".join(f"{key} {number}" for key, number in total.items() if key.startswith("ended"))
            print(
                f"| {layout} | {hand.name} | {' | '.join(shares)} | {total['touched']} of {total['grasps']} | {ends} |",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
