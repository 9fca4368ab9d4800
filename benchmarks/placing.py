"""Putting things down in physics, on the best spot of `place`: python -m benchmarks.placing DATA

DATA and --tuning are as for `benchmarks.grasps`.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import typer

from benchmarks.grasps import clutter, named_scans, share
from hag_model import Frame, Pipeline, Query
from hag_model.core.progress import track
from tools.simulation import TEST_SEEDS, TUNING_SEEDS
from tools.simulation.gripper import Gripper
from tools.simulation.scans import Scan
from tools.simulation.sensor import noisy_colour, noisy_depth
from tools.simulation.trial import put_down

_DROP = 0.003  # metres above the spot at which it is let go


def attempt(pipeline: Pipeline, seed: int, hand: Gripper, scans: dict[Scan, str]) -> str:
    trial, rng = clutter(seed, hand, scans), np.random.default_rng([seed, 2])
    seen = trial.seen
    answer = pipeline.answer(
        Frame(noisy_colour(seen, rng), noisy_depth(seen, rng), seen.intrinsics, seen.pose), "pick_up"
    )
    if not (grasp := next((one for one in answer.candidates if one.has_pose), None)):
        return "no grasp"
    held = next(one for one in answer.scene.objects if one.id == grasp.object_id)
    if not (spots := pipeline.answer(answer.scene, Query("place", object_id=held.id)).candidates):
        return "no spot"
    assert held.center and spots[0].center
    shift = np.subtract(spots[0].center, (*held.center[:2], -_DROP))
    return {None: "not lifted", True: "stayed", False: "moved"}[put_down(trial.scene, grasp, shift)]


def main(data: Path, count: int = 50, tuning: bool = False) -> None:
    pipeline, scans = Pipeline.load(), named_scans(data, tuning)
    print("| Gripper | Stays within 20 mm | Of all tables |\n|---|---|---|")
    for hand in (Gripper(one, data / "mujoco_menagerie") for one in ("franka_hand", "robotiq_2f85")):
        pipeline.settings, seeds = hand.settings, (TUNING_SEEDS if tuning else TEST_SEEDS)[:count]
        ends = Counter(attempt(pipeline, seed, hand, scans) for seed in track(seeds, hand.name))
        stayed = share(ends["stayed"], ends["stayed"] + ends["moved"])
        print(
            f"| {hand.name} | {stayed} | {', '.join(f'{end}: {n}' for end, n in ends.items())} |", flush=True
        )


if __name__ == "__main__":
    typer.run(main)
