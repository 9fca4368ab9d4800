"""Grasps in physics, from noisy RGB-D through the shipped pipeline: python -m benchmarks.grasps DATA [TRIAL...]

DATA holds clones of YCB_Dataset and mujoco_menagerie. Settings are chosen with --tuning, whose scenes are not
the ones reported, and whose scans are those that the starter trained on.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import cv2
import mujoco
import numpy as np
import typer
from scipy.stats import binomtest

from hag_model import Frame, Pipeline, Query
from hag_model.core.progress import track
from tools.simulation import TEST_SEEDS, TUNING_SEEDS
from tools.simulation.cabinets import cabinet_scene
from tools.simulation.camera import Rendering, look_at, random_view, render
from tools.simulation.gripper import Gripper
from tools.simulation.objects import Maker, Part, Piece
from tools.simulation.scans import HELD_OUT, Scan
from tools.simulation.scene import Scene, benchmark_scene, build_scene, describe
from tools.simulation.sensor import noisy_colour, noisy_depth
from tools.simulation.trial import Outcome, lift, pull

_GRIPPERS = ("default", "franka_hand", "robotiq_2f85")
_TUNING_SCANS = {
    "a_lego_duplo": "lego brick",
    "adjustable_wrench": "wrench",
    "banana": "banana",
    "baseball": "baseball",
    "bleach_cleanser": "white bottle",
    "cracker_box": "cracker box",
    "h_cups": "purple cup",
    "j_cups": "yellow cup",
    "peach": "peach",
    "plum": "plum",
    "power_drill": "power drill",
    "pudding_box": "pudding box",
    "scissors": "scissors",
    "sponge": "sponge",
    "spoon": "spoon",
    "tuna_fish_can": "tuna can",
    "windex_bottle": "spray bottle",
}


def named_scans(data: Path, tuning: bool) -> dict[Scan, str]:
    names = _TUNING_SCANS if tuning else HELD_OUT
    return {Scan(data / "YCB_Dataset/ycb" / folder, physical=True): name for folder, name in names.items()}


@dataclass(frozen=True)
class Trial:
    kind: str  # of the object that is looked at
    scene: Scene
    seen: Rendering
    query: Query
    execute: Callable[..., Outcome] = lift


def tools(seed: int, gripper: Gripper, scans: dict[Scan, str]) -> Trial:
    scene = benchmark_scene(seed, gripper)
    return Trial(
        describe(seed)[0].__name__,
        scene,
        random_view(scene, np.random.default_rng([seed, 1])),
        Query("grasp"),
    )


def clutter(seed: int, gripper: Gripper, scans: dict[Scan, str]) -> Trial:
    things = five_scans(seed, rng := np.random.default_rng(seed), gripper, scans)
    scene = build_scene(list(things.values()), rng, gripper)
    return Trial(next(iter(things)), scene, random_view(scene, rng), Query("pick_up"))


def five_scans(
    seed: int, rng: np.random.Generator, gripper: Gripper, scans: dict[Scan, str]
) -> dict[str, Maker]:
    """By name. Each kind is the first in turn, lying so that it fits the gripper."""
    kinds = list(scans)
    first = kinds.pop(seed % len(kinds))
    while not (pieces := fitting(first, rng, gripper)):
        first = kinds.pop(rng.integers(len(kinds))) if rng.random() < 0.2 else first
    others = (kinds[index] for index in rng.permutation(len(kinds))[:4])
    return {scans[first]: lambda _: pieces} | {scans[one]: one for one in others}


def fitting(scan: Scan, rng: np.random.Generator, gripper: Gripper) -> list[Piece]:
    """Its pieces, if it has a handle or a rim, or its footprint is a centimetre narrower than the opening."""
    pieces = scan(rng)
    breadth = min(cv2.minAreaRect((1000 * pieces[0].surface[:, :2]).astype(np.float32))[1]) / 1000
    fits = scan.parts or pieces[0].part == Part.VESSEL or breadth < gripper.settings.gripper_opening - 0.01
    return pieces if fits else []


def named(seed: int, gripper: Gripper, scans: dict[Scan, str]) -> Trial:
    trial = clutter(seed, gripper, scans)
    return replace(trial, query=Query("pick_up", object=trial.kind))


def cabinets(seed: int, gripper: Gripper, scans: dict[Scan, str]) -> Trial:
    """The camera is 0.45 to 0.9 m from one of the pulls."""
    rng = np.random.default_rng(seed)
    scene = cabinet_scene(rng, gripper)
    mujoco.mj_forward(scene.model, scene.data)
    target = rng.choice(scene.data.geom_xpos[scene.parts == Part.PULL]) + rng.uniform(-0.08, 0.08, 3)
    pose = look_at(target, 180 + rng.uniform(-35, 35), rng.uniform(0, 40), rng.uniform(0.45, 0.9))
    with mujoco.Renderer(scene.model, 480, 640) as renderer:
        return Trial("cabinet", scene, render(scene, renderer, pose, field_of_view=46), Query("open"), pull)


TRIALS = {trial.__name__: trial for trial in (tools, clutter, named, cabinets)}


def run(pipeline: Pipeline, trial: Trial, seed: int) -> tuple[Outcome, str]:
    """The best grasp's outcome, and if it failed, how. The pipeline is not told the camera's pose."""
    rng, seen = np.random.default_rng([seed, 2]), trial.seen
    answer = pipeline.answer(
        Frame(noisy_colour(seen, rng), noisy_depth(seen, rng), seen.intrinsics), trial.query
    )
    if not answer.candidates:
        return Outcome(), "object not found" if answer.object_missing else "no region"
    if reason := answer.candidates[0].reason:
        return Outcome(), reason.name
    outcome = trial.execute(trial.scene, answer.candidates[0].transformed(seen.pose))
    if trial.query.object and outcome.body != trial.scene.objects[0]:
        return Outcome(planned=True, hit=outcome.hit), "another object"
    return outcome, "" if outcome.moved else "dropped"


def main(
    data: Path,
    trials: Annotated[list[str] | None, typer.Argument()] = None,
    gripper: Annotated[list[str] | None, typer.Option()] = None,
    count: int = 105,
    model: str = "starter",
    tuning: bool = False,
) -> None:
    pipeline = Pipeline.load(model)
    scans = named_scans(data, tuning)
    print(
        "| Trial | Gripper | Offered | Lifted or opened | By a handle | Tilted < 30 deg | Touched another | Failures |\n"
        + "|---" * 8
        + "|"
    )
    for name in trials or TRIALS:
        for hand in (Gripper(one, data / "mujoco_menagerie") for one in gripper or _GRIPPERS):
            pipeline.settings, outcomes, failures = hand.settings, [], Counter[str]()
            for seed in track((TUNING_SEEDS if tuning else TEST_SEEDS)[:count], f"{name}, {hand.name}"):
                trial = TRIALS[name](seed, hand, scans)
                outcome, failure = run(pipeline, trial, seed)
                outcomes.append(outcome)
                failures.update([failure] if failure else [])
            shares = [
                share(sum(getattr(one, column) for one in outcomes), count)
                for column in ("planned", "moved", "by_handle", "level", "hit")
            ]
            print(
                f"| {name} | {hand.name} |",
                " | ".join(shares),
                "|",
                ", ".join(f"{k}: {n}" for k, n in failures.most_common()),
                "|",
                flush=True,
            )
    print("\nBrackets hold 95% Wilson intervals.")


def share(count: int, total: int) -> str:
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return f"{count / total:.0%} ({100 * low:.0f}-{100 * high:.0f})"


if __name__ == "__main__":
    typer.run(main)
