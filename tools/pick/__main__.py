"""Pick with a simulated arm: python -m tools.pick"""

import itertools
import re
import sys
from pathlib import Path
from typing import Annotated

import numpy as np
import rclpy
import typer

from hag_ros.plumbing.local import make_room_for_images, stay_on_this_host
from tools.pick.episode import run_episode, save_animation
from tools.pick.workcell import Mount, Workcell
from tools.simulation.objects import ball, box, hammer, mug

THINGS = {make.__name__: make for make in (mug, hammer, ball, box)}


def main(
    phrase: Annotated[
        str, typer.Option("--object", help="In plain words. With none, it clears the table.")
    ] = "",
    camera: Annotated[Mount, typer.Option(help="Where the camera is.")] = Mount.WRIST,
    seed: Annotated[int, typer.Option(min=0, help="Lays out another table.")] = 3,
    robot_mask: Annotated[bool, typer.Option(help="Tell the node which pixels are the robot's.")] = True,
    animation: Annotated[bool, typer.Option(help="Save one in OUT.")] = True,
    out: Path = Path("out"),
) -> None:
    stay_on_this_host()
    make_room_for_images()
    rclpy.init()
    cell = Workcell(THINGS, camera, np.random.default_rng(seed))
    print(f"On the table: {', '.join(THINGS)}.", flush=True)
    status, states = run_episode(cell, phrase, robot_mask=robot_mask)
    verdict = cell.verdict()
    print(f"The simulator saw moved: {', '.join(verdict.moved) or 'nothing'}.", end=" ")
    print("" if verdict.arm_moved else "The arm stayed still.")
    if animation and verdict.arm_moved:
        path = next(p for number in itertools.count(1) if not (p := out / f"pick-{number}.gif").exists())
        save_animation(cell, states, path)
        print(f"Animation: {path}")
    named = re.findall("|".join(THINGS), phrase.casefold())[:1]
    if phrase and verdict.moved and not named:
        print(f"It knows its objects only as {', '.join(THINGS)}, so it cannot confirm that one.")
    sys.exit(status or sorted(verdict.moved) != sorted((named or [""]) if phrase else THINGS))


if __name__ == "__main__":
    typer.run(main)
