"""Executing one grasp: approach, close, then lift and hold, put down, or pull."""

from collections.abc import Callable
from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from hag_model.grasping import Candidate
from tools.simulation.gripper import CLOSING_SPEED
from tools.simulation.objects import Part
from tools.simulation.scene import Scene

_LIFT = 0.4  # metres: more than the longest tool, so one that swings down still has to be carried
_PULL, _OPENED = 0.13, 0.1  # metres that the wrist moves, and that the pull must
_APPROACH_SECONDS, _MOVE_SECONDS, _HOLD_SECONDS = 0.5, 1.5, 1.0
_CARRY, _STAYED = np.array([0, 0, 0.25]), 0.02  # metres
_LEVEL = np.radians(30)
_HANDLE_REACH = 0.004  # metres from a handle's surface within which a contact is on it


@dataclass(frozen=True)
class Outcome:
    planned: bool = False  # a grasp was offered
    moved: bool = (
        False  # after the hold, an object touches the gripper and nothing else; or a pull has come out
    )
    by_handle: bool = False  # and most of the contacts are on its handle
    level: bool = False  # lifted, and tilted by less than 30 degrees
    hit: bool = (
        False  # at any time, the gripper touched the table or an object other than the one it closed on
    )
    body: int = 0  # the one that it closed on


def lift(scene: Scene, grasp: Candidate, for_good: bool = False) -> Outcome:
    """`grasp` is in the world's frame. The scene is left as it was, unless it is `for_good`."""
    run = _Run(scene, grasp)
    goal = run.position + _LIFT * np.array(grasp.direction)
    run.move(goal, _MOVE_SECONDS)
    run.move(goal, _HOLD_SECONDS)
    touching = run.touching({run.held})
    lifted = bool(touching) and touching <= run.gripper
    upright = run.data.xmat[run.held, 6:] @ scene.data.xmat[run.held, 6:] > np.cos(_LEVEL)
    if for_good:
        _carry_over(run, scene, lifted)
    return Outcome(
        True,
        lifted,
        lifted and run.holds_handle(),
        lifted and bool(upright),
        bool(run.touched - {run.held}),
        run.held,
    )


def put_down(scene: Scene, grasp: Candidate, shift: np.ndarray) -> bool | None:
    """Whether a thing that is carried by `shift` and let go stays there, touching no other. None if it was not lifted."""
    run = _Run(scene, grasp)
    for goal in (run.position + _CARRY, run.position + _CARRY + shift):
        run.move(goal, _MOVE_SECONDS / 2)
    if not (touching := run.touching({run.held})) or not touching <= run.gripper:
        return None
    run.move(run.position + shift, _MOVE_SECONDS / 2)
    assert scene.gripper
    scene.gripper.release(run.data)
    run.move(run.position + shift, 0.4)
    run.move(run.position + shift - 0.1 * run.rotation[:, 2], _MOVE_SECONDS / 2)
    run.move(run.data.mocap_pos[0].copy(), _HOLD_SECONDS)
    off = np.linalg.norm(run.data.xipos[run.held] - scene.data.xipos[run.held] - shift)
    return bool(off < _STAYED and run.touching({run.held}) == {0})


def _carry_over(run: "_Run", scene: Scene, lifted: bool) -> None:
    """The objects as the grasp has left them, with one that was lifted set down far away."""
    for body in scene.objects:
        joint = scene.model.body_jntadr[body]
        if lifted and body == run.held:
            scene.data.joint(joint).qpos[:2] = (10 + body, 10)
        else:
            scene.data.joint(joint).qpos = run.data.joint(joint).qpos
    mujoco.mj_step(scene.model, scene.data, nstep=300)


def pull(scene: Scene, grasp: Candidate) -> Outcome:
    """The wrist sets off along the grasp's direction. As a compliant arm would, it then yields to a door's arc."""
    run = _Run(scene, grasp)
    start, direction = run.data.xmat[run.held].reshape(3, 3).copy(), np.array(grasp.direction)
    grip = start.T @ (run.position - run.data.xpos[run.held])
    hinged = run.model.jnt_type[run.model.body_jntadr[run.held]] == mujoco.mjtJoint.mjJNT_HINGE
    for _ in range(13):
        turn = run.data.xmat[run.held].reshape(3, 3) @ start.T if hinged else np.eye(3)
        run.data.mocap_quat[0] = Rotation.from_matrix(turn @ run.rotation).as_quat(scalar_first=True)
        run.move(run.data.mocap_pos[0] + _PULL / 13 * (turn @ direction), _MOVE_SECONDS / 13)
    now = run.data.xpos[run.held] + run.data.xmat[run.held].reshape(3, 3) @ grip
    opened = bool(np.linalg.norm(now - run.position) >= _OPENED)
    return Outcome(True, opened, opened, False, bool(run.touched - {run.held}), run.held)


class _Run:
    """A copy of the scene's state in which the gripper has closed, and a record of what it has touched."""

    def __init__(self, scene: Scene, grasp: Candidate) -> None:
        assert grasp.orientation is not None and grasp.width is not None and scene.gripper
        hand = scene.gripper
        self.scene, self.model, self.data = scene, scene.model, mujoco.MjData(scene.model)
        self.position, self.rotation = np.array(grasp.position), grasp.pose.rotation
        self.gripper = set(np.flatnonzero(self.model.body_rootid == self.model.body("hand").id).tolist())
        self.touched: set[int] = set()
        self.data.qpos[:] = scene.data.qpos
        hand.open(self.model, self.data, grasp.width)
        self.data.mocap_pos[0] = self.position - hand.settings.approach_distance * self.rotation[:, 2]
        self.data.mocap_quat[0] = np.roll(grasp.orientation, 1)
        self.data.joint("hand").qpos = [*self.data.mocap_pos[0], *self.data.mocap_quat[0]]
        self.move(self.position, _APPROACH_SECONDS)
        self.move(
            self.position,
            grasp.width / 2 / CLOSING_SPEED + 0.3,
            lambda progress: hand.close(self.data, progress),
        )
        bodies = self.model.geom_bodyid[self.data.contact.geom]
        pressed = bodies[np.isin(bodies, list(self.gripper)).any(axis=1)].ravel().tolist()
        self.held = max(scene.objects, key=pressed.count)

    def move(
        self, goal: np.ndarray, seconds: float, each_step: Callable[[float], None] = lambda progress: None
    ) -> None:
        """Ease the wrist to `goal` in a straight line."""
        start = self.data.mocap_pos[0].copy()
        for progress in (1 - np.cos(np.linspace(0, np.pi, round(seconds / self.model.opt.timestep)))) / 2:
            self.data.mocap_pos[0] = start + progress * (goal - start)
            each_step(progress)
            mujoco.mj_step(self.model, self.data)
            self.touched |= self.touching(self.gripper)

    def touching(self, bodies: set[int]) -> set[int]:
        """The other bodies in contact with these; the table is body 0."""
        pairs = self.model.geom_bodyid[self.data.contact.geom]
        return set(pairs[np.isin(pairs, list(bodies)).any(axis=1)].ravel().tolist()) - bodies

    def holds_handle(self) -> bool:
        on_held = (self.model.geom_bodyid[self.data.contact.geom] == self.held).any(axis=1)
        surface = [np.empty((0, 3))]
        for geom in np.flatnonzero((self.model.geom_bodyid == self.held) & (self.scene.parts == Part.GRASP)):
            mesh = self.model.mesh(self.model.geom_dataid[geom])
            faces = self.model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
            corners = self.model.mesh_vert[mesh.vertadr[0] :][faces]
            points = np.einsum(
                "sk,fkd->fsd", np.random.default_rng(0).dirichlet([1] * 3, 12), corners
            ).reshape(-1, 3)
            surface.append(points @ self.data.geom_xmat[geom].reshape(3, 3).T + self.data.geom_xpos[geom])
        gaps = np.linalg.norm(self.data.contact.pos[on_held][:, None] - np.vstack(surface), axis=2).min(
            axis=1, initial=1
        )
        return bool(np.mean(gaps < _HANDLE_REACH) > 0.5)
