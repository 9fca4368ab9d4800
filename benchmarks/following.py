"""Identity and accuracy of the tracked scene, on films of scanned objects: python -m benchmarks.following DATA

DATA holds a clone of YCB_Dataset. Each inference takes a sixth of a second and then rests for a quarter, as on two
AVX2 cores. Settings are chosen with --tuning, whose scenes and scans are not the ones reported.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from benchmarks.grasps import named_scans
from hag_model import Pipeline, Query, Stream
from hag_model.core.progress import track
from hag_model.geometry.transform import Transform
from hag_model.grasping import Candidate, lift_depth
from hag_model.pipeline import Answer
from hag_model.scene import Scene
from tools.simulation import TEST_SEEDS, TUNING_SEEDS, films
from tools.simulation.films import FilmSet, Shot

_INFERENCE, _REST = 1 / 6, 1 / 4  # seconds
_TOLERANCE = 0.01  # metres
MOTIONS = {  # the event, and whether the camera's pose is given
    "Objects on a conveyor": (films.conveyor, True),
    "A wrist camera, with its pose": (films.wrist_camera, True),
    "A moving camera, with no pose": (films.wrist_camera, False),
}
EVENTS = {  # the event, and whether the target has a twin beside it
    "Hidden for 2 s": (films.hidden, False),
    "Hidden, beside its twin": (films.hidden, True),
    "Taken away while hidden": (films.taken, False),
    "Swapped while hidden": (films.swapped, False),
    "Snatched from beside its twin": (films.snatched, True),
}


def replay(stream: Stream, shots: Sequence[Shot], query: Query) -> Iterator[tuple[Shot, Answer | None]]:
    """As the node runs: each inference is applied some frames after the one that it saw."""
    yield shots[0], stream.answer(shots[0].frame, query)
    pending, due = None, 0.0
    for shot in shots[1:]:
        scene, now = stream.advance(shot.frame), shot.frame.time
        if pending and now >= due:
            stream.correct(*pending)
            pending, due = None, now + _REST
        elif not pending and now >= due and not scene.observed:
            pending, due = (scene, stream.pipeline.infer(scene, [query])[0]), now + _INFERENCE
        yield shot, stream.respond(query)


def ids_of(scene: Scene, shot: Shot) -> dict[int, int]:
    """For each body that is outlined with an IoU of a half or more, its object's id."""
    pairs = ((int(np.bincount(shot.bodies[one.mask], minlength=1).argmax()), one) for one in scene.objects)
    return {
        body: one.id
        for body, one in pairs
        if body and (one.mask & (shot.bodies == body)).sum() > 0.5 * (one.mask | (shot.bodies == body)).sum()
    }


def body_under(grasp: Candidate, shot: Shot) -> int:
    """The one with the most points between the fingers, or just around them."""
    assert grasp.pose and grasp.width and shot.frame.intrinsics
    pose = Transform(np.linalg.inv(shot.camera) @ grasp.pose.matrix)
    on_any = shot.bodies > 0
    points = pose.inverse.apply(lift_depth(shot.depth, shot.frame.intrinsics)[on_any])
    held = (np.abs(points - (0, 0, -0.025)) < (0.015, grasp.width / 2, 0.03)).all(axis=1)
    return int(np.bincount(shot.bodies[on_any][held], minlength=1).argmax())


def score_motion(pipeline: Pipeline, shots: Sequence[Shot]) -> Counter[str]:
    """Of every object that is outlined on the first frame, while most of it is in view."""
    counts, places, ids = Counter[str](), defaultdict(list), dict[int, int]()
    for shot, answer in replay(Stream(pipeline), shots, Query("pick_up")):
        now = ids_of(answer.scene, shot) if answer else {}
        if not ids:
            ids, graspable = (
                now,
                {one.object_id for one in answer.candidates if one.has_pose} if answer else set(),
            )
        for body, number in ids.items():
            if (shot.bodies == body).sum() < 0.7 * (shots[0].bodies == body).sum():
                continue
            own = (one for one in answer.candidates if one.object_id == number) if answer else iter(())
            grasp = next((one for one in own if one.has_pose), None)
            counts.update(frames=1, graspable=number in graspable, posed=number in graspable and bool(grasp))
            counts.update(last=shot is shots[-1], kept=shot is shots[-1] and now.get(body) == number)
            if grasp:
                world = grasp if shot.frame.camera_pose is not None else grasp.transformed(shot.camera)
                places[body].append(shot.poses[body].inverse.apply(np.array(world.position)))
    for own_places in places.values():
        errors = np.linalg.norm(own_places - np.median(own_places, axis=0), axis=1)
        counts.update(grasps=len(errors), steady=int((errors < _TOLERANCE).sum()))
    return counts


def score_event(pipeline: Pipeline, shots: Sequence[Shot], target: int) -> Counter[str]:
    """The target is asked for by its id."""
    stream = Stream(pipeline)
    if (number := ids_of(stream.observe(shots[0].frame), shots[0]).get(target)) is None:
        return Counter()
    counts = Counter(films=1)
    for shot, answer in replay(stream, shots, Query("pick_up", object_id=number)):
        grasps = [one for one in answer.candidates if one.has_pose] if answer else []
        counts.update(wrong=any(body_under(one, shot) not in (0, target) for one in grasps))
    assert stream.scene
    is_there = bool((shots[-1].bodies == target).any())
    right = ids_of(stream.scene, shots[-1]).get(target) == number if is_there else number in stream.scene.gone
    return counts + Counter(right=right)


def without_pose(shot: Shot) -> Shot:
    return replace(shot, frame=replace(shot.frame, camera_pose=None))


def film_set(data: Path, seed: int, tuning: bool, twin: bool = False) -> FilmSet:
    scans = list(named_scans(data, tuning))
    return FilmSet(
        [scans[index] for index in np.random.default_rng(seed).permutation(len(scans))[:6]], seed, twin
    )


def main(data: Path, count: int = 12, model: str = "starter", tuning: bool = False) -> None:
    pipeline, seeds = Pipeline.load(model), (TUNING_SEEDS if tuning else TEST_SEEDS)[:count]
    print(
        "| 30 Hz, 0.2 m/s | Frames with a pose | Within 10 mm | Objects that keep their id |\n|---|---|---|---|"
    )
    for title, (event, told) in MOTIONS.items():
        total = Counter[str]()
        for stage in (film_set(data, seed, tuning) for seed in track(seeds, title)):
            total += score_motion(
                pipeline, [one if told else without_pose(one) for one in stage.film(event, 1.5, 30)]
            )
        shares = f"{total['posed'] / total['graspable']:.1%} | {total['steady'] / total['grasps']:.1%}"
        print(f"| {title} | {shares} | {total['kept']} of {total['last']} |", flush=True)
    print("\n| 10 Hz | Frames with a pose on another object | Ends with its id, or as gone |\n|---|---|---|")
    for title, (event, twin) in EVENTS.items():
        total = Counter()
        for stage in (film_set(data, seed, tuning, twin) for seed in track(seeds, title)):
            total += score_event(pipeline, list(stage.film(event, 4.6, 10)), stage.target)
        print(f"| {title} | {total['wrong']} | {total['right']} of {total['films']} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
