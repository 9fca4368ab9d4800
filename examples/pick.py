"""Pick up a named object and put it down elsewhere, or with no name clear the table: python -m examples.pick "red mug"

It knows nothing but what the grounding node and the arm publish. `make pick` runs it against a simulator.
"""

import sys
from collections.abc import Iterator

import numpy as np
import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient

from examples.arm import READY, Arm, Box, Planner, shifted
from hag_ros.action import FindGrasps
from hag_ros.messages.candidates import to_transform, xyz
from hag_ros.msg import GraspCandidate, GraspCandidateArray, ObjectArray
from hag_ros.srv import Ground

OVER_THE_BIN = READY + np.array([1.45, 0.35, 0, 0, 0, 0.2, 0])
UP, HALF_TURN = np.array([0, 0, 0.18]), np.diag([-1, -1, 1, 1])  # a gripper holds the same either way round
TRIES = 3


class Picker:
    def __init__(self) -> None:
        self.node, self.boxes = rclpy.create_node("pick"), dict[int, Box]()
        self.node.create_subscription(ObjectArray, "/hag/objects", self.on_objects, 1)
        self.arm, self.finder = Arm(self.node), ActionClient(self.node, FindGrasps, "/hag/find_grasps")
        self.finder.wait_for_server()

    def on_objects(self, scene: ObjectArray) -> None:
        """A hidden object is still in the way."""
        self.boxes = {number: box for number, box in self.boxes.items() if number in scene.hidden} | {
            one.id: (pose_of(one), np.array(xyz(one.size))) for one in scene.objects if one.has_box
        }

    def warm_up(self, name: str) -> None:
        """A first name loads a network, which may outlast a goal. A call waits for it."""
        client = self.node.create_client(Ground, "/hag/ground")
        client.wait_for_service()
        self.arm.wait(client.call_async(Ground.Request(action="pick_up", object=name)).done)

    def find(self, **goal: object) -> GraspCandidateArray:
        sent = self.finder.send_goal_async(FindGrasps.Goal(**goal))
        self.arm.wait(sent.done)
        self.arm.wait((done := sent.result().get_result_async()).done)
        found = done.result().result.result
        found.candidates = [one for one in found.candidates if one.has_pose]
        assert bool(found.candidates) == (done.result().status == GoalStatus.STATUS_SUCCEEDED)
        return found

    def ways_to(
        self, poses: list[np.ndarray], back: np.ndarray, planner: Planner
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """Each pose that can be reached, a path to `back` from it, and the straight path on from there."""
        for pose in poses:
            before = planner.reach(shifted(pose, back), READY)
            last = None if before is None else planner.straight(before, shifted(pose, back), -back)
            if last is not None and (first := planner.around(self.arm.joints, last[0])) is not None:
                yield pose, first, last

    def go_to(self, joints: np.ndarray, held: Box | None = None, number: int = 0) -> None:
        others = [box for other, box in self.boxes.items() if other != number]
        if (path := Planner(others, held).around(self.arm.joints, joints)) is None:
            sys.exit("The arm is hemmed in.")
        self.arm.move(path)

    def pick(self, found: GraspCandidateArray) -> tuple[int, np.ndarray, Box] | None:
        """The object's id, and the grasp and the object's box as they were; or None, if it got away."""
        self.arm.wait(lambda: found.candidates[0].object_id in self.boxes)
        planner, boxes = Planner(list(self.boxes.values())), self.boxes
        for grasp in (one for one in found.candidates if one.object_id in boxes):
            poses = sorted([pose_of(grasp), pose_of(grasp) @ HALF_TURN], key=lambda pose: -pose[0, 0])
            if way := next(
                self.ways_to(poses, -found.gripper.approach_distance * poses[0][:3, 2], planner), None
            ):
                break
        else:
            sys.exit("The arm cannot reach any of the grasps.")
        (pose, transit, approach), number = way, grasp.object_id
        print(f"Picking object {number}.", flush=True)
        self.arm.grip(grasp.width)
        self.arm.move(transit)
        if (
            number not in self.boxes
            or np.linalg.norm((self.boxes[number][0] - boxes[number][0])[:3, 3]) > 0.025
        ):
            print("It has moved.", flush=True)
            return None
        self.arm.move(approach, slowly=True)
        self.arm.grip(0)
        lift = planner.straight(approach[-1], pose, UP[2] * np.array(xyz(grasp.direction)))
        self.arm.move(approach[::-1] if lift is None else lift, slowly=True)
        if self.arm.opening < 0.001:
            print("It is not in the gripper.", flush=True)
            return None
        return number, pose, boxes[number]

    def place(self, number: int, grasp: np.ndarray, box: Box) -> None:
        """As it stood before, on a free spot that is well away from there."""
        held, foot = (np.linalg.inv(grasp) @ box[0], box[1]), box[0][:3, 3] - (0, 0, box[1][2] / 2)
        self.go_to(READY, held, number)
        found = self.find(action="place", size=box[1][:2].tolist())
        shifts = [np.array(xyz(spot.center)) + np.array([0, 0, 0.004]) - foot for spot in found.candidates]
        poses = [shifted(grasp, shift) for shift in shifts if np.linalg.norm(shift) > 0.1]
        planner = Planner([one for other, one in self.boxes.items() if other != number], held)
        if (way := next(self.ways_to(poses, UP, planner), None)) is None:
            print(f"{found.message or 'No free spot is in reach.'} It goes into the bin.", flush=True)
            return self.drop(number, grasp, box)
        print("Putting it down.", flush=True)
        self.arm.move(way[1])
        self.arm.move(way[2], slowly=True)
        self.arm.grip(min(self.arm.opening + 0.025, 0.08))
        return self.arm.move(way[2][::-1], slowly=True)

    def drop(self, number: int, grasp: np.ndarray, box: Box) -> None:
        self.go_to(OVER_THE_BIN, (np.linalg.inv(grasp) @ box[0], box[1]), number)
        self.arm.grip(0.08)


def pose_of(message: GraspCandidate) -> np.ndarray:
    return to_transform(message.pose.position, message.pose.orientation).matrix


def main(name: str) -> None:
    rclpy.init()
    picker, misses = Picker(), 0
    picker.warm_up(name)
    while misses < TRIES:
        found = picker.find(action="pick_up", object=name)
        if not found.candidates:
            print(found.message, flush=True)
            sys.exit(bool(name) or found.status not in (found.OK, found.NOTHING_FOUND))
        if not (picked := picker.pick(found)):
            misses += 1
        elif name:
            return picker.place(*picked)
        else:
            picker.drop(*picked)
        picker.go_to(READY)
    sys.exit(f"It got away {TRIES} times.")


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]).strip())
