"""Pairing and dispatching on a simulated clock, with a stand-in for the model and no ROS."""

import gc
import heapq
import itertools
import weakref
from concurrent.futures import Future
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hag_model.core.errors import HagError
from hag_model.media.pairing import Pairer
from hag_model.pipeline import Query, Status
from hag_ros.requests.dispatcher import Dispatcher
from hag_ros.requests.frames import DispatchSettings
from hag_ros.requests.request import Mode, Request

TICK = 0.2


class Message(SimpleNamespace):
    pass


def header(seconds):
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return Message(stamp=Message(sec=sec, nanosec=nanosec), frame_id="optical")


def image(seconds, encoding):
    size = {"mono8": 1, "16UC1": 2}.get(encoding, 1)
    return Message(
        header=header(seconds),
        encoding=encoding,
        width=1,
        height=1,
        step=size,
        is_bigendian=0,
        data=bytes(size),
    )


class Model:
    actions = ("grasp", "cut")

    def __init__(self):
        self.inferences = []

    def infer(self, scene, queries):
        self.inferences.append(queries)
        return set(queries), queries


class Stream:
    """A scene that never stops moving. It answers with the newest frame, once a query has been inferred."""

    scene = None

    def __init__(self, pipeline):
        self.known = set()

    def advance(self, frame):
        self.scene = SimpleNamespace(frame=frame, observed=False, keyframe=True, message="")
        return self.scene

    def correct(self, before, after):
        self.known = after

    def respond(self, query):
        if query in self.known:
            frame = self.scene.frame
            candidates = [SimpleNamespace(has_pose=frame.depth is not None)]
            return SimpleNamespace(
                candidates=candidates, status=Status.OK, message=frame.why_no_geometry, provisional=False
            )


@pytest.fixture(autouse=True, scope="module")
def _stand_in_stream():
    with patch("hag_ros.requests.dispatcher.Stream", Stream):
        yield


class Worker:
    def __init__(self, world, seconds):
        self.world, self.seconds, self.jobs, self.free = world, seconds, 0, 0.0

    def start(self, job, then):
        def finish():
            self.jobs -= 1
            future = Future()
            future.set_result(job())
            then(future)

        self.jobs, self.free = self.jobs + 1, max(self.free, self.world.now) + self.seconds
        self.world.at(self.free, finish)


class World:
    """A camera, a model and a node's timer. Rates are in Hz, and everything else in seconds."""

    def __init__(self, colour=30, depth=30, lag=0.0, offset=0.0, inference=0.05, encoding="mono8", **changes):
        self.now, self._events, self._order = 100.0, [], itertools.count()
        self.settings = DispatchSettings(**changes)
        self.pairer = Pairer(("/image", "/depth", "/info"), 1.0, self.settings)
        roi = Message(x_offset=0, y_offset=0, width=0, height=0)
        self.pairer.info = Message(
            header=header(0),
            width=1,
            height=1,
            k=np.eye(3).ravel(),
            d=[],
            p=[],
            roi=roi,
            binning_x=0,
            binning_y=0,
            distortion_model="",
        )
        self.has_colour, self.has_depth, self.heard = bool(colour), bool(depth), self.now
        self.model = SimpleNamespace(pipeline=Model(), switching=False)
        log = SimpleNamespace(warn=lambda *_: None, count=lambda *_: None, count_inference=lambda: None)
        workers = (Worker(self, inference), Worker(self, 0.01))
        self.dispatcher = Dispatcher(self, self.model, workers, log, lambda: self.settings, lambda: self.now)
        self.dispatcher.set_active(True)
        self.every(1 / TICK, 0, self.dispatcher.tick)
        self.every(colour, max(-lag, 0), lambda: self.receive(self.pairer.colours, -max(-lag, 0), encoding))
        self.every(
            depth, max(lag, 0), lambda: self.receive(self.pairer.depths, offset - max(lag, 0), "16UC1")
        )

    transform_lag = unplugged_until = -np.inf
    silence = property(lambda self: self.now - self.heard)

    def why_silent(self):
        return "Nothing publishes /image."

    def placed(self, capture):
        header = capture.colour.header
        if self.now < header.stamp.sec + header.stamp.nanosec / 1e9 + self.transform_lag:
            raise HagError("TF is late.")
        return replace(capture, camera_pose=np.eye(4), pose_frame="base")

    def refresh(self, wanted):
        pass

    def at(self, time, action):
        heapq.heappush(self._events, (time, next(self._order), action))

    def every(self, rate, delay, action, start=100.0):
        def repeat(number):
            action()
            self.at(start + delay + (number + 1) / rate, lambda: repeat(number + 1))

        if rate:
            self.at(start + delay, lambda: repeat(0))

    def receive(self, stream, shift, encoding):
        if self.now < self.unplugged_until:
            return
        self.heard = self.now if stream is self.pairer.colours else self.heard
        self.pairer.add(stream, image(self.now + shift, encoding), self.now)
        self.dispatcher.dispatch()

    def run(self, seconds):
        end = self.now + seconds
        while self._events[0][0] <= end:
            self.now, _, action = heapq.heappop(self._events)
            action()
        self.now = end

    def ask(self, mode, action="grasp"):
        """The list that fills with (seconds since asking, outcome)."""
        told, asked = [], self.now
        request = Request(Query(action), mode, lambda outcome: told.append((self.now - asked, outcome)))
        (self.dispatcher.call if mode is Mode.CALL else self.dispatcher.stand)(request)
        return told


def has_pose(outcome):
    return bool(outcome.answer and outcome.answer.candidates[0].has_pose)


@pytest.mark.parametrize("lag", [0, 0.4, 0.7, -0.7])
def test_a_stream_that_comes_late_is_still_paired(lag):
    world = World(lag=lag)
    told = world.ask(Mode.STANDING)
    world.run(5)
    assert len(told) > 50 and all(has_pose(outcome) for _, outcome in told)
    assert all(o.capture.colour.header.stamp == o.capture.depth.header.stamp for _, o in told)


@pytest.mark.parametrize("mode", [Mode.ONCE, Mode.CALL])
@pytest.mark.parametrize("phase", np.linspace(0.01, 0.99, 5))
def test_one_answer_waits_for_slow_depth(mode, phase):
    world = World(depth=1)
    world.run(3 + phase)
    told = world.ask(mode)
    world.run(5)
    assert [has_pose(outcome) for _, outcome in told] == [True]


def test_a_slow_model_does_not_slow_the_answers():
    world = World(inference=0.5)
    world.ask(Mode.STANDING)
    goal = []
    world.dispatcher.call(
        Request(Query("grasp"), Mode.GOAL, lambda outcome: goal.append(world.now - outcome.capture.arrived))
    )
    world.run(4)
    assert len(goal) > 0.95 * 30 * 3 and max(goal[1:]) < 1 / 30
    assert 3 <= len(world.model.pipeline.inferences) <= 6 and len(world.model.pipeline.inferences[-1]) == 2


def test_a_call_that_waits_for_the_model_is_answered_from_a_fresh_frame():
    world = World(inference=0.6)
    calls = [world.ask(Mode.CALL) for _ in range(5)]
    world.run(4)
    assert all(100 + waited - outcome.capture.arrived < 0.75 for ((waited, outcome),) in calls)


@pytest.mark.parametrize(("lag", "posed"), [(0.11, True), (0.5, False), (np.inf, False)])
def test_a_frame_waits_a_while_for_its_transform(lag, posed):
    world = World()
    world.transform_lag = lag
    told = world.ask(Mode.STANDING)
    world.run(4)
    assert len(told) > 90 and all(has_pose(outcome) == posed for _, outcome in told)
    assert all(
        outcome.capture.camera_pose is not None if posed else "TF" in outcome.message for _, outcome in told
    )


@pytest.mark.parametrize("lag", [0.01, -0.01])
@pytest.mark.parametrize("mode", [Mode.STANDING, Mode.ONCE])
def test_after_a_gap_a_frame_still_waits_for_its_depth_and_its_transform(lag, mode):
    world = World(lag=lag)
    world.transform_lag = 0.08
    world.run(1)
    world.unplugged_until = world.now + 3
    told = world.ask(mode)
    world.run(5)
    answers = [outcome for _, outcome in told if outcome.answer]
    assert answers and all(has_pose(one) and one.capture.pose_frame == "base" for one in answers)


@pytest.mark.parametrize(
    ("camera", "cure"),
    [
        ({"lag": 0.15, "max_frame_age": 0.1}, "0.15 s after"),
        ({"lag": 2.5}, "2.50 s after"),
        ({"offset": 30}, "one clock"),
        ({"colour": 10, "depth": 10, "offset": 0.05}, "sync_tolerance"),
        ({"depth": 0}, "/depth is silent"),
    ],
)
def test_depth_that_cannot_be_paired_gives_regions_and_the_right_cure(camera, cure):
    world = World(**camera)
    world.run(3)
    told = world.ask(Mode.ONCE)
    world.run(3)
    ((_, outcome),) = told
    assert outcome.status == Status.OK and not has_pose(outcome) and cure in outcome.message


def test_a_model_that_never_loads_or_never_answers_is_reported():
    loading, stuck = World(answer_timeout=5), World(inference=1000, answer_timeout=5)
    loading.model.pipeline, loading.model.switching = None, True
    for world, why in ((loading, "loading"), (stuck, "busy")):
        told = [world.ask(Mode.CALL), world.ask(Mode.ONCE)]
        world.run(5.5)
        assert all(one[0][1].status == Status.BUSY and why in one[0][1].message for one in told)
        assert world.dispatcher.standing


def test_a_bad_frame_is_freed_without_the_garbage_collector():
    world = World(encoding="h264")
    told = world.ask(Mode.STANDING)
    gc.disable()
    try:
        world.run(0.5)
        alive = weakref.ref(told[0][1].capture.colour)
        assert told[0][1].status == Status.BAD_FRAME
        told.clear()
        world.run(3)
        assert alive() is None
    finally:
        gc.enable()


@settings(max_examples=120)
@given(
    colour=st.sampled_from([0, 0.3, 1, 7, 30]),
    depth=st.sampled_from([0, 0.3, 1, 7, 30]),
    lag=st.floats(-1.5, 3),
    offset=st.sampled_from([0, 0, 0.05, 30]),
    inference=st.sampled_from([0.01, 0.2, 0.9]),
    max_frame_age=st.sampled_from([0.02, 0.1, 1]),
    encoding=st.sampled_from(["mono8", "mono8", "h264"]),
    requests=st.lists(
        st.tuples(st.floats(0, 2), st.sampled_from(["grasp", "cut", "juggle"])), min_size=1, max_size=4
    ),
    mode=st.sampled_from([Mode.STANDING, Mode.ONCE]),
)
def test_every_request_is_answered_or_refused_by_its_deadline(requests, mode, **camera):
    world, deadline = World(answer_timeout=8, **camera), 8 + 2 * TICK
    standing, calls = world.ask(mode), []
    for pause, action in requests:
        world.run(pause)
        calls.append((world.now, world.ask(Mode.CALL, action)))
    world.run(2 * deadline)
    for asked, told in calls:
        ((waited, outcome),) = told
        assert waited <= deadline and (outcome.answer or outcome.message)
        assert outcome.capture is None or outcome.capture.arrived > asked
    times = [
        0,
        *(waited for waited, _ in standing),
        *([world.now - 100] if world.dispatcher.standing else []),
    ]
    assert standing and np.diff(times).max() <= deadline
    for _, outcome in standing:
        if has_pose(outcome):
            stamps = [
                m.header.stamp.sec + m.header.stamp.nanosec / 1e9
                for m in (outcome.capture.colour, outcome.capture.depth)
            ]
            assert abs(stamps[0] - stamps[1]) <= 0.0201
