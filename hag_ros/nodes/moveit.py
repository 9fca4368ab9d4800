"""Keeps MoveIt's planning scene in step with the tracked scene, and serves `moveit_msgs/GraspPlanning`."""

from importlib.util import find_spec
from typing import Any

from action_msgs.msg import GoalStatus
from pydantic import Field
from rclpy.action import ActionClient
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future
from sensor_msgs.msg import JointState

from hag_model.core.errors import HagError
from hag_model.core.settings import validate
from hag_ros.action import FindGrasps
from hag_ros.messages.candidates import from_gripper
from hag_ros.messages.moveit import MountSettings, MoveItSettings, to_moveit, tracked_id
from hag_ros.messages.planning_scene import PlanningSceneSync
from hag_ros.msg import GraspCandidateArray, ObjectArray
from hag_ros.plumbing.parameters import Parameters

_GRACE = 3.0  # seconds past a goal's own timeout, after which the grounding node is taken to be gone
_SYNC_PERIOD = 0.5  # seconds


class PlanningSettings(MountSettings):
    planning_action: str = Field("pick_up", description="The action that MoveIt's calls ask for")
    planning_timeout: float = Field(10.0, gt=0, description="How long a call waits for a steady grasp, s")
    sync_scene: bool = Field(
        True, description="Keep the planning scene's objects in step with the tracked scene"
    )


class MoveItNode(Node):
    def __init__(self) -> None:
        super().__init__("moveit_node")
        if not find_spec("moveit_msgs"):
            raise HagError("This node needs moveit_msgs. Install ros-$ROS_DISTRO-moveit-msgs.")
        from moveit_msgs.msg import PlanningScene
        from moveit_msgs.srv import GetPlanningScene, GraspPlanning

        self._settings, group = Parameters(self, PlanningSettings, ["sync_scene"]), ReentrantCallbackGroup()
        self._client = ActionClient(self, FindGrasps, "find_grasps", callback_group=group)
        self.create_service(GraspPlanning, "plan_grasps", self._on_call, callback_group=group)
        self._joint_names: tuple[str, ...] = ()
        self.create_subscription(JointState, "/joint_states", self._on_joints, qos_profile_sensor_data)
        if self._settings.values.sync_scene:
            self._sync, self._scene, self._reading = PlanningSceneSync(), ObjectArray(), Future()
            self._reader = self.create_client(GetPlanningScene, "/get_planning_scene")
            self._diffs = self.create_publisher(PlanningScene, "/planning_scene", 10)
            self.create_subscription(ObjectArray, "objects", lambda scene: setattr(self, "_scene", scene), 1)
            self.create_timer(_SYNC_PERIOD, self._read_planning_scene)

    def _on_joints(self, state: JointState) -> None:
        """An arm and its gripper may each have their own publisher."""
        self._joint_names = tuple(dict.fromkeys([*self._joint_names, *state.name]))

    def _read_planning_scene(self) -> None:
        """Each time, since a client may have attached an object, and `move_group` may have started again."""
        if self._scene.header.frame_id and self._reader.service_is_ready():
            from moveit_msgs.srv import GetPlanningScene

            call = GetPlanningScene.Request()
            parts = call.components
            parts.components = parts.WORLD_OBJECT_NAMES | parts.ROBOT_STATE_ATTACHED_OBJECTS
            self._reader.remove_pending_request(self._reading)
            self._reading = self._reader.call_async(call)
            self._reading.add_done_callback(lambda read: self._send_changes(read.result().scene))

    def _send_changes(self, theirs: Any) -> None:
        from moveit_msgs.msg import PlanningScene

        diff = PlanningScene(is_diff=True)
        diff.robot_state.is_diff = True
        diff.world.collision_objects = self._sync.changes(
            self._scene,
            [one.id for one in theirs.world.collision_objects],
            [one.object.id for one in theirs.robot_state.attached_collision_objects],
        )
        if diff.world.collision_objects:
            self._diffs.publish(diff)

    def _mounted(self, result: GraspCandidateArray) -> MoveItSettings:
        """The gripper that the result was planned for, on this robot."""
        mount = self._settings.values.model_dump(include=set(MountSettings.model_fields))
        values = mount | from_gripper(result.gripper) | {"joint_names": self._joint_names}
        return validate(MoveItSettings, values, "The gripper's mount")

    async def _on_call(self, call: Any, response: Any) -> Any:
        """A target's id of `red_mug` asks for the red mug, `hag_3` for object 3, and none for any object."""
        settings, codes = self._settings.values, response.error_code
        goal = FindGrasps.Goal(action=settings.planning_action, timeout=settings.planning_timeout)
        goal.object, goal.object_id = call.target.id, tracked_id(call.target.id)
        done = await self._find(goal) if self._client.server_is_ready() else None
        why = done.result.result.message if done else "The grounding node does not answer."
        if done and done.status == GoalStatus.STATUS_SUCCEEDED:
            try:
                response.grasps = to_moveit(done.result.result, self._mounted(done.result.result))
                codes.val = codes.SUCCESS
                return response
            except HagError as error:
                why = str(error)
        codes.val = codes.PLANNING_FAILED if done else codes.COMMUNICATION_FAILURE
        if hasattr(codes, "message"):  # from moveit_msgs 2.4 on
            codes.message, codes.source = why, self.get_fully_qualified_name()
        self.get_logger().warning(why)
        return response

    async def _find(self, goal: FindGrasps.Goal) -> Any:
        """The goal's result, or None if none comes."""
        ended = Future(executor=self.executor)

        def end(result: Any = None) -> None:
            if not ended.done():
                ended.set_result(result)

        def on_accepted(sent: Future) -> None:
            sent.result().get_result_async().add_done_callback(lambda got: end(got.result()))

        timer = self.create_timer(goal.timeout + _GRACE, end, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._client.send_goal_async(goal).add_done_callback(on_accepted)
        result = await ended
        self.destroy_timer(timer)
        return result
