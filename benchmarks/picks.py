"""Named picks by the simulated arm, through ROS, on tables of five scans: python -m benchmarks.picks DATA

DATA holds a clone of YCB_Dataset. Settings are chosen with --tuning, whose scenes and scans are not the ones reported.
"""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated

import numpy as np
import rclpy
import typer

from benchmarks.grasps import five_scans, named_scans, share
from hag_ros.plumbing.local import make_room_for_images, stay_on_this_host
from tools.pick.episode import run_episode
from tools.pick.workcell import Mount, Workcell
from tools.simulation import TEST_SEEDS, TUNING_SEEDS
from tools.simulation.gripper import Gripper

CONDITIONS = {"wrist": (Mount.WRIST, False), "fixed": (Mount.FIXED, False), "moved": (Mount.FIXED, True)}


def main(
    data: Path,
    conditions: Annotated[list[str] | None, typer.Argument()] = None,
    count: int = 50,
    first: int = 0,
    tuning: bool = False,
) -> None:
    stay_on_this_host()
    make_room_for_images()
    rclpy.init()
    scans, rows = named_scans(data, tuning), []
    for condition in conditions or CONDITIONS:
        (mount, nudged), outcomes = CONDITIONS[condition], Counter[str]()
        for seed in (TUNING_SEEDS if tuning else TEST_SEEDS)[first : first + count]:
            things = five_scans(seed, rng := np.random.default_rng(seed), Gripper("franka_hand"), scans)
            cell, name = Workcell(things, mount, rng), next(iter(things))
            with TemporaryFile("w+") as log:
                status, _ = run_episode(cell, name, name * nudged, log=log)
                log.seek(0)
                said = [line.strip() for line in log if not line.startswith("[")]
            moved = cell.verdict().moved
            outcome = (
                "moved" if moved == [name] and not status else "another" if set(moved) - {name} else "none"
            )
            outcomes[outcome] += 1
            print(f"{condition} {seed}, {name}: {outcome}. {' '.join(said)}", flush=True)
        rows.append(f"| {condition} | {share(outcomes['moved'], count)} | {outcomes['another']} |")
    print("| Camera | The named object was moved | Another was |", "|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    typer.run(main)
