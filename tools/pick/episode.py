"""One run of the example client against a workcell."""

import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import mujoco
import numpy as np
import rclpy
from PIL import Image

from hag_model.core.storage import atomic_write
from hag_ros.plumbing.local import running
from tools.pick.driver import BASE, PERIOD, Driver
from tools.pick.workcell import Workcell

_NODE = {
    "gripper": "franka_hand",
    "target_frame": BASE,
    "workspace": [0.2, -0.35, -0.02, 0.75, 0.3, 0.5],
    "max_approach_angle": 50.0,
    "use_sim_time": True,
    "frame_timeout": 10.0,
    "answer_timeout": 900.0,  # the first run downloads the networks and compiles them
}
_NUDGE, _NUDGED_WITHIN = 0.05, 0.38  # metres: how far the object moves, and how near the hand is by then
_UNHURRIED = 1.4  # on a slow machine, the simulated clock slows to leave the node some time
_FILMED = 60  # pictures at most


def run_episode(
    cell: Workcell, phrase: str, nudged: str = "", robot_mask: bool = True, log: IO[str] | None = None
) -> tuple[int, list[np.ndarray]]:
    """The client's exit status, and the simulator's state at each frame on which something moved."""
    states = [cell.data.qpos.copy()]
    with ExitStack() as stack:
        driver = Driver(cell, stack.enter_context(mujoco.Renderer(cell.model, 480, 640)), "/hag")
        stack.callback(driver.destroy_node)
        node = stack.enter_context(
            running("grounding_node", "/hag", log, robot_mask="robot_mask" * robot_mask, **_NODE)
        )
        client = stack.enter_context(
            subprocess.Popen(
                [sys.executable, "-m", "examples.pick", phrase],
                cwd=Path(__file__).parents[2],
                stdout=log,
                stderr=log,
            )
        )
        stack.callback(client.terminate)
        while client.poll() is None and node.poll() is None:
            began = time.monotonic()
            if nudged and cell.reach_to(nudged) < _NUDGED_WITHIN:
                cell.nudge(nudged, _NUDGE)
                nudged = ""
            driver.advance()
            if np.abs(cell.data.qpos - states[-1]).max() > 0.003:
                states.append(cell.data.qpos.copy())
            due = began + max(PERIOD, _UNHURRIED * (time.monotonic() - began))
            while (left := due - time.monotonic()) > 0:
                rclpy.spin_once(driver, timeout_sec=left)
        return 1 if client.returncode is None else client.returncode, states


def save_animation(cell: Workcell, states: list[np.ndarray], path: Path) -> None:
    """A GIF. It leaves the workcell in the last of the `states`."""
    pictures = []
    with mujoco.Renderer(cell.model, 360, 480) as renderer:
        for index in np.unique(np.linspace(0, len(states) - 1, _FILMED).astype(int)):
            cell.data.qpos[:] = states[index]
            pictures.append(Image.fromarray(cell.watch(renderer)))
    palette = pictures[0].quantize(255)
    first, *rest = (one.quantize(palette=palette, dither=Image.Dither.NONE) for one in pictures)
    with atomic_write(path) as partial:
        first.save(partial, "gif", save_all=True, append_images=rest, duration=120, loop=0)
