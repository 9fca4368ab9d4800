"""Each hand's path through a clip, and the moments at which it pauses."""

import math
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from hag_model.contact.camera_motion import warp_points
from hag_model.contact.footage import Footage, PersonMasks

_MIN_AREA = 0.0008  # of the frame
_MAX_JUMP = 3.0  # hand sizes between two people of one hand
_LINGER = 3  # frames
_MAX_GAP = 3  # frames
_SLOW, _STILL = 0.4, 0.15  # hand sizes a frame
_FINGERS = 0.45  # hand sizes, back from the point that is farthest from the wrist


@dataclass(frozen=True)
class Hand:
    frame: int
    pixels: np.ndarray  # [n, 2] as x, y
    fingers: np.ndarray  # [2]: the middle of the fingers' ends
    size: float  # pixels; about the width of the palm with the thumb

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        mask = np.zeros(shape, bool)
        mask[self.pixels[:, 1], self.pixels[:, 0]] = True
        return mask


@dataclass(frozen=True, eq=False)
class HandTrack:
    hands: list[Hand]
    steps: np.ndarray  # [len(hands) - 1] hand sizes that the fingers move in the scene, from one to the next

    def travel(self, first_frame: int, last_frame: int) -> float:
        """The length of the fingers' path between two frames, in hand sizes."""
        frames = np.array([hand.frame for hand in self.hands[:-1]])
        return float(self.steps[(first_frame <= frames) & (frames < last_frame)].sum())

    def lingers(self, hand: Hand) -> bool:
        """Whether the hand stays put around that masks for as long as it takes to work a knob."""
        index = next(index for index, other in enumerate(self.hands) if other is hand)
        steps = self.steps[max(0, index - 1) : index + _LINGER]
        return bool(np.count_nonzero(steps < _STILL) >= _LINGER)


def hands_in(masks: PersonMasks, frame: int) -> list[Hand]:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(masks.hand.view(np.uint8))
    large = [label for label in range(1, count) if stats[label, cv2.CC_STAT_AREA] > _MIN_AREA * labels.size]
    from_arm = cv2.distanceTransform((~_arms(masks)).view(np.uint8), cv2.DIST_L2, 3)
    depth = cv2.distanceTransform(masks.hand.view(np.uint8), cv2.DIST_L2, 3)
    hands = []
    for label in large:
        pixels = np.argwhere(labels == label)[:, ::-1]
        distances = from_arm[pixels[:, 1], pixels[:, 0]]
        # A bare forearm can pass for more hand, so its thickness bounds the size.
        size = min(math.sqrt(len(pixels)), 3 * float(depth[pixels[:, 1], pixels[:, 0]].max()))
        fingers = pixels[distances >= distances.max() - _FINGERS * size].mean(axis=0)
        hands.append(Hand(frame, pixels, fingers, size))
    return hands


def _arms(masks: PersonMasks) -> np.ndarray:
    """What a wrist may be joined to: the rest of a person, or the edge of the frame."""
    # Opening drops the halo that a person has around a hand. The islands that remain are missed fingers.
    rest = cv2.morphologyEx((masks.person & ~masks.hand).view(np.uint8), cv2.MORPH_OPEN, np.ones((9, 9)))
    rest[[0, -1]] = rest[:, [0, -1]] = 1
    _, labels, stats, _ = cv2.connectedComponentsWithStats(rest)
    is_arm = stats[:, cv2.CC_STAT_AREA] > 0.5 * np.count_nonzero(masks.hand)
    is_arm[0], is_arm[labels[0, 0]] = False, True
    return np.take(is_arm, np.asarray(labels, int))


def follow_hands(footage: Footage) -> list[HandTrack]:
    def step(old: Hand, new: Hand) -> float:
        expected = warp_points(old.fingers, footage.camera.between(old.frame, new.frame))
        return float(np.linalg.norm(new.fingers - expected)) / max(old.size, new.size)

    paths: list[list[Hand]] = []
    for frame, masks in enumerate(footage.people):
        hands = hands_in(masks, frame)
        live = [path for path in paths if frame - path[-1].frame <= _MAX_GAP]
        costs = np.array([[step(path[-1], hand) for path in live] for hand in hands]).reshape(
            len(hands), len(live)
        )
        owners = dict(zip(*linear_sum_assignment(costs.clip(max=_MAX_JUMP)), strict=True))
        for index, hand in enumerate(hands):
            if index in owners and costs[index, owners[index]] < _MAX_JUMP:
                live[owners[index]].append(hand)
            else:
                paths.append([hand])
    return [
        HandTrack(path, np.array([step(*pair) for pair in pairwise(path)])) for path in paths if len(path) > 2
    ]


def pauses(track: HandTrack) -> list[Hand]:
    """The hand wherever it is slowest, once for each place. A hand must all but stop to take hold."""
    steps = np.pad(track.steps, 1, constant_values=np.inf)
    found: list[int] = []
    for index, (before, step, after) in enumerate(zip(steps, steps[1:], steps[2:], strict=False)):
        if step <= min(before, after, _SLOW) and (
            not found or track.steps[found[-1] : index].max(initial=0) > _STILL
        ):
            found.append(index + int(after < before))
    return [track.hands[index] for index in found]
