"""Ask for a steady grasp on a named object, and print what an arm needs to pick it up.

ros2 launch hag_ros grounding.launch.py gripper:=franka_hand target_frame:=base_link image:=... depth:=...
python examples/pick.py "red mug"
"""

import sys

import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient

from hag_ros.action import FindGrasps
from hag_ros.messages.moveit import MoveItSettings, to_moveit


def main(name: str) -> None:
    rclpy.init()
    node = rclpy.create_node("pick")
    client = ActionClient(node, FindGrasps, "/hag/find_grasps")
    if not client.wait_for_server(timeout_sec=30):
        sys.exit("The grounding node is not running.")

    sent = client.send_goal_async(FindGrasps.Goal(action="pick_up", object=name, timeout=60.0))
    rclpy.spin_until_future_complete(node, sent)
    done = sent.result().get_result_async()
    rclpy.spin_until_future_complete(node, done)
    found = done.result().result.result
    if done.result().status != GoalStatus.STATUS_SUCCEEDED:
        sys.exit(f"No grasp: {found.message}")

    # Hand these to your pick pipeline in order, until the arm can reach one.
    grasps = to_moveit(found, MoveItSettings(gripper="franka_hand"))
    best = grasps[0]
    print(f"{len(grasps)} grasps in {found.header.frame_id}. The best:")
    print("  flange at", best.grasp_pose.pose)
    print("  fingers at", list(best.pre_grasp_posture.points[0].positions))
    print("  approach along", best.pre_grasp_approach.direction.vector)
    print("  then move along", best.post_grasp_retreat.direction.vector)


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]))
