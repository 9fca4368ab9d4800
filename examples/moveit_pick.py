"""Pick up a named object with MoveIt 2 and a Franka: python -m examples.moveit_pick "red mug"

Start `move_group`, and the launch file with gripper:=franka_hand target_frame:=panda_link0 moveit:=true.
"""

import sys
from copy import deepcopy
from typing import Any

import numpy as np
import rclpy
from control_msgs.action import GripperCommand
from geometry_msgs.msg import Pose
from moveit_msgs import action, msg, srv
from rclpy.action import ActionClient
from shape_msgs.msg import SolidPrimitive

from hag_ros.messages.candidates import xyz

GROUP, LINK, GRIPPER = "panda_arm", "panda_link8", "/panda_hand_controller/gripper_cmd"
TOUCH_LINKS = ["panda_hand", "panda_leftfinger", "panda_rightfinger"]


class Robot:
    def __init__(self) -> None:
        self.node = rclpy.create_node("moveit_pick")

    def call(self, name: str, kind: Any, **fields: Any) -> Any:
        client = self.node.create_client(kind, name)
        if not client.wait_for_service(30):
            sys.exit(f"Nothing serves {name}.")
        return self.wait(client.call_async(kind.Request(**fields)))

    def act(self, name: str, kind: Any, **fields: Any) -> Any:
        client = ActionClient(self.node, kind, name)
        if not client.wait_for_server(30):
            sys.exit(f"Nothing serves {name}.")
        result = self.wait(self.wait(client.send_goal_async(kind.Goal(**fields))).get_result_async()).result
        client.destroy()
        return result

    def wait(self, future: Any) -> Any:
        rclpy.spin_until_future_complete(self.node, future)
        return future.result()

    def move_to(self, header: Any, pose: Pose) -> bool:
        """By any path that is clear of the planning scene."""
        near = msg.PositionConstraint(header=header, link_name=LINK, weight=1.0)
        near.constraint_region.primitives = [SolidPrimitive(type=SolidPrimitive.SPHERE, dimensions=[0.001])]
        near.constraint_region.primitive_poses = [pose]
        tolerances = {f"absolute_{axis}_axis_tolerance": 0.01 for axis in "xyz"}
        facing = msg.OrientationConstraint(
            header=header, link_name=LINK, orientation=pose.orientation, weight=1.0, **tolerances
        )
        goal = msg.Constraints(position_constraints=[near], orientation_constraints=[facing])
        request = msg.MotionPlanRequest(group_name=GROUP, goal_constraints=[goal], allowed_planning_time=3.0)
        request.max_velocity_scaling_factor = request.max_acceleration_scaling_factor = 0.2
        request.start_state.is_diff = True
        return succeeded(self.act("/move_action", action.MoveGroup, request=request))

    def move_straight_to(self, header: Any, pose: Pose) -> None:
        path = self.call(
            "/compute_cartesian_path",
            srv.GetCartesianPath,
            header=header,
            start_state=msg.RobotState(is_diff=True),
            group_name=GROUP,
            link_name=LINK,
            waypoints=[pose],
            max_step=0.005,
            avoid_collisions=True,
            max_velocity_scaling_factor=0.1,
            max_acceleration_scaling_factor=0.1,
        )
        if path.fraction < 1 or not succeeded(
            self.act("/execute_trajectory", action.ExecuteTrajectory, trajectory=path.solution)
        ):
            sys.exit("The arm cannot go straight there.")

    def grip(self, posture: Any) -> None:
        goal = GripperCommand.Goal().command
        goal.position, goal.max_effort = posture.points[0].positions[0], posture.points[0].effort[0]
        self.act(GRIPPER, GripperCommand, command=goal)

    def change_scene(self, attached: Any = (), **fields: Any) -> None:
        state = msg.RobotState(is_diff=True, attached_collision_objects=list(attached))
        self.call(
            "/apply_planning_scene",
            srv.ApplyPlanningScene,
            scene=msg.PlanningScene(is_diff=True, robot_state=state, **fields),
        )


def succeeded(result: Any) -> bool:
    return bool(result.error_code.val == msg.MoveItErrorCodes.SUCCESS)


def along(pose: Pose, move: Any, sign: int) -> Pose:
    moved = deepcopy(pose)
    shift = sign * move.desired_distance * np.array(xyz(move.direction.vector))
    moved.position.x, moved.position.y, moved.position.z = (xyz(pose.position) + shift).tolist()
    return moved


def main(name: str) -> None:
    rclpy.init()
    robot = Robot()
    found = robot.call("/hag/plan_grasps", srv.GraspPlanning, target=msg.CollisionObject(id=name))
    for grasp in found.grasps:
        header, pose = grasp.grasp_pose.header, grasp.grasp_pose.pose
        if robot.move_to(header, along(pose, grasp.pre_grasp_approach, -1)):
            break
    else:
        sys.exit(found.error_code.message or "The arm cannot reach any of the grasps.")

    (target,), parts = grasp.allowed_touch_objects, msg.PlanningSceneComponents
    wanted = parts(components=parts.ALLOWED_COLLISION_MATRIX)
    usual = robot.call(
        "/get_planning_scene", srv.GetPlanningScene, components=wanted
    ).scene.allowed_collision_matrix
    touching = deepcopy(usual)  # the fingers and the support may touch the target
    touching.default_entry_names.append(target)
    touching.default_entry_values.append(True)
    robot.change_scene(allowed_collision_matrix=touching)
    try:
        robot.grip(grasp.pre_grasp_posture)
        robot.move_straight_to(header, pose)
        robot.grip(grasp.grasp_posture)
        held = msg.CollisionObject(id=target, operation=msg.CollisionObject.ADD)
        robot.change_scene(
            [msg.AttachedCollisionObject(link_name=LINK, object=held, touch_links=TOUCH_LINKS)]
        )
        robot.move_straight_to(header, along(pose, grasp.post_grasp_retreat, 1))
    finally:
        robot.change_scene(allowed_collision_matrix=usual)
    print(f"Holding {target}.")


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]))
