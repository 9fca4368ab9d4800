"""Which of a scene's objects a query is about."""

from dataclasses import dataclass, field, replace

import numpy as np

from hag_model.core.errors import NotUnderstoodError, RoiError
from hag_model.media.image import roi_window
from hag_model.pipeline.records import NOTHING_THERE, PICK_UP, Query, Status
from hag_model.scene.records import Presence, Scene, Track
from hag_model.selection.phrases import parse
from hag_model.selection.select import is_recognised, select

_NEAR_LOOSE, _NEAR_FIXED = 0.008, 0.2  # of the image's longer side, by which a point may miss its object


@dataclass(frozen=True)
class Choice:
    """The visible objects that are meant, best first, with how sure each is; or why there is none."""

    matches: dict[Track, float] = field(default_factory=dict)
    status: Status = Status.OK
    message: str = ""


def choose(scene: Scene, query: Query) -> Choice | None:
    """None until the objects have been recognised."""
    tracks = [one for one in scene.tracks if not (one.sighting.fixed and query.action == PICK_UP)]
    if query.roi:
        inside = np.unique(scene.grid_labels[grid_window(scene, query)])
        tracks = [one for one in tracks if one.id in inside]
    if query.at is not None:
        found = by_id(scene, query.pointed_id)
        lost = f"There is no object at {query.at[0]:g},{query.at[1]:g}, or it has gone. Point at it again."
        why = found.message if found.status is Status.OBJECT_HIDDEN else lost
        return found if found.matches else Choice(status=Status.NOTHING_FOUND, message=why)
    if query.object_id:
        return by_id(scene, query.object_id)
    if not query.object:
        return Choice({one: 1.0 for one in tracks if one.presence is Presence.VISIBLE})
    try:
        if not is_recognised(scene, phrase := parse(query.object)):
            return None
        selection = select(scene, phrase, tracks)
    except NotUnderstoodError as error:
        return Choice(status=Status.NOT_UNDERSTOOD, message=str(error))
    visible = {one.id: one for one in scene.visible}
    if matches := {
        visible[number]: match for number, match in selection.matches.items() if number in visible
    }:
        return Choice(matches)
    why = f"The {phrase.description} is hidden." if selection.matches else selection.message
    return Choice(status=Status.NOTHING_FOUND, message=why or f"There is no {phrase.description} in view.")


def by_id(scene: Scene, number: int) -> Choice:
    if (track := scene.track(number)) and track.presence is Presence.VISIBLE:
        return Choice({track: 1.0})
    if track:
        return Choice(status=Status.OBJECT_HIDDEN, message=f"Object {number} is hidden, or out of view.")
    if 0 < number < scene.next_id and number not in (one.id for one in scene.surfaces):
        return Choice(status=Status.OBJECT_GONE, message=f"Object {number} has gone from the scene.")
    known = ", ".join(str(one.id) for one in scene.objects) or "none"
    return Choice(
        status=Status.UNKNOWN_OBJECT, message=f"There has been no object {number}. In view are: {known}."
    )


def check_in_image(scene: Scene, query: Query) -> None:
    height, width = scene.frame.rgb.shape[:2]
    roi_window(query.roi, width, height)
    if (
        query.at is not None
        and not query.pointed_id
        and not (0 <= query.at[0] < width and 0 <= query.at[1] < height)
    ):
        raise RoiError(f"The point {query.at[0]:g},{query.at[1]:g} is outside the {width}x{height} image.")


def pinned(scene: Scene, query: Query) -> Query:
    """A point is taken up once. Something else may lie there later."""
    if query.at is None or query.pointed_id:
        return query
    pixels = np.argwhere(scene.grid_labels)
    distances = np.linalg.norm(pixels[:, ::-1] * scene.view.step - query.at, axis=1) / max(
        scene.frame.rgb.shape
    )
    ids, fixed = scene.grid_labels[tuple(pixels.T)], [one.id for one in scene.visible if one.sighting.fixed]
    may_be_fixed = query.action != PICK_UP
    distances /= np.where(np.isin(ids, fixed), _NEAR_FIXED if may_be_fixed else 1e-9, _NEAR_LOOSE)
    return replace(
        query, pointed_id=int(ids[distances.argmin()]) if distances.min(initial=2) < 1 else NOTHING_THERE
    )


def grid_window(scene: Scene, query: Query) -> tuple[slice, ...]:
    step, window = scene.view.step, roi_window(query.roi, *scene.frame.rgb.shape[1::-1])
    return tuple(slice(one.start // step, -(-one.stop // step)) for one in window)
