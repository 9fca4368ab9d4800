"""What goes into the pipeline, and what comes out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np

from hag_model.core.actions import normalize_action
from hag_model.core.errors import HagError
from hag_model.grasping import Candidate
from hag_model.grasping.grasp import Grasp
from hag_model.media.heatmap import Heatmap
from hag_model.media.image import Roi
from hag_model.scene import Scene

PICK_UP, PLACE = "pick_up", "place"
NOTHING_THERE = -1  # the `object_id` of a point that was on no object


class Status(IntEnum):
    """As in GraspCandidateArray.msg. `UNKNOWN_ACTION` to `FAILED` are the node's; Python raises instead."""

    OK = 0
    NOTHING_FOUND = 1
    UNKNOWN_ACTION = 2
    INVALID_ROI = 3
    NO_FRAME = 4
    BAD_FRAME = 5
    INACTIVE = 6
    BUSY = 7
    FAILED = 8
    NOT_UNDERSTOOD = 9
    UNKNOWN_OBJECT = 10
    OBJECT_GONE = 11
    OBJECT_HIDDEN = 12


@dataclass(frozen=True)
class Query:
    """For `place`, `object` or `at` says where, and `object_id` or `size` says what is to be put down."""

    action: str
    object: str = ""  # plain words, such as "red mug"; empty means any
    at: tuple[float, float] | None = None  # the object under this pixel (u, v)
    roi: Roi | None = None  # zoom in on these pixels: x, y, width, height
    object_id: int = 0  # that object of the scene
    size: tuple[float, ...] = ()  # metres: the length and breadth, or the diameter, of what is to be put down
    pointed_id: int = field(default=0, repr=False)  # what `at` was on when it was first answered

    def __post_init__(self) -> None:
        tidy = {
            "action": normalize_action(self.action),
            "object": self.object.strip(),
            "at": None if self.at is None else tuple(self.at),
            "roi": tuple(map(int, self.roi)) if self.roi is not None and any(self.roi[2:]) else None,
            "size": tuple(self.size),
        }
        for name, value in tidy.items():
            object.__setattr__(self, name, value)
        if bool(self.object) + (self.at is not None) + (bool(self.object_id) and self.action != PLACE) > 1:
            raise HagError("Name an object, point at one or give its id: one of the three, not both.")
        if len(self.size) > 3 or not all(0 <= side < math.inf for side in self.size):
            raise HagError(f"A size is up to three lengths in metres, not {self.size}.")

    @property
    def selects(self) -> bool:
        return bool(self.object or self.object_id) or self.at is not None


@dataclass(frozen=True, eq=False)
class Answer:
    scene: Scene
    status: Status
    message: str  # why there is no candidate, or why some have no pose
    candidates: list[Candidate] = field(default_factory=list)  # best first, in the scene's frame
    object_missing: bool = False  # the object that was asked for is not in view
    grasps: Sequence[Grasp] = field(default=(), repr=False)  # those of the candidates, in the optical frame
    paint: Callable[[np.ndarray], None] | None = field(default=None, repr=False)

    @cached_property
    def heatmap(self) -> Heatmap:
        """The action's heat on the objects that are meant. It is zero on people and robots, which it knows of."""
        heat = np.zeros(self.scene.frame.rgb.shape[:2], np.float32)
        if self.paint:
            self.paint(heat)
        return Heatmap.of(heat, self.scene.keep_out)

    @property
    def provisional(self) -> bool:
        """Whether the networks may change it, once they have seen what has come into view."""
        return self.scene.has_unseen or self.scene.keyframe is None


def describe_query(action: str, name: str) -> str:
    return f"{action} ({name})" if name else action
