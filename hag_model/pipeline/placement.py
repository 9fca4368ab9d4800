"""`place`: where in a scene something can be put down."""

import re
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from hag_model.geometry.transform import axes_around, vector
from hag_model.grasping import Candidate, Reason
from hag_model.grasping.constraints import OF_PEOPLE, OF_SPACE, Situation, allowed
from hag_model.grasping.grasp import Grasp
from hag_model.grasping.placing import Spot, spots_on, spots_on_object
from hag_model.media.masks import grown
from hag_model.pipeline.choosing import Choice, by_id, choose, grid_window
from hag_model.pipeline.planning import Planner
from hag_model.pipeline.records import NOTHING_THERE, Answer, Query, Status
from hag_model.scene.records import Scene, Track
from hag_model.scene.sighting import measured_pixels
from hag_model.selection.phrases import SUPPORTS

_DEFAULT_RADIUS = 0.05  # metres
_ON_PLANE = 0.003  # metres past its noise
_MOST = 10
_CIRCLE = np.exp(2j * np.pi * np.arange(16) / 16)


def destination(query: Query) -> Query:
    """The query for the object to put it on or in, which selects none if that is a support."""
    words = re.sub(r"^(on top of|onto|on|into|inside|in) ", "", query.object.casefold().replace("_", " "))
    return replace(query, object="" if words.removeprefix("the ") in SUPPORTS else words, object_id=0)


def answer_place(planner: Planner, query: Query) -> Answer | None:
    scene, where = planner.scene, destination(query)
    if not scene.view.cloud:
        return Answer(
            scene, Status.NOTHING_FOUND, f"place needs depth. {scene.frame.why_no_geometry}".strip()
        )
    if isinstance(radius := _radius(scene, query), Choice):
        return Answer(scene, radius.status, radius.message, object_missing=True)
    on_support = not where.selects or where.pointed_id == NOTHING_THERE
    if (choice := Choice() if on_support else choose(scene, where)) is None:
        return None
    if choice.status is not Status.OK:
        return Answer(
            scene, choice.status, choice.message, object_missing=choice.status is not Status.NOT_UNDERSTOOD
        )

    assert scene.keyframe
    key = (query, planner.settings, scene.view.camera.parent)
    to_keyframe = scene.keyframe.odometry @ scene.odometry.pose.inverse
    if key not in scene.keyframe.notes:  # found once for each keyframe, so that they hold still
        spots = _spots(planner, query, list(choice.matches), radius)
        scene.keyframe.notes[key] = [(number, spot.moved(to_keyframe)) for number, spot in spots]
    candidates, reason = list[Candidate](), None
    matches = {one.id: match for one, match in choice.matches.items()}
    for number, spot in scene.keyframe.notes[key]:
        outcome = _checked(planner, spot.moved(to_keyframe.inverse), number, radius, query.object_id)
        if isinstance(outcome, Reason):
            reason = outcome
        elif len(candidates) < min(_MOST, planner.settings.max_candidates):
            candidates.append(replace(outcome, match=matches.get(number, 1.0)))
    if candidates:
        return Answer(scene, Status.OK, "", candidates, paint=lambda heat: _paint(heat, candidates))
    why = f"No free, level spot {200 * radius:.0f} cm across is in view and in reach."
    return Answer(
        scene,
        Status.NOTHING_FOUND,
        why + " People are near those that are free." * (reason is Reason.NEAR_PERSON),
    )


def _radius(scene: Scene, query: Query) -> float | Choice:
    """Of the circle in which the thing fits however it is turned. A held object may be out of sight by now."""
    size: tuple[float, ...] | None = query.size[:2]
    if query.object_id and not size:
        track = scene.track(query.object_id)
        if not (size := vector(track.box.size) if track and track.box else scene.gone.get(query.object_id)):
            found = by_id(scene, query.object_id)
            return replace(
                found,
                status=found.status or Status.NOTHING_FOUND,
                message=f"{found.message} Give its size.".strip(),
            )
    assert size is not None
    return _DEFAULT_RADIUS if not size else float(np.linalg.norm(size[:2])) / 2


def _spots(planner: Planner, query: Query, targets: list[Track], radius: float) -> Iterator[tuple[int, Spot]]:
    """Each with the id of what it is on."""
    scene, settings, cloud = planner.scene, planner.settings, planner.scene.view.cloud
    assert cloud
    usable, wanted = cloud.points[2] < settings.reach, np.zeros(scene.view.shape, bool)
    wanted[grid_window(scene, query)] = True
    usable &= ~grown(scene.keep_out.robots, 1)
    if query.object_id:
        usable &= ~grown(scene.grid_labels == query.object_id, 1)
    for track in targets:
        own = scene.grid_labels == track.id
        body, others = (
            cloud.points[:, measured_pixels(scene.view, own)].T,
            cloud.points[:, usable & ~grown(own, 1)].T,
        )
        yield from (
            (track.id, spot)
            for spot in spots_on_object(body, others, scene.up, radius, scene.view.camera, settings)
        )
    for surface in () if targets else scene.surfaces:
        heights = surface.plane.heights(cloud.points.reshape(3, -1)).reshape(scene.view.shape)
        bare = usable & (np.abs(heights) < surface.plane.roughness + _ON_PLANE) & (scene.grid_labels == 0)
        free, others = (
            cloud.points[:, mask].T for mask in (bare & wanted & ~scene.keep_out.people, usable & ~bare)
        )
        spots = list(
            spots_on(free, others, surface.plane.normal.astype(float), radius, scene.view.camera, settings)
        )
        if query.at is not None:
            spots.sort(
                key=lambda one: np.hypot(
                    *scene.view.intrinsics.project(one.position[None])[0] * scene.view.step - query.at
                )
            )
        yield from ((surface.id, spot) for spot in spots)


def _checked(planner: Planner, spot: Spot, number: int, radius: float, held: int) -> Candidate | Reason:
    """A gripper that comes straight down to just above the spot must pass what a grasp must."""
    scene, settings, camera = planner.scene, planner.settings, planner.scene.view.camera
    for track in (one for one in scene.visible if one.id not in (number, held)):
        offsets = track.points - spot.position
        rise = offsets @ scene.up
        if np.count_nonzero((np.square(offsets).sum(axis=1) - rise**2 < radius**2) & (rise > 0.01)) > 5:
            return Reason.BLOCKED
    axes = axes_around(-scene.up)
    gripper = Grasp(
        spot.position + settings.finger_length / 2 * scene.up, axes, max(2 * radius, 0.01), scene.up
    )
    now = Situation(planner.space, settings, camera, scene.up, np.empty((0, 3)), held)
    if isinstance(outcome := next(allowed([gripper], now, (*OF_SPACE[2:], *OF_PEOPLE))), Reason):
        return outcome
    ring = spot.position + radius * np.column_stack([_CIRCLE.real, _CIRCLE.imag]) @ axes[:2]
    pixels = scene.view.intrinsics.project(np.vstack([spot.position, ring])) * scene.view.step
    pose, up = camera @ replace(gripper, position=spot.position).pose, vector(camera.rotate(scene.up))
    return Candidate(
        spot.score,
        float(pixels[0, 0]),
        float(pixels[0, 1]),
        pixels[1:].astype(np.float32),
        pose.position,
        pose.orientation,
        0.0,
        heat=spot.score,
        quality=spot.score,
        object_id=number,
        direction=up,
        center=pose.position,
        normal=up,
        axis=vector(pose.rotation[:, 0]),
        size=(2 * spot.room, 2 * spot.room, 0.0),
    )


def _paint(heat: np.ndarray, spots: list[Candidate]) -> None:
    for spot in reversed(spots):
        cv2.fillPoly(heat, [np.rint(spot.outline).astype(np.int32)], (spot.score,))
