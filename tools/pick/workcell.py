"""A Franka FR3 at a table of objects, with a camera on its wrist or on a stand. It alone knows the truth."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import mujoco
import numpy as np

from examples.arm import FINGER, JOINTS, READY, franka
from hag_model.geometry.transform import rigid
from tools.objects.packages import cuboid
from tools.simulation.camera import Rendering, look_at, render
from tools.simulation.gripper import PAD_FRICTION
from tools.simulation.layout import arrange
from tools.simulation.materials import Material
from tools.simulation.objects import Maker, vertices_of
from tools.simulation.scene import World

_MIDDLE = np.array([0.5, 0, 0])  # of the objects
_TABLE = (0.5, 0.55)  # metres that they may cover, all in reach and in view
_BIN, _BIN_SIDE = np.array([0.05, 0.55, 0]), 0.4
_ON_WRIST = rigid([[0, 1, 0], [-1, 0, 0], [0, 0, 1]], (0.06, 0, 0.04))  # the optical frame, in the hand's
_FIELD_OF_VIEW = 55  # degrees, from top to bottom
_LIFTED, _MOVED = 0.05, 0.08  # metres
_ARM = "arm/"  # before each of its names
_HULLS, _MESHES = 1, 2  # the arm's groups of geoms: quick to draw, and good to look at


class Mount(StrEnum):
    WRIST = "wrist"
    FIXED = "fixed"


@dataclass(frozen=True)
class Verdict:
    moved: list[str]  # the objects that were lifted, carried and let go
    arm_moved: bool


class Workcell:
    def __init__(self, things: Mapping[str, Maker], mount: Mount, rng: np.random.Generator) -> None:
        world, self._mount, self.rng = World(rng), mount, rng
        made = [make(rng) for make in things.values()]
        order = rng.permutation(len(made))
        while True:
            placed = arrange([made[index] for index in order], rng, gaps=(0.02, 0.07))
            corners = np.vstack([vertices_of(pieces) for pieces in placed])
            if (np.ptp(corners[:, :2], axis=0) < _TABLE).all():
                break
        shift = _MIDDLE - (corners.min(axis=0) + corners.max(axis=0)) / 2 * (1, 1, 0)
        for pieces in placed:
            world.add([piece.moved(np.eye(3), shift) for piece in pieces]).add_freejoint()
        _add_bin(world)
        world.spec.attach(_simulated_franka(world.spec), prefix=_ARM, frame=world.spec.worldbody.add_frame())
        self.scene = world.compile(gripper=None)
        self.model, self.data = self.scene.model, self.scene.data
        self.bodies = {
            list(things)[index]: body for index, body in zip(order, self.scene.objects, strict=False)
        }
        for name, position in zip([*JOINTS, FINGER, "finger_joint2"], [*READY, 0.04, 0.04], strict=True):
            self.joint(name).qpos = position
        self.data.qvel[:], self.data.ctrl[:] = 0, [*READY, 0.04]
        mujoco.mj_forward(self.model, self.data)
        self._stand = look_at(_MIDDLE, rng.uniform(150, 210), rng.uniform(45, 60), 0.85)
        self._start, self._highest, self._arm_moved = (
            self.data.xipos.copy(),
            self.data.xipos[:, 2].copy(),
            False,
        )

    def joint(self, name: str) -> Any:
        return self.data.joint(_ARM + name)

    def is_arm(self, bodies: np.ndarray) -> np.ndarray:
        return self.model.body_rootid[bodies] == self.model.body(_ARM + "base").id

    def step(self, steps: int) -> None:
        mujoco.mj_step(self.model, self.data, steps)
        self._highest = np.maximum(self._highest, self.data.xipos[:, 2])
        self._arm_moved |= bool(np.abs(self.data.ctrl[:7] - READY).max() > 0.01)

    def see(self, renderer: mujoco.Renderer) -> Rendering:
        hand, option = self.data.body(_ARM + "hand"), mujoco.MjvOption()
        option.geomgroup[_MESHES] = False
        on_wrist = rigid(hand.xmat.reshape(3, 3), hand.xpos) @ _ON_WRIST
        pose = on_wrist if self._mount is Mount.WRIST else self._stand
        return render(self.scene, renderer, pose, _FIELD_OF_VIEW, option)

    def watch(self, renderer: mujoco.Renderer) -> np.ndarray:
        """RGB, as someone across the table sees it."""
        option = mujoco.MjvOption()
        option.geomgroup[_HULLS] = False
        return render(
            self.scene, renderer, look_at(np.array([0.35, 0.05, 0.33]), 140, 30, 1.5), 42, option
        ).rgb

    def reach_to(self, name: str) -> float:
        """Metres from the hand."""
        return float(np.linalg.norm(self.data.body(_ARM + "hand").xpos - self.data.xipos[self.bodies[name]]))

    def nudge(self, name: str, metres: float) -> None:
        """Sets it down that far away, on the side that has most room."""
        body = self.bodies[name]
        others = self.data.xipos[[one for one in self.bodies.values() if one != body], :2]
        shifts = metres * np.exp(2j * np.pi * np.arange(16) / 16).view(float).reshape(-1, 2)
        room = np.linalg.norm((self.data.xipos[body, :2] + shifts)[:, None] - others, axis=2).min(axis=1)
        self.data.joint(self.model.body_jntadr[body]).qpos[:2] += shifts[room.argmax()]
        self._start[body, :2] += shifts[room.argmax()]

    def verdict(self) -> Verdict:
        pairs = self.model.geom_bodyid[self.data.contact.geom]
        held = pairs[self.is_arm(pairs).any(axis=1)]
        lifted = self._highest - self._start[:, 2] > _LIFTED
        carried = np.linalg.norm((self.data.xipos - self._start)[:, :2], axis=1) > _MOVED
        moved = [
            name for name, body in self.bodies.items() if lifted[body] and carried[body] and body not in held
        ]
        return Verdict(moved, self._arm_moved)


def _simulated_franka(world: mujoco.MjSpec) -> mujoco.MjSpec:
    """Its controller cancels gravity, as the real one does, and its fingers close with a set force."""
    arm = franka()
    arm.option = world.option
    for body in arm.bodies:
        body.gravcomp = 1
    for geom in (one for one in arm.geoms if one.contype):
        geom.group, geom.rgba = _HULLS, np.array([0.92, 0.92, 0.92, 1])
        geom.solref, geom.solimp = np.array([0.005, 1]), np.array([0.95, 0.99, 0.001, 0.5, 2])
        if "finger" in geom.parent.name:
            geom.friction, geom.condim, geom.rgba = np.array(PAD_FRICTION), 4, np.array([0.25, 0.25, 0.25, 1])
    fingers = arm.actuator("hand")
    fingers.set_to_position(kp=40_000)
    fingers.ctrlrange = np.array([0, 0.04])
    for name in (FINGER, "finger_joint2"):
        arm.joint(name).damping, arm.joint(name).armature = np.array([600, 0, 0]), 5  # a geared drive
    return arm


def _add_bin(world: World) -> None:
    grey, half = Material(np.full((2, 2, 3), 0.35), 0.1), _BIN_SIDE / 2
    walls = [((_BIN_SIDE, 0.01), (0.0, side * half)) for side in (-1, 1)]
    walls += [((0.01, _BIN_SIDE), (side * half, 0.0)) for side in (-1, 1)]
    world.add([cuboid(np.array([*size, 0.08]), grey, _BIN + np.array([*at, 0]), 1) for size, at in walls])
