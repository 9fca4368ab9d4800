"""One camera's frames, with the one scene that is tracked through them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hag_model.core.errors import HagError
from hag_model.grasping.collision import measured
from hag_model.media.frame import Frame
from hag_model.pipeline.records import Answer, Query, Status
from hag_model.pipeline.steps import Pipeline
from hag_model.scene import Scene
from hag_model.scene.tracking import advance, corrected, first_scene
from hag_model.scene.view import View


class Stream:
    """All the state that there is. Use it from one thread at a time; `Pipeline.infer` may run on another.

    `pipeline` may be replaced, and the objects keep their ids.
    """

    def __init__(self, pipeline: Pipeline, query: Query | str | None = None) -> None:
        self.pipeline, self.query = pipeline, Query(query) if isinstance(query, str) else query
        self.scene: Scene | None = None
        self._tracked: View | None = None  # the last view that differed from the one before
        self._pinned: dict[Query, Query] = {}  # each point, with the object that it was on
        self._answers: dict[tuple[object, ...], Answer] = {}  # which hold for as long as nothing changes

    def answer(self, frame: Frame, query: Query | str | None = None) -> Answer:
        """With the networks run on this very frame, unless they have seen just the same."""
        return self.answers(frame, [self._asked(query)])[0]

    def answers(self, frame: Frame, queries: Sequence[Query]) -> list[Answer]:
        """Several queries share one pass of the networks."""
        before = self.advance(frame)
        after, pinned = self.pipeline.infer(before, [self._pinned.get(one, one) for one in queries])
        self._pinned |= {asked: one for asked, one in zip(queries, pinned, strict=True) if asked != one}
        self.correct(before, after)
        return [answer for one in pinned if (answer := self.respond(one))]

    def follow(self, frame: Frame, query: Query | str | None = None) -> Answer | None:
        """By tracking alone. None before the query's first `answer`."""
        scene, asked = self.advance(frame), self._asked(query)
        if scene.keyframe is None and scene.next_id > 1:
            return Answer(
                scene, Status.NOTHING_FOUND, "The view has changed, and the networks have yet to see it."
            )
        return self.respond(self._pinned.get(asked, asked))

    def observe(self, frame: Frame) -> Scene:
        """The scene, with the networks run on this frame and no query."""
        self.answers(frame, [])
        assert self.scene
        return self.scene

    def advance(self, frame: Frame) -> Scene:
        """Make `frame` the newest."""
        view = self.pipeline.view(frame)
        if self.scene and self._tracked and _is_still(view, self._tracked):
            self.scene = replace(self.scene, view=view)
        else:
            self.scene = advance(self.scene, view) if self.scene else first_scene(view)
            self._tracked = view
            self._answers.clear()
        return self.scene

    def correct(self, before: Scene, after: Scene) -> Scene:
        """With what `Pipeline.infer` made of an earlier scene of this stream."""
        assert self.scene
        self.scene = corrected(self.scene, before, after)
        self._answers.clear()
        return self.scene

    def respond(self, query: Query) -> Answer | None:
        """For the newest frame. In a still scene it is the last answer, for as long as the depth leaves it room."""
        if self.scene is None:
            return None
        key, cloud, settings = (
            (query, self.pipeline, self.pipeline.settings),
            self.scene.view.cloud,
            self.pipeline.settings,
        )
        last = self._answers.pop(key, None)
        if last and cloud and any(measured(one, cloud, settings).overshoot for one in last.grasps):
            last = None
        if answer := last or self.pipeline.respond(self.scene, query):
            self._answers[key] = answer
        return answer

    def _asked(self, query: Query | str | None) -> Query:
        if (asked := query or self.query) is None:
            raise HagError("Give a query, to the stream or with the frame.")
        return Query(asked) if isinstance(asked, str) else asked


def _is_still(view: View, other: View) -> bool:
    frames = (view.frame, other.frame)
    return (
        len({(one.frame_id, one.why_no_geometry, one.camera_pose is None) for one in frames}) == 1
        and np.abs(view.camera.matrix - other.camera.matrix).max() < 2e-4
        and view.same_as(other)
    )
