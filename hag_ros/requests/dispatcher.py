"""Answering requests from one tracked scene, so that each is answered, or told why not, by a deadline.

It runs on one thread, reads time from the clock that it is given, and imports nothing of ROS.
"""

import math
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol

from hag_model.core.actions import action_index
from hag_model.core.errors import HagError, RoiError, UnknownActionError
from hag_model.media.pairing import Capture
from hag_model.pipeline import Pipeline, Query, Status, Stream
from hag_model.pipeline.choosing import check_in_image
from hag_model.scene import Scene
from hag_ros.requests.frames import Camera, DispatchSettings, FrameQueue
from hag_ros.requests.request import Mode, Outcome, Request, Stage

_MAX_CALLS = 32
_LINGER_SECONDS = 3.0  # without a request, after which images are no longer received
_REFUSAL_SECONDS = 1.0  # between repeats of the reason why an open request has no answer
_REST, _MAX_REST = (
    2.0,
    0.25,
)  # between two inferences on a moving scene: times the last one's length, and seconds
_PASSING = (Status.NO_FRAME, Status.BAD_FRAME, Status.BUSY)  # these leave a `once` request open


class Model(Protocol):
    pipeline: Pipeline | None

    @property
    def switching(self) -> bool: ...


class Worker(Protocol):
    @property
    def jobs(self) -> int: ...
    def start(self, job: Callable[[], Any], then: Callable[[Future[Any]], None]) -> None: ...


class Log(Protocol):
    def warn(self, kind: object, message: str) -> None: ...
    def count(self, latency: float, bad_frame: str = "") -> None: ...
    def count_inference(self) -> None: ...


class Correction(NamedTuple):
    before: Scene
    after: Scene


class Dispatcher:
    """`workers` are two threads: the networks run on the first, while the second tracks and answers each frame."""

    def __init__(
        self,
        camera: Camera,
        model: Model,
        workers: tuple[Worker, Worker],
        log: Log,
        settings: Callable[[], DispatchSettings],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.active = False
        self.recording = False  # whether images are wanted for something else
        self.standing: Request | None = None
        self.last_outcome: Outcome | None = None  # of the standing request
        self._camera, self._model, self._log, self._settings, self._clock = (
            camera,
            model,
            log,
            settings,
            clock,
        )
        self._inferrer, self._tracker = workers
        self._frames, self._calls = FrameQueue(camera), list[Request]()
        self._stream: Stream | None = None
        self._capture: Capture | None = None  # the newest frame that the stream has
        self._correction: Correction | None = None  # made by the first worker, and waiting for the second
        self._needed, self._rested = clock(), -math.inf

    def set_active(self, active: bool) -> None:
        self.active, self._needed = active, self._clock()
        if self.standing:  # a new identity, so that an answer begun before the change is dropped
            self.stand(Request(self.standing.query, self.standing.mode, self.standing.tell))
        self.tick()

    def stand(self, request: Request | None) -> None:
        """Replace the standing request."""
        self.standing, self.last_outcome = request, None
        if request:
            request.made = self._clock()
        self.tick()

    def call(self, request: Request) -> None:
        request.made = self._clock()
        self._calls.append(request)
        if len(self._calls) > _MAX_CALLS and request.query:
            request.mode = Mode.CALL
            self._tell(
                request, Outcome(Status.BUSY, f"{_MAX_CALLS} calls are waiting already. Call less often.")
            )
        self.tick()

    def end(self, request: Request) -> None:
        """Stop answering a goal."""
        if request in self._calls:
            self._calls.remove(request)

    def tick(self) -> None:
        """Call a few times a second."""
        now, settings, camera = self._clock(), self._settings(), self._camera
        camera.pairer.settings, camera.pairer.seconds = settings, settings.max_frame_age + 0.5
        # Receiving images is all that an idle node would spend. A silent camera is free to watch.
        if self._waiting() or self.recording or not camera.has_colour or camera.silence > 1:
            self._needed = now
        camera.refresh(wanted=self.active and now - self._needed < _LINGER_SECONDS)
        self.dispatch()
        for request in self._waiting() if self.active or self._model.switching else ():
            silent = min(now - request.made, camera.silence) > settings.frame_timeout
            if silent and request.stage is not Stage.INFERRING and self._is_known(request):
                self._tell(request, Outcome(Status.NO_FRAME, camera.why_silent()))
            elif (waited := now - max(request.made, request.answered)) > settings.answer_timeout:
                why = "The model is still loading" if self._model.switching else "The model is busy"
                self._tell(
                    request, Outcome(Status.BUSY, f"{why}, and has given no answer for {waited:.0f} s.")
                )

    def dispatch(self) -> None:
        """Give each free worker a job."""
        pipeline = self._model.pipeline
        if not (self.active and pipeline):
            for call in () if self._model.switching else list(self._calls):
                self._tell(
                    call, Outcome(Status.INACTIVE, "The node is not active. Configure and activate it.")
                )
            return
        self._stream = stream = self._stream or Stream(pipeline)
        if not (requests := [one for one in self._waiting() if self._is_known(one)]):
            return
        if not (self._inferrer.jobs or self._correction or self._tracker.jobs):
            self._start_inference(stream, pipeline, requests)
        if not self._tracker.jobs:
            stream.pipeline = pipeline
            self._start_tracking(stream, [one for one in requests if one in self._waiting()])

    def _start_inference(self, stream: Stream, pipeline: Pipeline, requests: list[Request]) -> None:
        """While things move, the networks rest between keyframes, which leaves a core for tracking."""
        scene, capture, now = stream.scene, self._capture, self._clock()
        if not (scene and capture) or now - capture.arrived > self._settings().max_frame_age:
            return
        ready = (one for one in requests if one.made < capture.arrived and self._is_in_image(one, scene))
        requests = [
            one
            for one in ready
            if one.stage is not Stage.NEW or now - one.refused >= _REFUSAL_SECONDS or one.settled_on is None
        ]
        urgent = any(one.stage is Stage.NEW for one in requests)
        if requests and (urgent or (not scene.observed and now >= self._rested)):
            for request in requests:
                request.stage = Stage.INFERRING if request.stage is Stage.NEW else request.stage
            job = partial(_infer, pipeline, scene, [one.query for one in requests if one.query])
            self._inferrer.start(job, partial(self._inferred, requests, scene, capture, now))

    def _inferred(
        self, requests: list[Request], before: Scene, capture: Capture, began: float, done: Future[Any]
    ) -> None:
        now, result = self._clock(), self._result(done)
        self._rested = now + min(_REST * (now - began), _MAX_REST)
        self._log.count_inference()
        if isinstance(result, Outcome):  # what served the others before is likely not at fault
            for request in [one for one in requests if one.stage is Stage.INFERRING] or requests:
                request.stage, request.answered, request.settled_on = Stage.NEW, now, capture
                self._tell(request, replace(result, capture=capture))
        else:
            self._correction, pinned = Correction(before, result[0]), iter(result[1])
            for request in requests:
                request.query, request.stage = request.query and next(pinned), Stage.TRACKING
        self.dispatch()

    def _start_tracking(self, stream: Stream, requests: list[Request]) -> None:
        """On a new frame; or on the last one again, if it has been waiting for the inference that has just ended."""
        since = min((one.made for one in requests), default=math.inf)
        new, correction = self._frames.take(since, self._settings(), self._clock()), self._correction
        if new or correction:
            capture, self._correction = new or self._capture, None
            asked = [
                one
                for one in requests
                if capture and one.made < capture.arrived and one.settled_on is not capture
            ]
            queries = [one.query if one.stage is Stage.TRACKING else None for one in asked]
            self._tracker.start(
                partial(_track, stream, new, correction, queries),
                partial(self._tracked, asked, queries, capture, bool(new)),
            )

    def _tracked(
        self,
        requests: list[Request],
        queries: list[Query | None],
        capture: Capture | None,
        is_new: bool,
        done: Future[Any],
    ) -> None:
        now, result = self._clock(), self._result(done)
        failed = result if isinstance(result, Outcome) else None
        self._capture = None if failed else capture
        if capture and is_new:
            self._log.count(
                now - capture.arrived, failed.message if failed and failed.status is Status.BAD_FRAME else ""
            )
        for request, query, outcome in zip(
            requests, queries, [failed] * len(requests) if failed else result, strict=True
        ):
            if request.query and not (query or failed):
                continue  # it was not yet being tracked
            if outcome is None:
                request.stage = (
                    Stage.NEW if request.stage is Stage.TRACKING and not self._correction else request.stage
                )
            else:
                request.answered, request.settled_on = (
                    now,
                    None if outcome.answer and outcome.answer.provisional else capture,
                )
                self._tell(request, replace(outcome, capture=capture))
        self.dispatch()

    def _result(self, done: Future[Any]) -> Any:
        try:
            return done.result()
        except Exception as error:  # one frame must not end the node
            self._log.warn("traceback", traceback.format_exc())
            return Outcome(Status.FAILED, f"Unexpected fault: {error!r}")

    def _waiting(self) -> list[Request]:
        return [*self._calls, self.standing] if self.standing else list(self._calls)

    def _is_known(self, request: Request) -> bool:
        """Whether the model has the action. If not, the request is told, unless a model is on its way."""
        try:
            if request.query:
                action_index(
                    request.query.action, self._model.pipeline.actions if self._model.pipeline else ()
                )
        except UnknownActionError as error:
            if not self._model.switching:
                self._tell(request, Outcome(Status.UNKNOWN_ACTION, str(error)))
            return False
        return True

    def _is_in_image(self, request: Request, scene: Scene) -> bool:
        try:
            if request.query:
                check_in_image(scene, request.query)
        except RoiError as error:
            request.stage, request.answered = Stage.NEW, self._clock()
            self._tell(request, Outcome(Status.INVALID_ROI, str(error), self._capture))
            return False
        return True

    def _tell(self, request: Request, outcome: Outcome) -> None:
        now, status = self._clock(), outcome.status
        if request not in self._waiting():
            return
        if (
            request.query
            and outcome.message
            and not (outcome.answer and any(c.has_pose for c in outcome.answer.candidates))
        ):
            self._log.warn(status, outcome.message)
        if request.mode is Mode.CALL:
            if status != Status.BAD_FRAME or now - request.made > self._settings().frame_timeout:
                self._calls.remove(request)
                request.tell(outcome)
            return
        if request is self.standing:
            self.last_outcome = outcome
        ends = request.mode is Mode.ONCE and status not in _PASSING
        if not (outcome.answer or outcome.scene):
            if now - request.refused < _REFUSAL_SECONDS and not ends:
                return
            request.refused = now
        if ends:
            self.standing = None
        request.tell(outcome)


def _infer(pipeline: Pipeline, scene: Scene, queries: Sequence[Query]) -> tuple[Scene, list[Query]] | Outcome:
    """A refusal is not raised: kept in a future, its traceback would hold on to the frame and the model."""
    try:
        return pipeline.infer(scene, queries)
    except HagError as error:
        return Outcome(Status.FAILED, str(error))


def _track(
    stream: Stream, capture: Capture | None, correction: Correction | None, queries: Sequence[Query | None]
) -> list[Outcome | None] | Outcome:
    """For each query its answer, and for None the scene; or None, if that needs the networks first."""
    if correction:
        stream.correct(*correction)
    try:
        scene = stream.advance(capture.decode()) if capture else stream.scene
    except HagError as error:
        return Outcome(Status.BAD_FRAME, str(error))

    def outcome(query: Query | None) -> Outcome | None:
        if query is None:
            return Outcome(Status.OK, scene.message, scene=scene) if scene and scene.keyframe else None
        answer = stream.respond(query)
        return Outcome(answer.status, answer.message, answer=answer) if answer else None

    return [outcome(query) for query in queries]
