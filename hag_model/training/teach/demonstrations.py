"""From a clip to its training target, and to what its review shows. The clip's frames are not kept."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hag_model.contact.camera_motion import warp_points
from hag_model.contact.footage import FPS, MAX_SECONDS, ClipNetworks, Footage, read_footage
from hag_model.contact.pointing import Mark, marked_contact
from hag_model.contact.search import Contact, find_contacts
from hag_model.core.actions import MOTION_NAMES, Motion
from hag_model.core.errors import CancelledError, HagError
from hag_model.drawing.review import choice_picture, contact_panels
from hag_model.media.sources import FrameSource
from hag_model.perception.regions import find_regions
from hag_model.training.teach.targets import TrainingTarget, target_from

_BEFORE, _AFTER = 4, 6  # seconds that are read around a mark
_LIKELY_PARTS = 6


class UnusableClipError(HagError):
    """The clip cannot be read, or its contact is in doubt. The other clips may still teach."""

    def __init__(
        self, message: str, reason: str = "cannot be read", picture: np.ndarray | None = None
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.picture = picture  # from which to read a correction


@dataclass(frozen=True)
class Demonstrated:
    clip: Path
    target: TrainingTarget
    motion: Motion
    summary: str
    panels: list[np.ndarray]


def read_clip(source: FrameSource, networks: ClipNetworks, mark: Mark | None = None) -> Footage:
    start, stop = 0.0, float(MAX_SECONDS)
    if mark:
        start, stop = max(0.0, mark.time - int(min(mark.time, _BEFORE) * FPS) / FPS), mark.time + _AFTER
    try:
        footage = read_footage(source.frames(FPS, start, stop), networks, source.path.name)
    except CancelledError:
        raise
    except HagError as error:
        raise UnusableClipError(str(error)) from None
    if mark and mark.time > footage.frames[-1].time + 1:
        raise HagError(f"{mark} is past the end of {source.path}, at {footage.frames[-1].time:.1f} s.")
    return footage


def study(source: FrameSource, networks: ClipNetworks, mark: Mark | None = None) -> Demonstrated:
    footage = read_clip(source, networks, mark)
    contacts = [marked_contact(footage, mark)] if mark else find_contacts(footage)
    if not contacts or contacts[0].doubt:
        raise _unusable(source.path, footage, contacts)
    first, marks = contacts[0], [_mark(contact) for contact in contacts]
    panels = [
        contact_panels(
            footage.frames[one.frame],
            one.fingers,
            one.part.view.rgb,
            one.part.whole,
            one.part.mask,
            f"{title}: {named}",
        )
        for one, named, title in zip(contacts, marks, ("Part taught", "Not taught"), strict=False)
    ]
    summary = (
        f"{source.path}: contact at {footage.frames[first.frame].time:.1f} s, on the part at {marks[0]}."
    )
    summary += f" The hand {MOTION_NAMES[first.motion]}."
    summary += "".join(f" The other hand holds {other}; --point teaches that instead." for other in marks[1:])
    return Demonstrated(source.path, target_from(first), first.motion, summary, panels)


def _unusable(clip: Path, footage: Footage, contacts: list[Contact]) -> UnusableClipError:
    """Its picture has the contacts that are in doubt, and then the handles that the starter sees."""
    frame = contacts[0].part.view.rest.frame if contacts else 0
    scene, time = footage.sharp_frame(frame), _rounded_down(footage.frames[frame].time)
    scale = footage.full_size[0] / scene.shape[1]
    points = [np.array(mark.pixels) for mark in map(_mark, contacts) if mark.time == time]
    for region in find_regions(footage.networks.observe(scene).parts["handle"], 0.2, _LIKELY_PARTS):
        if all(
            np.linalg.norm(region.centre * scale - point) > 0.015 * footage.full_size[0] for point in points
        ):
            points.append(region.centre * scale)
    if contacts:
        reason = contacts[0].doubt
    else:
        hands = any(masks.hand.any() for masks in footage.people)
        reason = "no hand takes hold of an object or a handle" if hands else "no hand is seen"
        reason += f" in its first {footage.frames[-1].time:.0f} s"
    marks = [Mark(tuple(point), time) for point in points]
    likely = f" Likely parts, for --point: {' '.join(map(str, marks))}" if marks else ""
    picture = choice_picture(
        scene,
        footage.full_size,
        [(one.pixels, str(one)) for one in marks],
        f"At {time:.2f} s. Not taught: {reason}.",
    )
    return UnusableClipError(f"{clip}: {reason}.{likely}", reason, picture)


def _mark(contact: Contact) -> Mark:
    view, footage = contact.part.view, contact.part.view.footage
    point = (
        warp_points(contact.part.point, np.linalg.inv(view.from_rest))
        * footage.full_size[0]
        / footage.shape[1]
    )
    return Mark(tuple(point), _rounded_down(footage.frames[view.rest.frame].time))


def _rounded_down(time: float) -> float:
    return float(np.floor(time * 100 + 1e-6) / 100)
