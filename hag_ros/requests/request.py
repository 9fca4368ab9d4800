"""What the node has been asked, and what it tells the asker. Free of ROS."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from hag_model.media.pairing import Capture
from hag_model.pipeline import Answer, Query, Status
from hag_model.scene import Scene


class Mode(Enum):
    STANDING = auto()  # answered from every frame, until it is replaced
    ONCE = auto()  # takes the standing request's place, and stays open until a frame has answered it
    CALL = auto()  # a service call: told one thing
    GOAL = auto()  # answered from every frame, beside the standing request, until it is ended


class Stage(Enum):
    NEW = auto()  # the networks have yet to take it up, or must do so again
    INFERRING = auto()  # they are at it
    TRACKING = auto()  # any frame can answer it


@dataclass(frozen=True)
class Outcome:
    status: Status
    message: str
    capture: Capture | None = None  # the frame that it is about
    answer: Answer | None = None
    scene: Scene | None = None  # for a request with no query


@dataclass(eq=False)
class Request:
    """Times are the dispatcher's seconds."""

    query: Query | None  # None asks for the scene itself
    mode: Mode
    tell: Callable[[Outcome], None]
    stage: Stage = Stage.NEW
    made: float = 0.0
    answered: float = 0.0  # when a frame last answered it
    refused: float = -float("inf")  # when it was last told why it has no answer
    settled_on: Capture | None = (
        None  # the last frame that gave it an answer which inference would not change
    )
