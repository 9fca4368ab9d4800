"""The workcell as a robot's and a camera's drivers would present it, on a simulated clock."""

import mujoco
import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory

from examples.arm import FINGER, JOINTS
from hag_model.geometry.transform import Transform
from hag_ros.messages.candidates import to_pose
from hag_ros.messages.images import camera_info, encode_image
from tools.pick.workcell import Workcell
from tools.simulation.sensor import noisy_colour, noisy_depth

BASE, OPTICAL = "fr3_link0", "camera_color_optical_frame"
PERIOD = 0.2  # seconds between two frames
_STILL = 5e-4  # metres and radians, within which the scene is not drawn again
_CONTROL_STEPS = 5  # of physics, between two set points


class Driver(Node):
    def __init__(self, cell: Workcell, renderer: mujoco.Renderer, namespace: str) -> None:
        super().__init__("simulator", namespace=namespace)
        self._cell, self._renderer = cell, renderer
        self._seen, self._drawn = cell.see(renderer), cell.data.qpos.copy()
        self._set_points: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # times and positions, by actuator
        kinds = {"/clock": Clock, "/joint_states": JointState, "camera_pose": PoseStamped}
        kinds |= {"camera_info": CameraInfo, "robot_mask": Image, "depth": Image, "image": Image}
        self._topics = {topic: self.create_publisher(kind, topic, 2) for topic, kind in kinds.items()}
        self.create_subscription(JointTrajectory, "/joint_trajectory", self._on_trajectory, 10)

    def advance(self) -> None:
        """By one period, and publish what the sensors then read."""
        cell = self._cell
        for _ in range(round(PERIOD / cell.model.opt.timestep / _CONTROL_STEPS)):
            for actuator, (times, positions) in self._set_points.items():
                cell.data.ctrl[actuator] = np.interp(cell.data.time, times, positions)
            cell.step(_CONTROL_STEPS)
        if np.abs(cell.data.qpos - self._drawn).max() > _STILL:
            self._seen, self._drawn = cell.see(self._renderer), cell.data.qpos.copy()
        seen, stamp = self._seen, Time(seconds=cell.data.time).to_msg()
        header, names = Header(stamp=stamp, frame_id=OPTICAL), [*JOINTS, FINGER]
        info = camera_info(seen.intrinsics)
        info.header = header
        joints = [cell.joint(name) for name in names]
        robot = cell.is_arm(seen.bodies)
        messages = (
            Clock(clock=stamp),
            JointState(
                header=header,
                name=names,
                position=[one.qpos[0] for one in joints],
                velocity=[one.qvel[0] for one in joints],
            ),
            PoseStamped(header=Header(stamp=stamp, frame_id=BASE), pose=to_pose(Transform(seen.pose))),
            info,
            encode_image(robot * np.uint8(255), header),  # as a self filter draws it from the joints
            encode_image(noisy_depth(seen, cell.rng), header),
            encode_image(noisy_colour(seen, cell.rng), header),
        )
        for publisher, message in zip(self._topics.values(), messages, strict=True):
            publisher.publish(message)

    def _on_trajectory(self, trajectory: JointTrajectory) -> None:
        data, points = self._cell.data, trajectory.points
        seconds = [0, *(Duration.from_msg(point.time_from_start).nanoseconds / 1e9 for point in points)]
        for column, name in enumerate(trajectory.joint_names):
            actuator = [*JOINTS, FINGER].index(name)
            positions = [data.ctrl[actuator], *(point.positions[column] for point in points)]
            self._set_points[actuator] = data.time + np.array(seconds), np.array(positions)
            if name == FINGER and points[-1].effort:  # one drive moves both fingers
                self._cell.model.actuator_forcerange[actuator] = np.array([-2, 2]) * points[-1].effort[column]
