"""Grippers as floating bodies, which hold by contact and friction alone.

Each is added out of sight: the body `hand`, whose frame is the grasp's, follows the mocap body `wrist`.
"""

from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np

from hag_model.grasping import GraspSettings, gripper_boxes

GRIP_FORCE = 70.0  # newtons on each finger
CLOSING_SPEED = 0.05  # m / s for each finger
PAD_FRICTION = (1.0, 0.005, 0.0001)  # sliding; torsional and rolling, in metres
_PARKED = (0, 0, 3)
_STIFF = {"solref": (0.005, 1), "solimp": (0.99, 0.999, 0.001, 0.5, 2)}
_ROBOTIQ_WIDTHS, _ROBOTIQ_COMMANDS = (0, 0.0436, 0.0852), (255, 128, 0)


@dataclass(frozen=True)
class Gripper:
    """`default` is the planner's own boxes. The others are the makers' models, from a clone of MuJoCo Menagerie."""

    name: str = "default"
    menagerie: Path = Path()

    @property
    def settings(self) -> GraspSettings:
        return GraspSettings.model_validate({"gripper": self.name})

    def add_to(self, spec: mujoco.MjSpec) -> None:
        spec.worldbody.add_body(name="wrist", mocap=True, pos=_PARKED)
        hand = spec.worldbody.add_body(
            name="hand", pos=_PARKED, mass=0.1, inertia=[1e-3] * 3, explicitinertial=True
        )
        hand.add_freejoint(name="hand").armature = 0.5  # an arm's inertia
        {"default": self._add_boxes, "franka_hand": self._add_franka, "robotiq_2f85": self._add_robotiq}[
            self.name
        ](spec, hand)
        for body in [hand, *hand.find_all(mujoco.mjtObj.mjOBJ_BODY)]:
            body.gravcomp = 1
            for geom in body.geoms:
                geom.group = 3  # the group is not drawn
        weld = spec.add_equality(
            type=mujoco.mjtEq.mjEQ_WELD,
            objtype=mujoco.mjtObj.mjOBJ_BODY,
            name1="wrist",
            name2="hand",
            **_STIFF,
        )
        weld.data[:10] = [0] * 6 + [1, 0, 0, 0]  # no offset and no turn between them

    def open(self, model: mujoco.MjModel, data: mujoco.MjData, width: float) -> None:
        """Where the gripper is parked. The Robotiq's linkage has to be driven there."""
        if self.name == "robotiq_2f85":
            data.ctrl[:] = np.interp(width, _ROBOTIQ_WIDTHS, _ROBOTIQ_COMMANDS)
            mujoco.mj_step(model, data, nstep=300)
        else:
            data.qpos[model.jnt_qposadr[model.actuator_trnid[:, 0]]] = width / 2

    def close(self, data: mujoco.MjData, progress: float) -> None:
        """Call at each step, as `progress` goes from 0 to 1."""
        data.ctrl[:] = np.maximum(data.ctrl, 255 * progress) if self.name == "robotiq_2f85" else -GRIP_FORCE

    def release(self, data: mujoco.MjData) -> None:
        data.ctrl[:] = 0 if self.name == "robotiq_2f85" else GRIP_FORCE

    def _add_boxes(self, spec: mujoco.MjSpec, hand: mujoco.MjsBody) -> None:
        *fingers, palm = gripper_boxes(0.0)
        bodies = [hand.add_body(name=name) for name in ("left", "right")]
        for body, box, mass in zip([*bodies, hand], [*fingers, palm], (0.1, 0.1, 0.7), strict=True):
            half = [side / 2 for side in box.size]
            body.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX,
                pos=box.centre,
                size=half,
                mass=mass,
                friction=PAD_FRICTION,
                condim=4,
            )
        for body, side in zip(bodies, (-1, 1), strict=True):
            limits = (0, self.settings.gripper_opening / 2)
            _drive(
                spec,
                body.add_joint(
                    name=body.name, type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(0, side, 0), range=limits
                ),
            )
        spec.add_exclude(bodyname1="left", bodyname2="right")
        spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1="left", name2="right", **_STIFF)

    def _add_franka(self, spec: mujoco.MjSpec, hand: mujoco.MjsBody) -> None:
        """Its model's weak position servo gives way to the hand's rated force."""
        model = mujoco.MjSpec.from_file(str(self.menagerie / "franka_emika_panda/hand.xml"))
        model.delete(model.actuators[0])
        for joint in model.joints:
            _drive(model, joint)
        _attach(spec, hand, model, "finger", fingertips=0.1123, turn=(1, 0, 0, 0))

    def _add_robotiq(self, spec: mujoco.MjSpec, hand: mujoco.MjsBody) -> None:
        model = mujoco.MjSpec.from_file(str(self.menagerie / "robotiq_2f85/2f85.xml"))
        _attach(spec, hand, model, "pad", fingertips=0.1735, turn=(1, 0, 0, 1))


def _drive(spec: mujoco.MjSpec, joint: mujoco.MjsJoint) -> None:
    joint.damping, joint.armature = np.array([GRIP_FORCE / CLOSING_SPEED, 0, 0]), 5  # a geared drive
    spec.add_actuator(
        name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT, default=spec.default
    )


def _attach(
    spec: mujoco.MjSpec,
    hand: mujoco.MjsBody,
    model: mujoco.MjSpec,
    pads: str,
    fingertips: float,
    turn: tuple[int, ...],
) -> None:
    """Pads get the same friction on every gripper."""
    for geom in model.geoms:
        geom.solref, geom.solimp = (0.005, 1), (0.95, 0.99, 0.001, 0.5, 2)  # or they sink into light things
        if pads in geom.parent.name:
            geom.friction, geom.condim = PAD_FRICTION, 4
    model.option = spec.option
    spec.attach(model, prefix="gripper/", frame=hand.add_frame(pos=(0, 0, -fingertips), quat=turn))


BOX_GRIPPER = Gripper()
