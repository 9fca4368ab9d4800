"""The objects and handles under a paused hand, and the evidence that it takes each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hag_model.contact.close_up import CloseUp
from hag_model.contact.presence import ObjectPresence
from hag_model.contact.tracks import Hand
from hag_model.media.masks import area, components, dilated

_HANDLE = 0.25  # the starter's heat
_MAX_AREA = 14.0  # squared hand sizes
_FIRM_TOUCH = (0.035, 0.12)  # squared hand sizes under the fingers; a speck is not what a hand holds
_IN_PLACE = (0.1, 0.7)  # likenesses to the thing at rest: gone, and surely there
_FALL = (0.15, 0.6)  # in that likeness: noise, and surely gone
_HIDDEN = 0.8  # the likeness granted to a thing that the hand hides


@dataclass(frozen=True)
class ObjectMask:
    """Each measure is in 0..1."""

    mask: np.ndarray  # bool, in the close-up
    hand: Hand  # at the moment that it holds the thing best
    held: float  # the fingers are on it while it is still in its place
    leaves: float  # soon afterwards it is not in its place
    as_handle: float  # the starter's mean heat on it: a knob is worked without leaving its place

    @property
    def moved(self) -> bool:
        return self.leaves > 0.3

    @property
    def evidence(self) -> float:
        return self.held * (1 - (1 - self.leaves) * (1 - 0.6 * self.as_handle))


def objects_in(view: CloseUp, moments: Sequence[Hand]) -> tuple[list[ObjectMask], ObjectMask]:
    """Best evidence first; and the same for the place under the fingers, whatever is there.

    `moments` are the hand at its pause and in the frames beside it, in order.
    """
    grips, presence = [view.grip(hand) for hand in moments], ObjectPresence(view, moments[0].frame)
    offsets, handle = [hand.frame - moments[0].frame for hand in moments], view.parts["handle"]

    def judged(mask: np.ndarray) -> ObjectMask:
        likeness = presence.of(mask)
        in_place = np.nan_to_num(likeness[offsets], nan=_HIDDEN)
        # A small thing is touched if it is covered, a large one if enough of it is.
        firm = np.clip(0.6 * area(mask), *np.multiply(_FIRM_TOUCH, view.hand_size**2))
        touch = np.array([grip[mask].sum() for grip in grips]) / firm
        held = np.sqrt(touch.clip(max=1)) * np.interp(in_place, _IN_PLACE, (0, 1))
        best = int(np.argmax(held + [0.15 * (hand is view.hand) for hand in moments]))
        later = np.sort(likeness[offsets[best] + 1 :])
        later = later[~np.isnan(later)][:2]
        leaves = np.interp(in_place[best] - later.mean(), _FALL, (0, 1)) if len(later) else 0
        return ObjectMask(mask, moments[best], float(held[best]), float(leaves), float(handle[mask].mean()))

    things = [
        judged(mask)
        for mask in [*view.objects, *components(handle > _HANDLE, least_share=0)]
        if _could_be_held(mask, view)
    ]
    grip = view.grip(view.hand)
    return sorted(things, key=lambda thing: -thing.evidence), judged(grip >= 0.5 * grip.max())


def whole_of(held: ObjectMask, things: Sequence[ObjectMask]) -> np.ndarray:
    """The held thing, with the larger one that it is a part of and that leaves with it."""
    wholes = (
        one.mask
        for one in things
        if one.leaves > held.leaves - 0.5 and area(dilated(one.mask, 3) & held.mask) > 0.3 * area(held.mask)
    )
    return held.mask | max(wholes, key=area, default=held.mask)


def _could_be_held(mask: np.ndarray, view: CloseUp) -> bool:
    """It is no person, and no table that runs off the close-up."""
    on_border = area(mask[[0, -1]]) + area(mask[:, [0, -1]])
    fits_in_view = on_border < area(mask) ** 0.5 < _MAX_AREA**0.5 * view.hand_size
    return fits_in_view and area(mask & view.person) < 0.6 * area(mask)
