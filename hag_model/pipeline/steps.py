"""The pipeline's two steps: the slow one that runs the networks, and the quick one that answers."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from hag_model.core.actions import action_index
from hag_model.core.errors import NotUnderstoodError
from hag_model.geometry.cloud import Cloud
from hag_model.grasping import Candidate, GraspSettings, Reason
from hag_model.grasping.candidate import why_no_cloud
from hag_model.grasping.ranking import Ranked, in_turns
from hag_model.grasping.settings import DEFAULT_SETTINGS
from hag_model.media.frame import Frame
from hag_model.media.image import check_rgb, roi_window
from hag_model.models.model_file import ModelFile
from hag_model.perception.recognition import shared_recognizer
from hag_model.pipeline.choosing import Choice, check_in_image, choose, pinned
from hag_model.pipeline.grounding import Grounded, ground, on_grid, paint
from hag_model.pipeline.placement import answer_place, destination
from hag_model.pipeline.planning import Plan, Planner
from hag_model.pipeline.records import PICK_UP, PLACE, Answer, Query, Status
from hag_model.runtime.grounder import Grounder
from hag_model.scene.observer import Wanted, observe, with_people
from hag_model.scene.records import Scene, Track
from hag_model.scene.tracking import first_scene
from hag_model.scene.view import View
from hag_model.selection.phrases import parse
from hag_model.selection.select import Selection, recognise_for, select


class Pipeline:
    """It keeps no state. One thread may `infer` while another calls `respond`."""

    def __init__(self, grounder: Grounder, settings: GraspSettings = DEFAULT_SETTINGS) -> None:
        self.grounder, self.settings = grounder, settings

    @classmethod
    def load(
        cls,
        model: str | Path | ModelFile | None = None,
        device: str = "auto",
        settings: GraspSettings = DEFAULT_SETTINGS,
    ) -> "Pipeline":
        """Load a model file, or the starter, on `auto`, `cpu`, `cuda` or `cuda:N`."""
        return cls(Grounder.load(model, device), settings)

    @property
    def actions(self) -> tuple[str, ...]:
        """The model's, and `place` unless it has been taught one of that name."""
        return tuple(dict.fromkeys((*self.grounder.actions, PLACE)))

    def scene(self, frame: Frame) -> Scene:
        """From this frame alone."""
        return self.infer(first_scene(self.view(frame)), [])[0]

    def answer(self, source: Frame | Scene, query: Query | str) -> Answer:
        """From one frame, or from a scene that was made of one. A plain string is an action."""
        scene = first_scene(self.view(source)) if isinstance(source, Frame) else source
        query = Query(query) if isinstance(query, str) else query
        self._recognise(scene, query)  # noted with the caller's own scene, where the next name finds it
        scene, (query,) = self.infer(scene, [query])
        answer = self.respond(scene, query)
        assert answer
        return answer

    def explain(self, scene: Scene, words: str) -> Selection:
        """Which of the scene's loose objects a phrase means, and why each other one is not meant."""
        recognise_for(scene, phrase := parse(words), shared_recognizer(self.grounder.device_name))
        return select(scene, phrase, [one for one in scene.tracks if not one.sighting.fixed])

    def view(self, frame: Frame) -> View:
        check_rgb(frame.rgb)
        if (
            frame.depth is None
            or frame.intrinsics is None
            or why_no_cloud(frame.rgb.shape, frame.depth, frame.intrinsics, self.settings)
        ):
            return View.of(frame, None)
        return View.of(frame, Cloud(frame.depth, frame.intrinsics, self.settings.depth_scale))

    def infer(self, scene: Scene, queries: Sequence[Query]) -> tuple[Scene, list[Query]]:
        """The scene as the networks correct it, ready to answer the queries, whose points are now objects."""
        for query in queries:
            action_index(query.action, self.actions)
            check_in_image(scene, query)
        wanted = {one for query in queries if not self._places(query) for one in self._wanted(query)}
        if is_new := not (scene.observed and scene.keyframe and wanted <= scene.keyframe.wanted):
            scene = observe(scene, self.grounder, wanted)
        queries = [pinned(scene, query) for query in queries]
        for query in queries:
            self._recognise(scene, query)
            if not self._places(query) and (choice := choose(scene, query)):
                scene = self._study(scene, query, list(choice.matches), is_new)
        return scene, queries

    def respond(self, scene: Scene, query: Query) -> Answer | None:
        """None until `infer` has been given the query, or since a cut."""
        if scene.keyframe is None or (query.at is not None and not query.pointed_id):
            return None
        planner = Planner(scene, self.settings)
        if self._places(query):
            return answer_place(planner, query)
        if self._wanted(query)[0] not in scene.keyframe.wanted or (choice := choose(scene, query)) is None:
            return None
        if choice.status is not Status.OK:
            return Answer(
                scene,
                choice.status,
                choice.message,
                object_missing=choice.status is not Status.NOT_UNDERSTOOD,
            )
        key = self._key(scene, query)
        studied = {one: one.sighting.notes[key] for one in choice.matches if key in one.sighting.notes}
        if choice.matches and not studied:
            return None
        candidates = self._candidates(planner, query, choice, studied)

        def paint_all(canvas: np.ndarray) -> None:
            for track, (grounded, _) in studied.items():
                paint(canvas, scene, track, grounded.heat)
            if query.roi:
                window = roi_window(query.roi, *canvas.shape[::-1])
                inside, canvas[:] = canvas[window].copy(), 0
                canvas[window] = inside

        why = (
            _why_no_pose(candidates, scene.frame)
            if candidates
            else self._why_nothing(query, [one for one, _ in studied.values()])
        )
        status = Status.OK if candidates else Status.NOTHING_FOUND
        return Answer(
            scene,
            status,
            f"{why} {scene.message}".strip(),
            candidates,
            grasps=planner.checked,
            paint=paint_all,
        )

    def _recognise(self, scene: Scene, query: Query) -> None:
        with suppress(NotUnderstoodError):  # the answer will say so
            if words := destination(query).object if self._places(query) else query.object:
                recognise_for(scene, parse(words), shared_recognizer(self.grounder.device_name))

    def _places(self, query: Query) -> bool:
        return query.action == PLACE and PLACE not in self.grounder.actions

    def _wanted(self, query: Query) -> list[Wanted]:
        """The heatmaps that it needs: its action's, and that of any part which the action avoids."""
        action, fixed = (
            self.grounder.action(query.action),
            None if query.action == PICK_UP else self.settings.threshold,
        )
        names = [
            action.name,
            *[action.avoids] * (action.name == PICK_UP and action.avoids in self.grounder.actions),
        ]
        return [Wanted(self.grounder.serial, name, query.roi, fixed) for name in names]

    def _key(self, scene: Scene, query: Query) -> tuple[object, ...]:
        """Of what is noted with an object for this query, and for any like it."""
        return (
            self._wanted(query)[0],
            query.selects,
            self.settings,
            scene.view.camera.parent,
            scene.view.cloud is None,
        )

    def _study(self, scene: Scene, query: Query, tracks: list[Track], is_new: bool) -> Scene:
        """Notes each object's heat and plans. The scene gains any people whom a close-up shows."""
        key, wanted, action = self._key(scene, query), self._wanted(query), self.grounder.action(query.action)
        planner = Planner(scene, self.settings)
        for track in tracks:
            notes = track.sighting.notes
            if key in notes:
                (grounded, earlier), moved = notes[key], track.pose
                if not is_new or planner.still_holds(track, earlier):
                    continue
            else:
                grounded = ground(scene, track, wanted, self.grounder, query.selects, self.settings.threshold)
                last, moved = track.sighting.earlier or ({}, track.pose)
                earlier, moved = last[key][1] if key in last else [], track.pose @ moved
            notes[key] = grounded, planner.plan(track, grounded, action, earlier, moved)
            if grounded.people is not None and grounded.people.any():
                scene = with_people(scene, on_grid(scene, track, grounded.people) > 0.5)
        return scene

    def _candidates(
        self,
        planner: Planner,
        query: Query,
        choice: Choice,
        studied: dict[Track, tuple[Grounded, list[Plan]]],
    ) -> list[Candidate]:
        action, scene = self.grounder.action(query.action), planner.scene

        def of(track: Track, plan: Plan, place: int) -> Iterator[Ranked]:
            """A phrase has put its matches in order. Otherwise a pile is cleared from the top."""
            first = -place if query.object else _height_in_pile(scene, track) * (query.action == PICK_UP)
            for priority, candidate in planner.candidates(
                track, studied[track][0], plan, action, choice.matches[track]
            ):
                yield 10 * first + priority, candidate

        sources = [
            of(track, plan, place)
            for place, (track, (_, plans)) in enumerate(studied.items())
            for plan in plans
        ]
        return in_turns(sources, self.settings.max_candidates, seconds_after_refusal=query.action != PICK_UP)

    def _why_nothing(self, query: Query, grounded: list[Grounded]) -> str:
        if query.action == PICK_UP and not grounded:
            return "There is no loose object in view."
        peak, threshold = (
            max((float(one.heat.max()) for one in grounded), default=0.0),
            self.settings.threshold,
        )
        where, cure = (
            ("on that object", "")
            if query.selects
            else ("in view", " If the object is small, zoom in with roi.")
        )
        if peak >= threshold:
            return (
                f"Nothing {where} affords {query.action}: the heat passes {threshold:g} only in specks.{cure}"
            )
        why = f"the heatmap peaks at {peak:.2f}, and a region needs {threshold:g}"
        return f"Nothing {where} affords {query.action}: {why}.{cure}"


def _height_in_pile(scene: Scene, track: Track, limit: int = 5) -> int:
    under = filter(None, map(scene.track, track.rests_on if limit else ()))
    return max((1 + _height_in_pile(scene, one, limit - 1) for one in under), default=0)


def _why_no_pose(candidates: Sequence[Candidate], frame: Frame) -> str:
    """Each reason once. The frame's source knows best why depth or intrinsics are lacking."""

    def in_words(candidate: Candidate, reason: Reason) -> str:
        if candidate.under:
            upper = " and ".join(map(str, candidate.under))
            return f"Object {candidate.object_id} is under object {upper}, which must be taken first."
        return (
            frame.why_no_geometry
            if frame.why_no_geometry and reason in (Reason.NO_DEPTH, Reason.NO_INTRINSICS)
            else reason.message
        )

    return " ".join(dict.fromkeys(in_words(one, one.reason) for one in candidates if one.reason))
