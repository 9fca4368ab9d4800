"""The `teach` action: record the camera, learn in another process while serving goes on, and switch to the result."""

import json
import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.task import Future
from sensor_msgs.msg import CompressedImage

from hag_model.core.errors import CancelledError, HagError
from hag_model.core.storage import atomic_write, refuse_overwrite
from hag_model.media.recording import RecordingWriter
from hag_ros.action import Teach
from hag_ros.camera.input import CameraInput
from hag_ros.requests.dispatcher import Dispatcher
from hag_ros.requests.model_slot import ModelSlot

_SECONDS, _MAX_SECONDS = 8.0, 30.0  # of a recording
_FPS = 10
_POLL = 0.5 / _FPS  # seconds
_FIRST_FRAME_SECONDS = 5.0


class TeachServer:
    """One goal at a time. Nothing is saved or switched unless all of it succeeds."""

    def __init__(self, node: Node, camera: CameraInput, dispatcher: Dispatcher, model: ModelSlot) -> None:
        self._node, self._camera, self._dispatcher, self._model = node, camera, dispatcher, model
        self._busy, self._turn = False, Future()
        self._timer = node.create_timer(_POLL, self._wake, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._timer.cancel()
        self._server = ActionServer(
            node,
            Teach,
            "teach",
            self._execute,
            goal_callback=self._on_goal,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )

    def _on_goal(self, goal: Teach.Goal) -> GoalResponse:
        accepted, self._busy = not self._busy, True
        return GoalResponse.ACCEPT if accepted else GoalResponse.REJECT

    async def _execute(self, handle: Any) -> Teach.Result:
        result = Teach.Result()
        self._timer.reset()
        with TemporaryDirectory(prefix="hag-teach-") as name:
            try:
                result.message, result.success = await self._teach(handle, Path(name)), True
                handle.succeed()
            except CancelledError:
                result.message = "Cancelled. The model is as it was."
                handle.canceled()
            except (HagError, OSError) as error:
                result.message = str(error)
                handle.abort()
            finally:
                self._busy = self._dispatcher.recording = False
                self._timer.cancel()
            for picture in Path(name).glob("*.review/*.jpg"):
                result.review = CompressedImage(format="jpeg", data=picture.read_bytes())
        return result

    async def _teach(self, handle: Any, folder: Path) -> str:
        goal, out, learned = (
            handle.request,
            Path(handle.request.out).expanduser(),
            folder / "model.safetensors",
        )
        if not (self._dispatcher.active and self._model.pipeline) or self._model.switching:
            raise HagError("The node is not serving a model yet. Wait until it is active.")
        if not (goal.action.strip() and goal.out.strip()):
            raise HagError("The goal needs `action`, a name, and `out`, the model file to write.")
        if out.exists() and not goal.overwrite:
            raise HagError(f"{out} already exists. Choose another name, or set overwrite.")
        refuse_overwrite(out, overwrite=True)
        await self._record(
            handle, folder / "recording", min(goal.seconds if goal.seconds > 0 else _SECONDS, _MAX_SECONDS)
        )

        command = [str(folder / "recording"), f"--action={goal.action}", f"--out={learned}", "--json"]
        command += [f"--device={self._model.pipeline.grounder.device_name}"]
        if not goal.fresh and self._model.pipeline.grounder.spec.kind == "live":
            command += [f"--base={self._model.name}", *["--replace"] * goal.overwrite]
        await self._learn(handle, command + ["--no-graspable"] * goal.not_graspable)

        with atomic_write(out) as partial:
            partial.write_bytes(learned.read_bytes())
        if not (change := self._node.set_parameters([Parameter("model", value=str(out))])[0]).successful:
            raise HagError(f"Saved {out}, but could not switch to it. {change.reason}")
        while self._model.switching:
            await self._next_turn(handle, "Switching", 0.0, cancellable=False)
        if self._model.fault:
            raise HagError(f"Saved {out}, but could not switch to it. {self._model.fault}")
        return f"Saved {out}, and serving it."

    async def _record(self, handle: Any, folder: Path, seconds: float) -> None:
        """Frames are decoded and written on a thread of their own."""
        assert self._model.pipeline
        depth_scale = self._model.pipeline.settings.depth_scale
        self._dispatcher.recording, began, pairer = True, time.monotonic(), self._camera.pairer
        writer, first, last = RecordingWriter(folder, depth_scale), None, began
        with ThreadPoolExecutor(1) as thread:
            written = []
            while first is None or time.monotonic() - first < seconds:
                paired = self._camera.has_depth and time.monotonic() - last < 1.5
                capture = next(pairer.pairs(last), None) if paired else pairer.newest(last)
                if capture and (first is None or capture.arrived - last > 0.9 / _FPS):
                    first, last = first or capture.arrived, capture.arrived
                    written.append(thread.submit(writer.add_capture, capture, last - first))
                if first is None and time.monotonic() - began > _FIRST_FRAME_SECONDS:
                    raise HagError(self._camera.why_silent())
                await self._next_turn(
                    handle, "Recording", (time.monotonic() - first) / seconds if first else 0.0
                )
            self._dispatcher.recording = False
            while not written[-1].done():
                await self._next_turn(handle, "Recording", 1.0)
        for frame in written:
            frame.result()

    async def _learn(self, handle: Any, arguments: list[str]) -> None:
        """`hag teach --json` prints a line for each step. It ends when its input closes, however this node goes."""
        steps: deque[dict[str, Any]] = deque([{}], maxlen=1)
        errors: deque[str] = deque(maxlen=20)

        command = [sys.executable, "-m", "hag_model.cli.attached", "teach", *arguments]
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with (
            ThreadPoolExecutor(2) as readers,
            subprocess.Popen(command, text=True, errors="replace", **pipes) as child,
        ):
            os.setpriority(os.PRIO_PROCESS, child.pid, 15)
            reading = [
                readers.submit(steps.extend, read_steps(child.stdout or (), self._node.get_logger().info)),
                readers.submit(errors.extend, child.stderr or ()),
            ]
            try:
                while child.poll() is None or not all(one.done() for one in reading):
                    step = steps[0]
                    await self._next_turn(handle, step.get("stage", "Starting"), step.get("progress", 0.0))
            finally:
                child.kill()
        if child.returncode:
            said = [line.strip() for line in errors if line.startswith(("Skipped", "error"))] or list(errors)[
                -1:
            ]
            raise HagError(
                " ".join(said).replace("error: ", "").replace(arguments[0], "The recording")
                or "Teaching was killed."
            )

    async def _next_turn(self, handle: Any, stage: str, progress: float, cancellable: bool = True) -> None:
        if cancellable and handle.is_cancel_requested:
            raise CancelledError
        handle.publish_feedback(Teach.Feedback(stage=stage, progress=float(min(progress, 1))))
        self._turn = Future(executor=self._node.executor)
        await self._turn

    def _wake(self) -> None:
        if not self._turn.done():
            self._turn.set_result(None)


def read_steps(lines: Iterable[str], log: Callable[[str], object]) -> Iterator[dict[str, Any]]:
    """Those lines that report a step. A library may print others, which go to `log`."""
    for line in lines:
        try:
            step = json.loads(line)
            yield {"stage": str(step["stage"]), "progress": float(step["progress"])}
        except (ValueError, TypeError, KeyError):
            log(f"Teaching printed: {line.strip()}")
