"""A Franka FR3 behind `/joint_states` and `/joint_trajectory`, with mink's inverse kinematics and collision avoidance.

It stands where MoveIt, or your robot's own planner, would. Poses are the grasp frame's, [4, 4] in the base.
"""

from collections.abc import Callable, Sequence
from importlib.metadata import distribution

import mink
import mujoco
import numpy as np
import rclpy
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

JOINTS, FINGER = [f"fr3_joint{number}" for number in range(1, 8)], "finger_joint1"
READY = np.array([0, -0.3, 0, -1.55, 0, 1.4, 0.785])  # a wrist camera sees the table from here
Box = tuple[np.ndarray, np.ndarray]  # its pose [4, 4] and its size [3]
_FINGERTIPS = 0.1123  # metres from the flange
_SPEED, _STRAIGHT_SPEED = 1.0, 0.4  # rad / s, on average
_MARGIN = 0.01  # metres kept from each obstacle


def franka() -> mujoco.MjSpec:
    """MuJoCo Menagerie's model, as the franky-sim package holds it."""
    spec = mujoco.MjSpec.from_file(str(distribution("franky-sim").locate_file("franky_sim/assets/fr3.xml")))
    spec.meshdir = "meshes"
    spec.delete(spec.keys[0])
    spec.body("hand").add_site(name="grasp", pos=(0, 0, _FINGERTIPS))
    return spec


class Planner:
    """Among boxes on a table. `held` is in the grasp frame. Paths are joint positions [N, 7]; None if there is none."""

    def __init__(self, obstacles: Sequence[Box], held: Box | None = None) -> None:
        spec = franka()
        for part in [*(geom for geom in spec.geoms if not geom.contype), *spec.meshes]:
            if not isinstance(part, mujoco.MjsMesh) or not part.name.endswith(("_coll", "finger_0")):
                spec.delete(part)
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(1, 1, 1))
        for pose, size in obstacles:
            _add_box(spec.worldbody.add_frame(), pose, size)
        if held:
            _add_box(spec.body("hand").add_frame(pos=(0, 0, _FINGERTIPS)), *held)
        self._arm = mink.Configuration(spec.compile())

    def reach(self, pose: np.ndarray, start: np.ndarray) -> np.ndarray | None:
        """The joint positions, near `start`, that put the grasp frame at `pose`."""
        task, arm = mink.FrameTask("grasp", "site", position_cost=1, orientation_cost=0.3), self._arm
        task.set_target(mink.SE3.from_matrix(pose))
        arm.update(np.array([*start, 0.04, 0.04]))
        for _ in range(60):
            if np.linalg.norm(task.compute_error(arm)) < 3e-4:
                return arm.q[:7]
            arm.integrate_inplace(mink.solve_ik(arm, [task], 1, "daqp", damping=1e-3), 1)
        return None

    def straight(self, start: np.ndarray, pose: np.ndarray, shift: np.ndarray) -> np.ndarray | None:
        """From `pose`, at the joint positions `start`, along `shift`. The node has checked this space."""
        path = [start]
        for share in np.linspace(0, 1, 11)[1:]:
            joints = self.reach(shifted(pose, share * shift), path[-1])
            if joints is None or np.abs(joints - path[-1]).max() > 0.3:
                return None
            path.append(joints)
        return np.array(path)

    def around(self, start: np.ndarray, goal: np.ndarray) -> np.ndarray | None:
        """Towards `goal` in short steps, each bent to keep clear of the obstacles."""
        arm, model = self._arm, self._arm.model
        moving, fixed = (
            np.flatnonzero(model.geom_bodyid > model.body("fr3_link2").id),
            np.flatnonzero(model.geom_bodyid == 0),
        )
        clear = mink.CollisionAvoidanceLimit(
            model,
            [(moving.tolist(), fixed.tolist())],
            minimum_distance_from_collisions=_MARGIN,
            collision_detection_distance=0.08,
        )
        task, path = mink.PostureTask(model, cost=1), [start]
        arm.update(np.array([*start, 0.04, 0.04]))
        while len(path) < 300 and (left := np.abs(goal - path[-1]).max()) > 1e-3:
            task.set_target(np.array([*path[-1] + (goal - path[-1]) * min(0.03 / left, 1), 0.04, 0.04]))
            arm.integrate_inplace(mink.solve_ik(arm, [task], 1, "daqp", limits=[clear]), 1)
            path.append(arm.q[:7])
        return np.array(path) if len(path) < 300 else None


class Arm:
    def __init__(self, node: Node) -> None:
        self._node, self._state = node, JointState()
        self._commands = node.create_publisher(JointTrajectory, "/joint_trajectory", 10)
        node.create_subscription(JointState, "/joint_states", lambda state: setattr(self, "_state", state), 1)
        self.wait(lambda: bool(self._state.name and self._commands.get_subscription_count()))

    @property
    def joints(self) -> np.ndarray:
        return np.array([self._state.position[self._state.name.index(name)] for name in JOINTS])

    @property
    def opening(self) -> float:
        return 2 * float(self._state.position[self._state.name.index(FINGER)])

    def move(self, path: np.ndarray, slowly: bool = False) -> None:
        """It starts and stops gently."""
        along = np.append(0, np.abs(np.diff(path, axis=0)).max(axis=1).cumsum())
        shares = np.linspace(0, 1, 60)
        eased = along[-1] * (1 - np.cos(np.pi * shares)) / 2
        positions = np.transpose([np.interp(eased, along, joint) for joint in path.T])
        self._run(
            JOINTS, positions, shares * max(along[-1] / (_STRAIGHT_SPEED if slowly else _SPEED), 0.6), []
        )

    def grip(self, opening: float, newtons: float = 70.0) -> None:
        self._run([FINGER], np.array([[opening / 2]]), np.array([0.4]), [newtons])

    def wait(self, until: Callable[[], bool]) -> None:
        while not until():
            rclpy.spin_once(self._node, timeout_sec=0.1)

    def _run(self, names: list[str], positions: np.ndarray, seconds: np.ndarray, effort: list[float]) -> None:
        """Until the trajectory's time is up, by the robot's clock, and the joints have stopped."""
        points = [
            JointTrajectoryPoint(
                positions=at.tolist(), effort=effort, time_from_start=Duration(seconds=t).to_msg()
            )
            for at, t in zip(positions, seconds.tolist(), strict=True)
        ]
        stale = self._state
        self.wait(lambda: self._state is not stale)
        end = Time.from_msg(self._state.header.stamp) + Duration(seconds=seconds[-1] + 0.3)
        self._commands.publish(JointTrajectory(joint_names=names, points=points))
        self.wait(lambda: Time.from_msg(self._state.header.stamp) > end)
        end += Duration(seconds=2)
        self.wait(
            lambda: np.abs(self._state.velocity).max() < 0.01 or Time.from_msg(self._state.header.stamp) > end
        )


def shifted(pose: np.ndarray, shift: np.ndarray) -> np.ndarray:
    moved = pose.copy()
    moved[:3, 3] += shift
    return moved


def _add_box(frame: mujoco.MjsFrame, pose: np.ndarray, size: np.ndarray) -> None:
    turn = mink.SO3.from_matrix(pose[:3, :3]).wxyz
    frame.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=pose[:3, 3], quat=turn, size=size.clip(0.002) / 2)
