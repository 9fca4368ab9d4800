"""The things under a paused hand, and how well each fits the story of being taken hold of."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from hag_model.contact.close_up import CloseUp
from hag_model.contact.presence import ObjectPresence
from hag_model.contact.tracks import Hand
from hag_model.media.masks import area, dilated, iou, smoothness

_MIN_QUALITY = 0.4
_SAME = 0.85  # IoU
_AREAS = (0.015, 14.0)  # squared hand sizes
_FIRM_TOUCH = (0.035, 0.12)  # squared hand sizes under the fingers; a speck is not what a hand holds
_HIDDEN = 0.8  # the likeness granted to a thing that the hand hides
_KNOB_AREAS = (
    0.4,
    1.2,
)  # squared hand sizes; a thing that is smaller may be worked without leaving its place
_UNMOVED = (0.38, 0.1)  # the evidence left for a small and for a large thing that is not seen to move
_UNMOVED_HANDLE = 0.6  # and for one that the starter takes for a handle


@dataclass(frozen=True)
class ObjectMask:
    """Each measure is in 0..1."""

    mask: np.ndarray  # bool, in the close-up
    hand: Hand  # at the moment that it holds the thing best
    distinct: float  # it has a clear outline of its own
    held: float  # the fingers are on it while it is still in its place
    leaves: float  # soon afterwards it is not in its place
    unmoved: float = 0.0  # what it counts for if it stays

    @property
    def moved(self) -> bool:
        return self.leaves > 0.3

    @property
    def evidence(self) -> float:
        return self.distinct * self.held * (self.unmoved + (1 - self.unmoved) * self.leaves)


def objects_in(view: CloseUp, moments: Sequence[Hand]) -> list[ObjectMask]:
    """Best evidence first. `moments` are the hand at its pause and in the frames beside it, in order."""
    segments = view.footage.networks.segmenter.at_points(view.rgb, view.prompts())
    grips = [view.grip(hand) for hand in moments]
    presence = ObjectPresence(view, moments[0].frame)
    things: list[ObjectMask] = []
    for index in np.argsort(-segments.quality):
        mask, quality = segments.masks[index], float(segments.quality[index])
        if (
            quality < _MIN_QUALITY
            or not _AREAS[0] < area(mask) / view.hand_size**2 < _AREAS[1]
            or area(mask & view.person) > 0.6 * area(mask)
            or any(iou(mask, thing.mask) > _SAME for thing in things)
            or not (distinct := quality * _enclosed(mask) * ramp(smoothness(mask), 0.5, 0.85))
        ):
            continue
        likeness = presence.of(mask)
        in_place = np.nan_to_num(likeness[[hand.frame - moments[0].frame for hand in moments]], nan=_HIDDEN)
        # A small thing is touched if it is covered, a large one if enough of it is.
        firm = np.clip(0.6 * area(mask), *np.multiply(_FIRM_TOUCH, view.hand_size**2))
        touch = np.array([grip[mask].sum() for grip in grips]) / firm
        held = np.sqrt(touch.clip(max=1)) * np.interp(in_place, (0.1, 0.7), (0, 1))
        best = int(np.argmax(held + [0.15 * (hand is view.hand) for hand in moments]))
        later = np.sort(likeness[moments[best].frame - moments[0].frame + 1 :])  # NaN sorts last
        later = later[~np.isnan(later)][:2]
        leaves = ramp(in_place[best] - later.mean(), 0.15, 0.6) if len(later) else 0.0
        unmoved = float(np.interp(area(mask) / view.hand_size**2, _KNOB_AREAS, _UNMOVED))
        unmoved = max(unmoved, _UNMOVED_HANDLE * view.parts["handle"][mask].mean()) * (
            1 - view.flat[mask].mean()
        )
        things.append(ObjectMask(mask, moments[best], distinct, float(held[best]), leaves, unmoved))
    return sorted(things, key=lambda thing: -thing.evidence)


def whole_of(held: ObjectMask, things: Sequence[ObjectMask], hand_size: float) -> np.ndarray:
    """The held thing, with the large, clear thing that it is a part of, or is joined to and leaves with."""
    edge = dilated(held.mask, 3)
    may_be_handle = area(held.mask) < hand_size**2 and held.leaves > 0.5

    def belongs(thing: ObjectMask) -> bool:
        if area(thing.mask & held.mask) > 0.7 * area(held.mask):
            return thing.leaves > held.leaves - 0.5
        return may_be_handle and thing.leaves > 0.5 and bool(area(thing.mask & edge))

    wholes = [thing for thing in things if thing.distinct > 0.6 and belongs(thing)]
    return held.mask | max(wholes, key=lambda thing: thing.distinct**5 * area(thing.mask), default=held).mask


def ramp(value: float, low: float, high: float) -> float:
    """0 up to `low`, rising to 1 at `high`."""
    return float(np.interp(value, (low, high), (0, 1)))


def _enclosed(mask: np.ndarray) -> float:
    """1 for a compact mask inside the close-up; less for one that runs off it, or surrounds things."""
    on_border = area(mask[[0, -1]]) + area(mask[:, [0, -1]])
    hull = max(cv2.contourArea(cv2.convexHull(cv2.findNonZero(mask.view(np.uint8)))), 1)
    surrounds = ramp(hull / mask.size, 0.1, 0.25) * (1 - ramp(area(mask) / hull, 0.7, 0.9))
    return (
        (1 - ramp(on_border / area(mask) ** 0.5, 0.2, 1.5))
        * ramp(area(mask) / hull, 0.1, 0.4)
        * (1 - surrounds)
    )
