"""The search for grasps on one part: propose, fit the gripper, judge the hold, and rank."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from hag_model.geometry.jit import jit
from hag_model.geometry.support import Support
from hag_model.grasping.candidate import Reason
from hag_model.grasping.closure import judge_contacts
from hag_model.grasping.collision import seen_empty
from hag_model.grasping.constraints import OF_SPACE, Situation, allowed
from hag_model.grasping.depth_profile import scan, thicken
from hag_model.grasping.fitting import fit_gripper, lowest_tip
from hag_model.grasping.grasp import Grasp
from hag_model.grasping.local_cloud import LocalCloud
from hag_model.grasping.proposals import LONG_LEVER, GraspFrames, is_bulky, propose
from hag_model.grasping.settings import GraspSettings, plain

_GOOD_QUALITY = 0.3  # ends the search for other directions
_MIN_QUALITY = 0.05
_MAX_WIDE_SHARE = 0.35  # of the first round, a quarter of which closes along the part
_MIN_SEEN_EMPTY = 0.4
_LEVER = 0.06  # metres from the object's centre at which a grasp has half its balance
_MOST_SHORTENED = 0.6
_SLACK = 1.6  # on the limits of a hold, for a grasp that is carried over, or noise would make it come and go
_DISTINCT = 0.02  # metres
_MOST_KEPT, _MOST_CHECKED = 10, 60


def search(local: LocalCloud, now: Situation, previous: Sequence[Grasp] = ()) -> list[Grasp] | Reason:
    """Distinct grasps, best first, that the part and its surroundings allow. People come and go, so are left for later.

    `previous` grasps that are still good keep their place.
    """
    solid, reason = thicken(local.points, now.settings), None
    found: list[Grasp] = []
    for number, frames in enumerate(propose(local, previous, now.settings)):
        tried = _try_frames(frames, solid, local.heat, local.support, plain(now.settings))
        # On a wide part, poor grasps and further tilts would only find its corners and its dome.
        too_wide = not number and (tried[:, -1].mean() > _MAX_WIDE_SHARE or is_bulky(local, now.settings))
        tried[:, -2] *= tried[:, -2] >= _GOOD_QUALITY * too_wide
        ranked = sorted(_scored(frames, tried, local, now), key=lambda grasp: -grasp.priority)
        kept: list[Grasp] = []
        for outcome in allowed(_distinct(ranked[:_MOST_CHECKED], kept), now, OF_SPACE):
            if isinstance(outcome, Reason):
                reason = reason if outcome is Reason.BLOCKED else outcome
            else:
                kept.append(outcome)
        found += kept
        if too_wide or any(grasp.quality >= _GOOD_QUALITY for grasp in kept):
            break
    best: list[Grasp] = []
    best.extend(_distinct(sorted(found, key=lambda grasp: -grasp.priority), best))
    return best or reason or (Reason.TOO_WIDE if too_wide else Reason.BLOCKED)


def _distinct(grasps: Sequence[Grasp], kept: list[Grasp]) -> Iterator[Grasp]:
    """Those that are not near one in `kept`, which may grow meanwhile."""
    for grasp in grasps:
        if len(kept) < _MOST_KEPT and all(math.dist(grasp.grip, other.grip) >= _DISTINCT for other in kept):
            yield grasp


def _scored(frames: GraspFrames, tried: np.ndarray, local: LocalCloud, now: Situation) -> list[Grasp]:
    if not len(holding := np.flatnonzero(tried[:, -2])):
        return []
    shifts, tips, widths, bites, heat, quality, _ = tried[holding].T
    axes, normal = frames.axes[holding].astype(float), local.support.normal
    positions = frames.origins[holding] + shifts[:, None] * axes[:, 1] + tips[:, None] * axes[:, 2]
    empty = seen_empty(positions, axes, widths, normal, now.space.cloud, now.settings)
    quality = quality * empty * (1 - axes[:, 2] @ normal) / 2
    scores = heat * np.sqrt(quality * _balance(positions, axes, local))
    numbers = np.column_stack([bites, heat, quality, scores, scores * frames.hysteresis[holding]])
    return [
        Grasp(positions[index], axes[index], float(widths[index]), local.direction, *numbers[index].tolist())
        for index in np.flatnonzero((empty >= _MIN_SEEN_EMPTY) & (quality >= _MIN_QUALITY))
    ]


def _balance(positions: np.ndarray, axes: np.ndarray, local: LocalCloud) -> np.ndarray:
    """[G] in 0..1: how well each grasp resists the weight's torque, against the best that the part allows.

    Pads that are tilted along a handle touch more of its length, which shortens the lever in effect.
    """
    offsets, normal = positions - local.centre, local.support.normal
    lever = np.sqrt((np.square(offsets).sum(axis=1) - np.square(offsets @ normal)).clip(min=local.lever**2))
    lever *= np.abs(axes[:, 2] @ normal).clip(min=_MOST_SHORTENED) if local.lever > LONG_LEVER else 1
    best = local.lever * (_MOST_SHORTENED if local.lever > LONG_LEVER else 1)
    return (1 + (best / _LEVER) ** 2) / (1 + (lever / _LEVER) ** 2)


@jit
def _try_frames(
    frames: GraspFrames, solid: np.ndarray, heat: np.ndarray, support: Support, settings: GraspSettings
) -> np.ndarray:
    """[F, 7]: each frame's y, tip, width, bite, affordance, quality, and 1 if the part is too wide."""
    tried = np.empty((len(frames.origins), 7))
    for index in range(len(tried)):
        origin, axes = frames.origins[index], frames.axes[index]
        profile = scan(solid, heat, origin, axes, settings)
        fit = fit_gripper(profile, lowest_tip(origin, axes, support, settings), settings)
        affordance, quality = judge_contacts(
            profile, fit, _SLACK if frames.hysteresis[index] > 1 else 1.0, settings
        )
        for column, value in enumerate((*fit[:4], affordance, quality, 1.0 * fit.too_wide)):
            tried[index, column] = value
    return tried
