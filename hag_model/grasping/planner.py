"""The distinct grasps on one region, best first."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hag_model.core.actions import LIFT, Motion
from hag_model.geometry.cloud import Cloud
from hag_model.geometry.support import Support
from hag_model.grasping.candidate import Candidate, Reason
from hag_model.grasping.closure import judge_contacts
from hag_model.grasping.collision import overshoot, seen_empty
from hag_model.grasping.fitting import fit_gripper, lowest_tip
from hag_model.grasping.jit import jit, plain
from hag_model.grasping.people import beside, clear_of
from hag_model.grasping.proposals import (
    LONG_LEVER,
    ROUNDS,
    GraspFrames,
    carry_over,
    is_bulky,
    joined,
    propose,
    propose_from_the_side,
)
from hag_model.grasping.regions import Region
from hag_model.grasping.settings import GraspSettings
from hag_model.grasping.site import MIN_BITE, Site, lift_region
from hag_model.grasping.skyline import scan, thicken

_GOOD_QUALITY = 0.3  # ends the search for other directions
_MAX_WIDE_SHARE = 0.35  # of the first round, a quarter of which closes along the part
_MIN_SEEN_EMPTY = 0.4
_LEVER = 0.06  # metres from the object's centre at which a grasp has half its balance
_MAX_RETREAT = 0.004  # metres given up to clear a stray point
_MAX_COLLISIONS = 12  # in one round of proposals
_LIKELIEST_CAUSE = (Reason.NEAR_PERSON, Reason.OUTSIDE_WORKSPACE, Reason.TOO_WIDE)
_MOST_SHORTENED = 0.6
_SLACK = 1.6  # on the limits of a hold, for a grasp that is carried over, or noise would make it come and go
_EDGE = 0.04  # of the image's size
_DISTINCT = 0.02  # metres


@dataclass(frozen=True)
class Grasp:
    position: np.ndarray  # [3]
    axes: np.ndarray  # [3, 3]; rows are x, y and z
    direction: tuple[float, float, float]  # in which to move after closing
    width: float
    bite: float  # metres from the part's top to the fingertips
    heat: float
    quality: float  # of the geometry alone
    score: float
    priority: float  # the score, raised for a grasp that the last frame had too

    @property
    def grip(self) -> np.ndarray:
        """The middle of what the fingers hold."""
        return self.position - self.axes[2] * self.bite / 2


@dataclass
class Planner:
    """Plans the regions of one frame."""

    heat: np.ndarray  # [H, W], the map that the regions were found in
    cloud: Cloud
    settings: GraspSettings
    previous: Sequence[Candidate]
    people: np.ndarray  # [3, N]
    camera_pose: np.ndarray | None  # [4, 4], in the robot's frame
    motion: Motion
    search: bool
    _taken: list[list[float]] = field(default_factory=list)  # the grips given out so far

    def plan(self, region: Region) -> Iterator[Grasp | Reason]:
        """Yield grasps, each checked only when it is asked for; or, if there is none, the reason."""
        gravity = None if self.camera_pose is None else self.camera_pose[2, :3].astype(np.float32)
        site = lift_region(region, self.heat, self.cloud, self.settings, gravity, pulls=self.motion != LIFT)
        if isinstance(site, Reason):
            yield site
            return
        if beside(self.people, site.part, self.settings):
            yield Reason.NEAR_PERSON
            return
        refused: list[Reason] = []
        solid = thicken(site.points, self.settings)
        for grasps in self._rounds(site, solid, refused):
            clear = self._clear_and_distinct(grasps, refused)
            if best := next(clear, None):
                yield best
                yield from clear
                return
        yield next((reason for reason in _LIKELIEST_CAUSE if reason in refused), Reason.BLOCKED)

    def _rounds(self, site: Site, solid: np.ndarray, refused: list[Reason]) -> Iterator[list[Grasp]]:
        """Batches of grasps to check, each worked out only if the earlier ones gave none that is clear."""
        if not self.search and (carried := list(carry_over(self.previous, site, self.settings))):
            yield self._evaluate(joined(carried), site, solid, refused)[0]
        sideways = propose_from_the_side(site)
        waiting = self._evaluate(sideways, site, solid, refused)[0] if sideways else []
        for number, frames in enumerate(propose(site, self.previous, self.settings), 1):
            grasps, wide_share = self._evaluate(frames, site, solid, refused)
            waiting += grasps
            good = [grasp for grasp in waiting if grasp.quality >= _GOOD_QUALITY]
            # On a wide part, poor grasps and further tilts only find its corners.
            if number == 1 and (wide_share > _MAX_WIDE_SHARE or is_bulky(site, self.settings)):
                refused.append(Reason.TOO_WIDE)
                yield good
                return
            if good or number == len(ROUNDS):
                yield waiting
                waiting = []

    def _evaluate(
        self, frames: GraspFrames, site: Site, solid: np.ndarray, refused: list[Reason]
    ) -> tuple[list[Grasp], float]:
        """The frames' grasps, and the share of the frames in which the part is too wide."""
        tried = _try_frames(frames, solid, site.heat, site.support, plain(self.settings))
        wide_share, held = float(tried[:, -1].mean()), np.flatnonzero(tried[:, -2])
        if not len(held):
            return [], wide_share
        shifts, tips, widths, bites, affordance, quality, _ = tried[held].T
        axes, up = frames.axes[held], site.support.normal
        positions = frames.origins[held] + shifts[:, None] * axes[:, 1] + tips[:, None] * axes[:, 2]
        empty = seen_empty(positions, axes, widths, up, self.cloud, self.settings)
        quality = quality * empty * (1 - axes[:, 2] @ up) / 2
        balance = _balance(positions, axes, site)
        scores = affordance * np.sqrt(quality * balance)
        numbers = np.column_stack([widths, bites, affordance, quality, scores, scores * frames.loyalty[held]])
        direction = self.motion @ np.array([site.out, site.up, np.cross(site.up, site.out)])
        x, y, z = (direction / np.linalg.norm(direction)).tolist()
        allowed = self._allowed(positions, axes, site)
        if not allowed.all():
            refused.append(Reason.OUTSIDE_WORKSPACE)
        grasps = [
            Grasp(positions[i], axes[i], (x, y, z), *numbers[i].tolist())
            for i in np.flatnonzero(allowed & (empty >= _MIN_SEEN_EMPTY) & self._well_in_view(positions))
        ]
        return grasps, wide_share

    def _well_in_view(self, positions: np.ndarray) -> np.ndarray:
        """bool [G]. What the image's edge cuts off may be part of something large, such as the robot."""
        lens = self.cloud.intrinsics
        pixels, size = lens.project(positions), np.array([lens.width, lens.height])
        return (np.minimum(pixels, size - pixels) > _EDGE * size).all(axis=1)

    def _allowed(self, positions: np.ndarray, axes: np.ndarray, site: Site) -> np.ndarray:
        """bool [G]: within the workspace, and approaching steeply enough."""
        steep = -axes[:, 2] @ site.up >= math.cos(math.radians(self.settings.max_approach_angle)) - 1e-6
        if not (box := self.settings.workspace):
            return steep
        if self.camera_pose is not None:
            positions = positions @ self.camera_pose[:3, :3].T + self.camera_pose[:3, 3]
        return steep & ((positions >= box[:3]) & (positions <= box[3:])).all(axis=1)

    def _clear_and_distinct(self, grasps: list[Grasp], refused: list[Reason]) -> Iterator[Grasp]:
        """Best first. Those passed over for a person are noted in `refused`."""
        collisions = 0
        for grasp in sorted(grasps, key=lambda grasp: -grasp.priority):
            grip = grasp.grip.tolist()
            if any(math.dist(grip, other) < _DISTINCT for other in self._taken):
                continue
            retreat = overshoot(grasp.position, grasp.axes, grasp.width, self.cloud, self.settings)
            if retreat <= min(_MAX_RETREAT, grasp.bite - MIN_BITE):
                clear = replace(
                    grasp, position=grasp.position - retreat * grasp.axes[2], bite=grasp.bite - retreat
                )
                if not clear_of(self.people, clear.position, clear.axes, clear.width, self.settings):
                    refused.append(Reason.NEAR_PERSON)
                    continue
                self._taken.append(clear.grip.tolist())
                yield clear
            elif (collisions := collisions + 1) == _MAX_COLLISIONS:
                return


def _balance(positions: np.ndarray, axes: np.ndarray, site: Site) -> np.ndarray:
    """[G] in 0..1: how well each grasp resists the weight's torque, against the best that the part allows.

    Pads that are tilted along a handle touch more of its length, which shortens the lever in effect.
    """
    offsets, normal = positions - site.centre, site.support.normal
    lever = np.sqrt((np.square(offsets).sum(axis=1) - np.square(offsets @ normal)).clip(min=site.lever**2))
    lever *= np.abs(axes[:, 2] @ normal).clip(min=_MOST_SHORTENED) if site.lever > LONG_LEVER else 1
    best = site.lever * (_MOST_SHORTENED if site.lever > LONG_LEVER else 1)
    return (1 + (best / _LEVER) ** 2) / (1 + (lever / _LEVER) ** 2)


@jit
def _try_frames(
    frames: GraspFrames, solid: np.ndarray, heat: np.ndarray, support: Support, settings: GraspSettings
) -> np.ndarray:
    """[F, 7]: each frame's y, tip, width, bite, affordance, quality, and 1 if the part is too wide."""
    tried = np.empty((len(frames.origins), 7))
    for index in range(len(tried)):
        origin, axes = frames.origins[index], frames.axes[index]
        skyline = scan(solid, heat, origin, axes, settings)
        fit = fit_gripper(skyline, lowest_tip(origin, axes, support, settings), settings)
        affordance, quality = judge_contacts(
            skyline, fit, _SLACK if frames.loyalty[index] > 1 else 1.0, settings
        )
        for column, value in enumerate((*fit[:4], affordance, quality, 1.0 * fit.too_wide)):
            tried[index, column] = value
    return tried
