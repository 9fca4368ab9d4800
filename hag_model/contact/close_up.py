"""A square close-up of the place where a hand paused, seen before the hand came."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hag_model.contact.camera_motion import warp_mask, warp_points
from hag_model.contact.footage import Footage, Observation
from hag_model.contact.tracks import Hand
from hag_model.media.image import resize

_LOOK_BACK = 25  # frames
_LEAD = 3  # frames; any later, the hand may have moved the thing already
_AS_CLEAR = 0.08  # of the place; the earliest frame that is about as clear as the best one wins
_GRID = np.stack(np.meshgrid(*[np.linspace(-1.3, 1.3, 21)] * 2), axis=-1).reshape(-1, 2)  # hand sizes
_NEARNESS = np.exp(-(_GRID**2).sum(axis=1))
SIDE = 384
_OUT_OF_REACH = (0.08, 0.16)  # metres behind a hand, over which a surface ceases to be what it holds
_HANDS_ACROSS = 6.5


@dataclass(frozen=True)
class ReferenceFrame:
    frame: int
    scene: np.ndarray  # that frame, sharper: uint8 RGB
    from_hand: np.ndarray  # the homography [3, 3] from the hand's frame to this one


def reference_before(footage: Footage, hand: Hand) -> ReferenceFrame:
    chain = footage.camera.back_from(hand.frame, hand.fingers)
    place = hand.fingers + hand.size * _GRID
    frames = range(max(0, hand.frame - _LOOK_BACK), max(0, hand.frame - _LEAD) + 1)
    hidden = []
    for frame in frames:
        points, masks = warp_points(place, chain[frame]), footage.people[frame]
        # A torso may be behind the object, where a hand seldom is.
        covers = [values_at(mask, points, outside=True) for mask in (masks.hand, masks.person)]
        hidden.append(np.average(np.mean(covers, axis=0), weights=_NEARNESS))
    frame = frames[np.flatnonzero(hidden <= np.min(hidden) + _AS_CLEAR)[0]]
    return ReferenceFrame(frame, footage.sharp_frame(frame), chain[frame])


def values_at(mask: np.ndarray, points: np.ndarray, outside: bool = False) -> np.ndarray:
    """bool [n]: the mask at `points` [n, 2]."""
    limit = np.array(mask.shape[::-1]) - 1
    nearest = np.rint(points).clip(0, limit).astype(int)
    return np.where((np.abs(points - nearest) > 1).any(axis=1), outside, mask[nearest[:, 1], nearest[:, 0]])


class CloseUp:
    """Masks are [SIDE, SIDE], and points and sizes are in the close-up's pixels.

    `square` is (x, y, side) in the rest frame. By default it is centred on the fingers.
    """

    def __init__(
        self, footage: Footage, hand: Hand, rest: ReferenceFrame, square: np.ndarray | None = None
    ) -> None:
        self.footage, self.hand, self.rest = footage, hand, rest
        if square is None:
            square = np.append(warp_points(hand.fingers, rest.from_hand), _HANDS_ACROSS * hand.size)
        sharpness = rest.scene.shape[1] / footage.shape[1]
        side = round(min(square[2] * sharpness, *rest.scene.shape[:2]))
        corner = square[:2] * sharpness - side / 2
        left, top = np.clip(corner, 0, np.array(rest.scene.shape[1::-1]) - side).astype(int)
        self.rgb = resize(rest.scene[top : top + side, left : left + side], SIDE, SIDE)
        self.from_scene = np.array([[SIDE, 0, -left * SIDE], [0, SIDE, -top * SIDE], [0, 0, side]]) / side
        self.from_rest = self.from_scene @ np.diag([sharpness, sharpness, 1])
        self.hand_size = hand.size * self.from_rest[0, 0]
        self.fingers = warp_points(hand.fingers, self.from_frame(hand.frame))

    def from_frame(self, frame: int) -> np.ndarray:
        """The homography into the close-up, from the hand's frame or one near it."""
        return self.from_rest @ self.rest.from_hand @ self.footage.camera.between(frame, self.hand.frame)

    @cached_property
    def person(self) -> np.ndarray:
        return warp_mask(self.footage.people[self.rest.frame].person, self.from_rest, (SIDE, SIDE))

    @cached_property
    def parts(self) -> dict[str, np.ndarray]:
        """As in an `Observation`."""
        return {name: heat * ~self.person for name, heat in self._observation.parts.items()}

    @cached_property
    def objects(self) -> list[np.ndarray]:
        labels = self._observation.objects
        return [labels == number for number in np.unique(labels) if number]

    @cached_property
    def _observation(self) -> Observation:
        return self.footage.networks.observe(self.rgb)

    @cached_property
    def _points(self) -> np.ndarray | None:
        """float32 metres [SIDE, SIDE, 3]."""
        if (points := self.footage.points(self.rest.frame)) is None:
            return None
        return cv2.warpPerspective(
            points, self.from_rest, (SIDE, SIDE), flags=cv2.INTER_NEAREST, borderValue=(np.nan,) * 3
        )

    def grip(self, hand: Hand) -> np.ndarray:
        """How likely each pixel is to be under the fingers of `hand`, in 0..1."""
        homography = self.from_frame(hand.frame)
        covered = warp_mask(hand.mask(self.footage.shape), homography, (SIDE, SIDE))
        outside = cv2.distanceTransform((~covered).view(np.uint8), cv2.DIST_L2, 3)
        near_fingers = _gaussian(warp_points(hand.fingers, homography), 0.6 * self.hand_size)
        grip = np.exp(-0.5 * (outside / (0.15 * self.hand_size)) ** 2) * near_fingers
        if self._points is None or (points := self.footage.points(hand.frame)) is None:
            return grip
        depths = points[hand.pixels[:, 1], hand.pixels[:, 0], 2]
        behind = self._points[..., 2] - np.median(
            depths[np.isfinite(depths)] if np.isfinite(depths).any() else np.inf
        )
        return grip * np.interp(np.nan_to_num(behind), _OUT_OF_REACH, (1, 0.05))


def peaks(values: np.ndarray, count: int, apart: float) -> np.ndarray:
    """The highest points [count, 2] of a map that is nowhere negative, `apart` pixels from each other."""
    values, found = values.copy(), []
    for _ in range(count):
        found.append(cv2.minMaxLoc(values)[3])
        cv2.circle(values, found[-1], round(apart), (0,), cv2.FILLED)
    return np.array(found, float)


def _gaussian(centre: np.ndarray, sigma: float) -> np.ndarray:
    across, down = np.exp(-0.5 * ((np.arange(SIDE) - centre[:, None]) / sigma) ** 2)
    return np.outer(down, across).astype(np.float32)
