"""What a grasp must satisfy on the newest frame. The first constraint to refuse gives the reason."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hag_model.geometry.space import Space
from hag_model.geometry.transform import Transform
from hag_model.grasping.candidate import Reason
from hag_model.grasping.collision import comes_near, measured, sweeps_near
from hag_model.grasping.grasp import Grasp
from hag_model.grasping.settings import GraspSettings
from hag_model.media.masks import area

_EDGE = 0.04  # of the image's size
_LONG_CUT = 0.12  # metres
_MIN_HELD = 6  # points
_MARGIN = 0.015  # metres added to a person's clearance, for the spacing of their rays and the mask's edge
_IN_HAND = 0.3  # of that clearance; a person this near to any of an object may be holding it
_RAY_SPACING = 0.006  # metres around each of the rays that stand for unknown space


@dataclass(frozen=True, eq=False)
class Situation:
    """Of one object on one frame, in the optical frame."""

    space: Space
    settings: GraspSettings
    camera: Transform
    up: np.ndarray
    points: np.ndarray  # [N, 3] of the object
    object_id: int = 0
    carries: tuple[int, ...] = ()  # the objects that rest on it
    touches_robot: bool = False


class Constraint(NamedTuple):
    reason: Reason
    allows: Callable[[Grasp, Situation], bool]


class ObjectConstraint(NamedTuple):
    reason: Reason
    allows: Callable[[Situation], bool]


def _in_range(now: Situation) -> bool:
    depths = now.points[:, 2]
    return not len(depths) or bool(
        ((depths >= now.settings.min_depth) & (depths <= now.settings.max_depth)).any()
    )


def _mostly_in_view(now: Situation) -> bool:
    """A thing that the image's edge cuts along much of its length may be large, as a robot's base is."""
    if now.space.labels is None or not now.object_id or not len(now.points):
        return True
    labels, cloud = now.space.labels, now.space.cloud
    for rows in (labels, labels.T):
        if cut := max(area(rows[edge] == now.object_id) for edge in (1, -2)):
            pitch = float(now.points[:, 2].mean()) * cloud.stride / cloud.intrinsics.fx
            if cut * pitch > _LONG_CUT and cut > 0.7 * area((rows == now.object_id).any(axis=0)):
                return False
    return True


def _not_in_hand(people: np.ndarray, now: Situation) -> bool:
    if not people.size or not len(now.points):
        return True
    own = np.ascontiguousarray(now.points[:: 1 + len(now.points) // 60], float)
    return not comes_near(people, own, _IN_HAND * now.settings.person_clearance)


def _clear_of_unknown(grasp: Grasp, now: Situation) -> bool:
    glass = (volume for number, volume in now.space.glass.items() if number != now.object_id)
    return not any(
        sweeps_near(volume, grasp, _RAY_SPACING, now.settings) for volume in (now.space.blind, *glass)
    )


def _well_in_view(grasp: Grasp, now: Situation) -> bool:
    """What the image's edge cuts off may be part of something large, such as the robot."""
    camera = now.space.cloud.intrinsics
    u, v = camera.project(grasp.grip[None])[0] / (camera.width, camera.height)
    return min(u, v, 1 - u, 1 - v) > _EDGE


def _in_workspace(grasp: Grasp, now: Situation) -> bool:
    if -grasp.axes[2] @ now.up < math.cos(math.radians(now.settings.max_approach_angle)) - 1e-6:
        return False
    box, place = now.settings.workspace, now.camera.apply(grasp.position)
    return not box or bool(((place >= box[:3]) & (place <= box[3:])).all())


def _keeps_clearance(people: np.ndarray, grasp: Grasp, now: Situation) -> bool:
    return not sweeps_near(people, grasp, now.settings.person_clearance + _MARGIN, now.settings)


OF_OBJECTS = (
    ObjectConstraint(Reason.HELD, lambda now: not now.touches_robot),
    ObjectConstraint(Reason.OUT_OF_RANGE, _in_range),
    ObjectConstraint(Reason.NEAR_PERSON, lambda now: _not_in_hand(now.space.people, now)),
    ObjectConstraint(Reason.UNSEEN_CHANGE, lambda now: _not_in_hand(now.space.unseen, now)),
    ObjectConstraint(Reason.UNDER_OBJECT, lambda now: not now.carries),
    ObjectConstraint(Reason.AT_IMAGE_EDGE, _mostly_in_view),
)
CLOSURE = Constraint(Reason.POOR_DEPTH, lambda grasp, _: grasp.held >= _MIN_HELD)
OF_SPACE = (
    Constraint(Reason.BLOCKED, lambda grasp, _: grasp.overshoot <= 0),
    Constraint(Reason.UNKNOWN_SPACE, _clear_of_unknown),
    Constraint(Reason.AT_IMAGE_EDGE, _well_in_view),
    Constraint(Reason.OUTSIDE_WORKSPACE, _in_workspace),
)
OF_PEOPLE = (
    Constraint(Reason.NEAR_PERSON, lambda grasp, now: _keeps_clearance(now.space.people, grasp, now)),
    Constraint(Reason.UNSEEN_CHANGE, lambda grasp, now: _keeps_clearance(now.space.unseen, grasp, now)),
)
OF_GRASPS = (CLOSURE, *OF_SPACE, *OF_PEOPLE)


def why_not_the_object(now: Situation) -> Reason | None:
    return next((one.reason for one in OF_OBJECTS if not one.allows(now)), None)


def allowed(
    grasps: Iterable[Grasp], now: Situation, constraints: Sequence[Constraint] = OF_GRASPS
) -> Iterator[Grasp | Reason]:
    """Those that pass, each checked only when it is asked for. If none does, the reason of the one that got furthest."""
    furthest = -1
    for grasp in (measured(one, now.space.cloud, now.settings) for one in grasps):
        passed = next(
            (index for index, one in enumerate(constraints) if not one.allows(grasp, now)), len(constraints)
        )
        furthest = max(furthest, passed)
        if passed == len(constraints):
            yield grasp
    if 0 <= furthest < len(constraints):
        yield constraints[furthest].reason
