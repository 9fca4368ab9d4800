"""Finding where a hand takes hold in a clip.

A hand takes hold where it pauses on an object or a handle that then leaves its place. Each pause is tested
in turn, until one passes and the other hand has had its chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hag_model.contact.camera_motion import warp_mask
from hag_model.contact.close_up import CloseUp, reference_before
from hag_model.contact.footage import FPS, Footage
from hag_model.contact.motion import first_motion
from hag_model.contact.objects import ObjectMask, objects_in
from hag_model.contact.parts import Part, touched_part
from hag_model.contact.tracks import HandTrack, follow_hands, pauses
from hag_model.core.actions import Motion
from hag_model.media.masks import iou

_CLEAR = 0.45  # evidence that ends the search
_BELIEVABLE = 0.22
_KNOWN = 0.3  # the starter's mean heat on a part that it knows
_RIVAL = 0.5  # of the first hold's rank, past which another may be the one that was meant
_WAIT = FPS  # frames after clear evidence, for the fingers to close and the other hand to arrive
_MAX_PAUSES = 30  # each costs a pass of the networks
_MIN_REACH = 0.8  # hand sizes
_TRAVEL_FRAMES = 3 * FPS


@dataclass(frozen=True)
class Contact:
    frame: int  # when the hand holds the thing, which has not yet moved
    fingers: np.ndarray  # [2] in that frame
    part: Part
    motion: Motion
    doubt: str = ""  # why it may be the wrong part, if it may


@dataclass(frozen=True)
class Hold:
    track: HandTrack
    view: CloseUp
    things: list[ObjectMask]
    evidence: float

    @property
    def rank(self) -> float:
        """By the pixels that the hand soon covers with what it holds."""
        hand = self.view.hand
        return self.track.travel(hand.frame, hand.frame + _TRAVEL_FRAMES) * hand.size * self.evidence**0.5


def find_contacts(footage: Footage) -> list[Contact]:
    """At most two, on different things. The thing that is moved most comes first."""
    holds = _test_pauses(footage, follow_hands(footage))
    best = max((hold.evidence for hold in holds), default=0.0)
    chosen = []
    for track in dict.fromkeys(hold.track for hold in holds):
        own = [hold for hold in holds if hold.track is track]
        top = max(hold.evidence for hold in own)
        if top >= max(_BELIEVABLE, 0.55 * best):  # the last of its first good pauses: it hovers before that
            good = [hold for hold in own if hold.evidence >= 0.8 * top]
            chosen.append(
                [hold for hold in good if hold.view.hand.frame <= good[0].view.hand.frame + _WAIT][-1]
            )
    chosen.sort(key=lambda hold: -hold.rank)
    others = [hold for hold in chosen[1:] if not _same_thing(hold, chosen[0])]
    contacts = [_contact(hold) for hold in chosen[:1] + others[:1]]
    return [replace(one, doubt=_doubt(chosen[:1] + others, contacts)) for one in contacts[:1]] + contacts[1:]


def _doubt(holds: Sequence[Hold], contacts: Sequence[Contact]) -> str:
    """Of the first. Where one hand wields a thing by its handle, the other is taken to be helping."""
    on_handle = [one.part.view.parts["handle"][one.part.mask].mean() > _KNOWN for one in contacts]
    if holds[0].evidence < _CLEAR:
        return "it is unclear what the hand takes"
    if holds[1:] and holds[1].rank > _RIVAL * holds[0].rank and on_handle[1] >= on_handle[0]:
        return "two hands move two things"
    return ""


def _test_pauses(footage: Footage, tracks: Sequence[HandTrack]) -> list[Hold]:
    holds: list[Hold] = []
    last_frame = len(footage.frames)
    found = sorted(
        ((hand, track) for track in tracks for hand in pauses(track)), key=lambda pair: pair[0].frame
    )
    for hand, track in found[:_MAX_PAUSES]:
        if hand.frame > last_frame:
            break
        view = CloseUp(footage, hand, reference_before(footage, hand))
        moments = [near for near in track.hands if abs(near.frame - hand.frame) <= 1]
        things, place = objects_in(view, moments)
        # A hand that has not reached for anything is probably resting beside it.
        reached = track.hands[0].frame > 0 or track.travel(0, hand.frame) > _MIN_REACH
        evidence = 0.0
        if things:
            passing = not things[0].moved and not (reached and track.lingers(hand))
            evidence = things[0].evidence * (1 if reached else 0.6) * (0.4 if passing else 1)
            holds.append(Hold(track, view, things, evidence))
        # What it takes first may have no outline. What it takes next is not what was meant.
        if reached and max(evidence, place.evidence) >= _CLEAR:
            last_frame = min(last_frame, hand.frame + _WAIT)
    return holds


def _same_thing(first: Hold, second: Hold) -> bool:
    frame = first.view.hand.frame
    across = second.view.from_frame(frame) @ np.linalg.inv(first.view.from_frame(frame))
    mask = second.things[0].mask
    return iou(warp_mask(first.things[0].mask, across, mask.shape), mask) > 0.5


def _contact(hold: Hold) -> Contact:
    thing = hold.things[0]
    part = touched_part(hold.view, hold.things)
    return Contact(
        thing.hand.frame,
        thing.hand.fingers,
        part,
        first_motion(hold.view.footage, hold.track, thing.hand.frame, part),
    )
