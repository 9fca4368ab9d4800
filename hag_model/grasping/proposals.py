"""Where on a part to try the gripper, and from which directions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from hag_model.grasping.grasp import Grasp
from hag_model.grasping.local_cloud import LocalCloud
from hag_model.grasping.settings import GraspSettings

_MAX_SEEDS = 14
_SEED_SPACING = 0.007  # metres
_AXIS_RADIUS = 0.015  # metres: the neighbourhood that gives the part's local direction
_HYSTERESIS, _BEST_HYSTERESIS = 1.25, 3.0  # how much better a new grasp must be to displace an old one
_NUDGES = np.array(
    [0, -0.003, 0.003], np.float32
)  # metres along the part, tried before the best grasp is given up
_PREFERRED_Y = np.array([0.92, 0.38, 0])  # picks one of a gripper's two equal poses; off every common axis

_BODY_STEPS = (0, -0.02, 0.02)  # metres from the middle of a part, along it
_TOP_BAND = 0.015  # metres
LONG_LEVER = 0.05  # metres
_TALL = 0.07  # metres from a part's foot to its top, past which it is also taken from the side

# (yaw, pitch, roll) in degrees: a turn about the support's normal away from closing straight across the part,
# a tilt about the closing axis away from approaching straight down, and a tilt of the closing axis itself.
_ROUNDS = (
    [(0, 0, 0), (-20, 0, 0), (20, 0, 0), (90, 0, 0)],
    [
        (-45, 0, 0),
        (45, 0, 0),
        (0, 0, -30),
        (0, 0, 30),
        *((yaw, pitch, 0) for yaw in (-20, 0, 20) for pitch in (-35, 35)),
    ],
    [(yaw, pitch, 0) for yaw in (-45, 0, 45, 90) for pitch in (-70, 70)],
)
_ALONG_THE_HANDLE = [(0, -50, 0), (0, 50, 0)]  # more of it then lies on the pads, against a heavy head
_FROM_THE_SIDE = [(yaw, pitch, 0) for yaw in (0, -30, 30, -60, 60, 90) for pitch in (-80, 80)]


class GraspFrames(NamedTuple):
    origins: np.ndarray  # float32 [F, 3]
    axes: np.ndarray  # float32 [F, 3, 3]; rows are the grasp's x, y and z
    hysteresis: np.ndarray  # [F]: multiplies the score when ranking


def propose(local: LocalCloud, previous: Sequence[Grasp], settings: GraspSettings) -> Iterator[GraspFrames]:
    """The frames of each of `_ROUNDS`, the likeliest first."""
    seeds, along = (
        np.concatenate(both) for both in zip(_spread_seeds(local), _central_seeds(local), strict=True)
    )
    first = _ROUNDS[0] + (_ALONG_THE_HANDLE if local.lever > LONG_LEVER else [])
    parts = [
        _turn(seeds, along, local.support.normal, first),
        *_from_the_side(local),
        *_carried(previous, local, settings),
    ]
    yield GraspFrames(*map(np.concatenate, zip(*parts, strict=True)))
    yield from (_turn(seeds, along, local.support.normal, turns) for turns in _ROUNDS[1:])


def _from_the_side(local: LocalCloud) -> list[GraspFrames]:
    """Around the middle of a tall part, at three heights."""
    normal, heights = local.support.normal, local.support.heights(local.part)
    if np.ptp(heights) < _TALL:
        return []
    seeds, alongs = [], []
    for level in heights.min() + np.ptp(heights) * np.array([0.35, 0.55, 0.75]):
        middle, along = _footprint(
            local.part[:, np.argsort(np.abs(heights - level))[: max(8, len(heights) // 5)]], normal
        )
        seeds.append(middle + (level - local.support.heights(middle)) * normal)
        alongs.append(along)
    return [_turn(np.array(seeds, np.float32), np.array(alongs, np.float32), normal, _FROM_THE_SIDE)]


def is_bulky(local: LocalCloud, settings: GraspSettings) -> bool:
    """Whether the part is wider than the gripper every way, and solid as a ball is, not hollow as a bowl."""
    heights, tangents = local.support.heights(local.part), np.linalg.svd(local.support.normal[None])[2][1:]
    level = (tangents @ local.part).T.astype(np.float32)
    centre, sides, _ = cv2.minAreaRect(1000 * level)
    middle = np.linalg.norm(level - np.divide(centre, 1000), axis=1) < _TOP_BAND
    narrow, wide = np.sort(sides) / 1000  # the far side is hidden, so a ball seems narrower along the view
    solid = heights[middle].max(initial=0) > heights.max() - _TOP_BAND
    return bool(solid and settings.gripper_opening < wide < 1.7 * narrow)


def _central_seeds(local: LocalCloud) -> tuple[np.ndarray, np.ndarray]:
    """As `_spread_seeds`: on top of the part's middle, where a whole object balances, and nearest to its object's."""
    normal, heights = local.support.normal, local.support.heights(local.part)
    middle, along = _footprint(local.part, normal)
    top_middle, top_along = _footprint(local.part[:, heights > heights.max() - _TOP_BAND], normal)
    hot = local.part[:, local.part_heat > 0.8 * local.part_heat.max()]
    inner = hot[
        :, np.argsort(np.square(hot - local.centre[:, None]).sum(axis=0))[: max(4, hot.shape[1] // 5)]
    ].mean(axis=1)
    seeds = np.array([*(middle + step * along for step in _BODY_STEPS), top_middle, inner])
    for seed in seeds:  # onto the surface above it
        offsets = local.part - seed[:, None]
        aside = np.square(offsets).sum(axis=0) - np.square(normal @ offsets)
        seed += normal * (normal @ offsets)[aside <= aside.min() + _SEED_SPACING**2].max()
    return seeds.astype(np.float32), np.array(
        [*[along] * len(_BODY_STEPS), top_along, _footprint(hot, normal)[1]], np.float32
    )


def _footprint(points: np.ndarray, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle [3] and the long side [3] of the least rectangle around points [3, N], seen along `normal`."""
    tangents = np.linalg.svd(normal[None])[2][1:]
    centre, (length, breadth), degrees = cv2.minAreaRect((1000 * tangents @ points).T.astype(np.float32))
    angle = np.radians(degrees + 90 * (breadth > length))
    return np.array(centre) / 1000 @ tangents + normal * (normal @ points).mean(), np.array(
        [np.cos(angle), np.sin(angle)]
    ) @ tangents


def _spread_seeds(local: LocalCloud) -> tuple[np.ndarray, np.ndarray]:
    """Points [S, 3] spread over the part, hottest first, and the part's level direction [S, 3] at each."""
    points, weight = local.part, np.square(local.part_heat)
    offsets = [points - points[:, weight.argmax(), None]]
    nearest = np.square(offsets[0]).sum(axis=0)
    while len(offsets) < _MAX_SEEDS and nearest.max() > _SEED_SPACING**2:
        offsets.append(points - points[:, (nearest * weight**2).argmax(), None])
        nearest = np.minimum(nearest, np.square(offsets[-1]).sum(axis=0))
    around = np.array(offsets)  # [S, 3, N]
    weights = (weight * np.exp(np.square(around).sum(axis=1) / (-2 * _AXIS_RADIUS**2)))[:, None]
    seeds = points[:, 0] - around[..., 0]
    around -= (around * weights).sum(axis=2, keepdims=True) / weights.sum(axis=2, keepdims=True)
    tangents = np.linalg.svd(local.support.normal[None])[2][1:]
    level = tangents @ around
    return seeds, np.linalg.eigh(level * weights @ level.transpose(0, 2, 1))[1][..., 1] @ tangents


def _turn(
    seeds: np.ndarray, along: np.ndarray, up: np.ndarray, turns: list[tuple[int, int, int]]
) -> GraspFrames:
    """Every turn at every seed."""
    yaw, pitch, roll = np.radians(np.array(turns, np.float32)).T[..., None, None]
    across = np.cross(along, up)
    level = np.cos(yaw) * along + np.sin(yaw) * across
    y = np.cos(yaw) * across - np.sin(yaw) * along
    x, z = np.cos(pitch) * level + np.sin(pitch) * up, np.sin(pitch) * level - np.cos(pitch) * up
    y, z = np.cos(roll) * y + np.sin(roll) * z, np.cos(roll) * z - np.sin(roll) * y
    axes = np.stack([x, y, z], axis=2).reshape(-1, 3, 3)
    axes[axes[:, 1] @ _PREFERRED_Y < 0, :2] *= -1
    return GraspFrames(np.tile(seeds, (len(turns), 1)), axes, np.ones(len(axes)))


def _carried(previous: Sequence[Grasp], local: LocalCloud, settings: GraspSettings) -> Iterator[GraspFrames]:
    """Earlier grasps that still have this part between their fingers."""
    for rank, grasp in enumerate(previous):
        origin, axes = grasp.position.astype(np.float32), grasp.axes.astype(np.float32)
        x, y, z = axes @ (local.part - origin[:, None])
        between = (np.abs(x) < settings.finger_width / 2) & (np.abs(y) < grasp.width / 2)
        if (between & (z < 0) & (z > -settings.finger_length)).any():
            nudges = _NUDGES[: 1 if rank else None]
            hysteresis = (_HYSTERESIS if rank else _BEST_HYSTERESIS) * np.where(nudges, 0.7, 1)
            yield GraspFrames(
                origin + nudges[:, None] * axes[0], np.tile(axes, (len(nudges), 1, 1)), hysteresis
            )
