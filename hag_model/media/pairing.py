"""Pairing a camera's colour, depth and calibration messages into frames, live or from a bag.

Nothing here reads a clock: each call is told the time, in seconds that neither a simulation nor a bag can move.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np
from pydantic import Field

from hag_model.core.errors import HagError
from hag_model.core.settings import Settings
from hag_model.media.frame import Frame
from hag_model.media.intrinsics import Rectified, is_rectified
from hag_model.media.messages import decode_colour, decode_depth, intrinsics_of, stamp_of

_MAX_BYTES = 256 * 2**20  # of each stream's history
_MAX_COUNT = 300


class PairingSettings(Settings):
    sync_tolerance: float = Field(
        0.02, ge=0, le=1, description="The most that colour and depth stamps differ, s"
    )
    rectified: Rectified = Field(
        "auto", description="Whether the image is rectified. auto: if its name says rect"
    )


@dataclass(frozen=True, eq=False)
class Arrival:
    message: Any  # it has `header` and `data`
    time: float
    stamp: int  # nanoseconds


class History:
    """The last messages of a stream, within an age and a size. Iterates newest first."""

    def __init__(self) -> None:
        self._arrivals: deque[Arrival] = deque()
        self._bytes = 0

    def __iter__(self) -> Iterator[Arrival]:
        return iter(self._arrivals)

    @property
    def newest(self) -> Arrival | None:
        return next(iter(self), None)

    def add(self, message: Any, now: float, seconds: float) -> None:
        self._arrivals.appendleft(Arrival(message, now, stamp_of(message.header)))
        self._bytes += len(message.data)
        while len(self._arrivals) > 2 and (
            self._bytes > _MAX_BYTES
            or len(self._arrivals) > _MAX_COUNT
            or now - self._arrivals[-1].time > seconds
        ):
            self._bytes -= len(self._arrivals.pop().message.data)

    def nearest(self, stamp: int, tolerance: float = 0.0) -> Arrival | None:
        """The one stamped nearest to `stamp` (ns), if it is within `tolerance` (s)."""
        best = min(self, key=lambda arrival: abs(arrival.stamp - stamp), default=None)
        return best if best and abs(best.stamp - stamp) <= tolerance * 1e9 else None

    def forget_before(self, stamp: int) -> None:
        while self._arrivals and self._arrivals[-1].stamp < stamp:
            self._bytes -= len(self._arrivals.pop().message.data)

    def clear(self) -> None:
        self._arrivals.clear()
        self._bytes = 0


@dataclass(frozen=True, eq=False)
class Capture:
    """The messages of one frame, not yet decoded."""

    colour: Any
    arrived: float
    depth: Any | None = None
    info: Any | None = None
    rectified: bool = False
    lacking: str = ""  # why there is no depth or no info
    camera_pose: np.ndarray | None = None
    pose_frame: str = ""  # the one that `camera_pose` is in
    robot_mask: np.ndarray | None = None

    def decode(self) -> Frame:
        """Raises if the colour cannot be read. Depth or calibration that cannot be trusted is left out."""
        rgb, time = decode_colour(self.colour), stamp_of(self.colour.header) / 1e9
        frame_id = self.pose_frame or self.colour.header.frame_id
        frame = Frame(rgb, None, None, self.camera_pose, time, frame_id=frame_id, robot_mask=self.robot_mask)
        try:
            if self.depth is None or self.info is None:
                raise HagError(self.lacking)
            self._check_frame_id(self.depth, "The depth", "Use depth that is aligned to colour.")
            self._check_frame_id(self.info, "The camera_info", "Use the colour camera's own.")
            return replace(
                frame, depth=decode_depth(self.depth), intrinsics=intrinsics_of(self.info, self.rectified)
            )
        except HagError as error:
            return replace(frame, why_no_geometry=str(error))

    def _check_frame_id(self, message: Any, subject: str, cure: str) -> None:
        theirs, ours = message.header.frame_id.lstrip("/"), self.colour.header.frame_id.lstrip("/")
        if theirs and ours and theirs != ours:
            raise HagError(f"{subject} is in the frame {theirs!r}, but the image is in {ours!r}. {cure}")


class Pairer:
    """Remembers `seconds` of each stream, so that either may come that much later than the other."""

    def __init__(self, topics: tuple[str, str, str], seconds: float, settings: PairingSettings) -> None:
        self.topics, self.seconds, self.settings = topics, seconds, settings  # colour, depth, camera_info
        self.colours, self.depths = History(), History()
        self.info: Any | None = None

    def add(self, stream: History, message: Any, now: float) -> bool:
        """`stream` is `colours` or `depths`. True if time has jumped back, as when a bag loops."""
        if jumped := bool(stream.newest and stamp_of(message.header) < stream.newest.stamp):
            self.clear()
        stream.add(message, now, self.seconds)
        return jumped

    def clear(self) -> None:
        self.colours.clear()
        self.depths.clear()

    def newest(self, after: float) -> Capture | None:
        """The newest colour image, if it arrived after `after`, with its depth if that has come."""
        colour = self.colours.newest
        return self.capture(colour) if colour and colour.time > after else None

    def pairs(self, after: float) -> Iterator[Capture]:
        """Each colour image that arrived after `after` and has its depth, newest first."""
        fresh = takewhile(lambda colour: colour.time > after, self.colours)
        return (self.capture(colour) for colour in fresh if self.depth_for(colour))

    def forget_before(self, capture: Capture) -> None:
        """Free what is older than a pair, for a reader that never looks back."""
        if capture.depth is not None:
            self.colours.forget_before(stamp_of(capture.colour.header))
            self.depths.forget_before(stamp_of(capture.depth.header))

    def capture(self, colour: Arrival) -> Capture:
        depth, rectified = self.depth_for(colour), is_rectified(self.topics[0], self.settings.rectified)
        if depth is None:
            return Capture(
                colour.message, colour.time, None, self.info, rectified, self._why_unpaired(colour)
            )
        lacking = "" if self.info else f"Poses need the calibration, but {self.topics[2]} is silent."
        return Capture(colour.message, colour.time, depth.message, self.info, rectified, lacking)

    def depth_for(self, colour: Arrival) -> Arrival | None:
        return self.depths.nearest(colour.stamp, self.settings.sync_tolerance) if colour.stamp else None

    def _why_unpaired(self, colour: Arrival) -> str:
        depth = self.depths.newest
        if depth is None or colour.time - depth.time > self.seconds:
            return f"Poses need depth aligned to colour, but {self.topics[1]} is silent."
        if not (colour.stamp and depth.stamp):
            return "Colour or depth has a zero stamp, so they cannot be paired. Stamp both."
        behind = (colour.stamp - depth.stamp) / 1e9 - (colour.time - depth.time)
        its_colour = self.colours.nearest(depth.stamp, self.settings.sync_tolerance)
        if its_colour or (0.05 < behind < 10 and not self._spans(depth.stamp)):
            return (
                f"Depth comes {max(behind, 0):.2f} s after its colour image, and none came in time for this one. "
                "Raise max_frame_age above that delay, and frame_timeout above the time between depth images."
            )
        nearest = min(abs(other.stamp - depth.stamp) for other in self.colours) / 1e9
        cure = "Synchronise them, or raise sync_tolerance." if nearest < 0.1 else "Stamp both from one clock."
        return f"Colour and depth are stamped {nearest:.2f} s apart. {cure}"

    def _spans(self, stamp: int) -> bool:
        return any(colour.stamp <= stamp for colour in self.colours)
