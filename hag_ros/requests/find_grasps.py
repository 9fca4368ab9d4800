"""The `find_grasps` action: waiting for a grasp that is steady over several frames."""

import time
from dataclasses import dataclass
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from hag_model.grasping import Candidate
from hag_model.grasping.steadiness import same_grasp
from hag_model.pipeline import Status
from hag_ros.action import FindGrasps
from hag_ros.messages.candidates import query_of
from hag_ros.requests.dispatcher import Dispatcher
from hag_ros.requests.request import Mode, Outcome, Request
from hag_ros.requests.results import Results

_TIMEOUT, _FRAMES = 10.0, 3  # of a goal that gives none
_HOPELESS = (
    Status.UNKNOWN_ACTION,
    Status.INVALID_ROI,
    Status.INACTIVE,
    Status.FAILED,
    Status.NOT_UNDERSTOOD,
    Status.UNKNOWN_OBJECT,
    Status.OBJECT_GONE,
)


@dataclass(eq=False)
class _Goal:
    handle: Any
    deadline: float
    ended: Future  # with whether it succeeded
    request: Request | None = None
    last: Outcome = Outcome(Status.NO_FRAME, "No frame was answered in time.")  # noqa: RUF009
    first: Candidate | None = None  # of the frames in a row whose best grasp is the same
    steady: int = 0


class FindGraspsServer:
    def __init__(self, node: Node, dispatcher: Dispatcher, results: Results) -> None:
        self._node, self._dispatcher, self._results = node, dispatcher, results
        self._goals: list[_Goal] = []
        self._server = ActionServer(
            node,
            FindGrasps,
            "find_grasps",
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
            result_timeout=10,
        )

    def tick(self) -> None:
        """Call a few times a second."""
        for goal in self._goals:
            if goal.handle.is_cancel_requested or time.monotonic() > goal.deadline:
                self._end(goal, succeeded=False)

    async def _execute(self, handle: Any) -> FindGrasps.Result:
        timeout, query = (
            handle.request.timeout if handle.request.timeout > 0 else _TIMEOUT,
            query_of(handle.request),
        )
        goal = _Goal(handle, time.monotonic() + timeout, Future(executor=self._node.executor))
        goal.request = Request(query, Mode.GOAL, lambda outcome: self._on_outcome(goal, outcome))
        self._goals.append(goal)
        self._dispatcher.call(goal.request)
        succeeded = await goal.ended
        self._goals.remove(goal)
        result = self._results.message(query, 0, goal.last)
        if succeeded:
            handle.succeed()
            return FindGrasps.Result(result=result)
        if any(candidate.has_pose for candidate in result.candidates):  # a goal that fails hands out no pose
            result.candidates, result.status = [], result.NOTHING_FOUND
            result.message = "There were grasps, but none was steady before the goal ended."
        (handle.canceled if handle.is_cancel_requested else handle.abort)()
        return FindGrasps.Result(result=result)

    def _on_outcome(self, goal: _Goal, outcome: Outcome) -> None:
        best = (
            next((one for one in outcome.answer.candidates if one.has_pose), None) if outcome.answer else None
        )
        if not (best and goal.first and same_grasp(best, goal.first)):
            goal.first, goal.steady = best, 0
        is_new_frame = outcome.capture is not goal.last.capture
        goal.last, goal.steady = outcome, max(goal.steady + is_new_frame, 1) if best else 0
        feedback = FindGrasps.Feedback(
            steady_frames=goal.steady, status=int(outcome.status), message=outcome.message
        )
        goal.handle.publish_feedback(feedback)
        assert goal.request
        if (
            goal.handle.is_cancel_requested
            or outcome.status in _HOPELESS
            or goal.request.mode is not Mode.GOAL
        ):
            self._end(goal, succeeded=False)
        elif goal.steady >= (goal.handle.request.frames or _FRAMES):
            self._end(goal, succeeded=True)

    def _end(self, goal: _Goal, succeeded: bool) -> None:
        assert goal.request
        self._dispatcher.end(goal.request)
        if not goal.ended.done():
            goal.ended.set_result(succeeded)
