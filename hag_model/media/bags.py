"""Frames from a recording: rosbag2 in MCAP or SQLite, or a ROS 1 bag."""

import itertools
import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hag_model.core.errors import HagError
from hag_model.core.progress import console
from hag_model.media.depth import depth_in_metres
from hag_model.media.folders import list_files
from hag_model.media.frame import Frame
from hag_model.media.pairing import Arrival, Capture, Pairer, PairingSettings
from hag_model.media.video import sample_by_time

if TYPE_CHECKING:
    from hag_model.media.bag_reader import BagReader

BAG_SUFFIXES = frozenset({".bag", ".active", ".mcap", ".db3", ".zstd"})
_IMAGES, _INFO = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"), "sensor_msgs/msg/CameraInfo"
_PATIENCE = 2.0  # seconds of the recording that a colour image waits for its depth
_DEPTH_UNITS = "/option/Depth Units/value"  # where RealSense's own recorder keeps them
_OUR_OUTPUTS = re.compile(r"/(heatmap|overlay)(/compressed)?$")


def is_bag(path: Path) -> bool:
    return (
        bool(list_files(path, (".mcap", ".db3", ".zstd")))
        if path.is_dir()
        else path.suffix.lower() in BAG_SUFFIXES
    )


@dataclass(frozen=True)
class BagTopics:
    """An empty name is found by looking at the messages."""

    image: str = ""
    depth: str = ""
    camera_info: str = ""


@dataclass(frozen=True)
class Bag:
    path: Path
    wanted: BagTopics = BagTopics()
    settings: PairingSettings = field(default_factory=PairingSettings)

    @cached_property
    def topics(self) -> BagTopics:
        """Those that are read. Depth and calibration stay empty if the bag has none for the image."""
        images = {
            topic: first
            for topic, first in self._firsts.items()
            if hasattr(first, "data") and hasattr(first, "header")
        }
        depths = [topic for topic, first in images.items() if _is_depth(topic, first)]
        pictures = [topic for topic in images if topic not in depths and not _OUR_OUTPUTS.search(topic)]
        coloured = [topic for topic in pictures if not _encoding(images[topic]).startswith(("mono", "8uc1"))]
        image = self._choose("image", self.wanted.image, list(images), coloured or pictures)
        if not image:
            raise HagError(
                f"{self.path} has no colour image. Its depth topics are: {', '.join(depths) or 'none'}."
            )
        frame_id = images[image].header.frame_id
        aligned = [topic for topic in depths if images[topic].header.frame_id == frame_id]
        depth = self._choose("depth", self.wanted.depth, list(images), aligned or depths[:1])
        return BagTopics(
            image,
            depth,
            self._choose("camera-info", self.wanted.camera_info, self._infos, self._infos_of(image)),
        )

    def frames(
        self, fps: float | None = None, start: float = 0.0, stop: float | None = None
    ) -> Iterator[Frame]:
        """Times count from the first colour image, by the recorder's clock. What cannot be read is skipped, and named."""
        captures, faults, found = self._captures(), [], False
        first = list(itertools.islice(captures, 1))
        timed = ((one.arrived - first[0].arrived, one) for one in itertools.chain(first, captures))
        for time, capture in sample_by_time(timed, fps, start, stop):
            try:
                frame, found = self._checked(replace(capture.decode(), time=time)), True
            except HagError as error:
                faults.append(str(error))
            else:
                yield frame
        if not found:
            raise HagError(
                f"{self.path} has no frame that decodes on {self.topics.image}. {''.join(faults[-1:])}".strip()
            )
        losses = self._reader.losses(whole=stop is None)
        losses += [f"{len(faults)} images cannot be decoded ({fault})" for fault in faults[-1:]]
        if losses:
            console.print(f"Warning: in {self.path}, {'; '.join(losses)}.")

    @cached_property
    def _reader(self) -> "BagReader":
        from hag_model.media.bag_reader import BagReader

        return BagReader(self.path)

    def _captures(self) -> Iterator[Capture]:
        """In order. While depth comes, only the colour images that have theirs."""
        topics = self.topics
        names = (topics.image, topics.depth or "a depth topic", topics.camera_info or "camera_info")
        pairer = Pairer(names, 2 * _PATIENCE, self.settings)
        pairer.info, waiting = self._firsts.get(topics.camera_info), deque[Arrival]()
        for topic, time, message in self._reader.messages({topics.image, topics.depth, topics.camera_info}):
            if topic == topics.camera_info:
                pairer.info = message
            else:
                pairer.add(pairer.colours if topic == topics.image else pairer.depths, message, time)
                if topic == topics.image and pairer.colours.newest:
                    waiting.append(pairer.colours.newest)
            while waiting:
                paired = next((colour for colour in waiting if pairer.depth_for(colour)), None)
                if not paired and topics.depth and time - waiting[0].time < _PATIENCE:
                    break
                while (colour := waiting.popleft()) is not paired and paired:
                    pass
                yield (capture := pairer.capture(colour))
                pairer.forget_before(capture)
                pairer.colours.forget_before(colour.stamp)
        if waiting and not any(pairer.depth_for(colour) for colour in pairer.colours):
            yield from map(pairer.capture, waiting)

    def _checked(self, frame: Frame) -> Frame:
        if self._depth_has_own_calibration:
            why = f"{self.topics.depth} is not aligned to colour: it has its own calibration. Record aligned depth."
            return Frame(frame.rgb, time=frame.time, why_no_geometry=why)
        units = next(
            (first.data for topic, first in self._firsts.items() if topic.endswith(_DEPTH_UNITS)), None
        )
        return (
            replace(frame, depth=depth_in_metres(frame.depth, units))
            if units and frame.depth is not None
            else frame
        )

    @cached_property
    def _depth_has_own_calibration(self) -> bool:
        """A recorder may give unaligned depth the colour's size and frame."""
        if not (self.topics.depth and self.topics.camera_info):
            return False
        infos = (
            self._firsts[topic] for topic in (self.topics.camera_info, *self._infos_of(self.topics.depth))
        )
        colour, *others = (info.k if hasattr(info, "k") else info.K for info in infos)
        return any(other[0] and not np.allclose(other, colour, rtol=0.02) for other in others)

    @cached_property
    def _firsts(self) -> Mapping[str, Any]:
        """The first message of each topic that may matter."""
        wanted = [
            t
            for t, kind in self._reader.types.items()
            if kind in (*_IMAGES, _INFO) or t.endswith(_DEPTH_UNITS)
        ]
        firsts = {topic: next(self._reader.messages({topic}), None) for topic in wanted}
        return {topic: first[2] for topic, first in firsts.items() if first}

    @property
    def _infos(self) -> list[str]:
        return [topic for topic, first in self._firsts.items() if hasattr(first, "distortion_model")]

    def _infos_of(self, image: str) -> list[str]:
        """The calibrations that may be this image's: of its frame, and nearest to it by name."""
        frame_id = self._firsts[image].header.frame_id
        infos = [topic for topic in self._infos if self._firsts[topic].header.frame_id in ("", frame_id)]
        shared = {topic: len(set(Path(topic).parents) & set(Path(image).parents)) for topic in infos}
        return [topic for topic in infos if shared[topic] == max(shared.values())]

    def _choose(self, role: str, wanted: str, possible: list[str], likely: list[str]) -> str:
        if wanted:
            if (name := "/" + wanted.lstrip("/")) not in possible and (name := wanted) not in possible:
                raise HagError(
                    f"{self.path} has no {role} topic {wanted}. It has: {', '.join(possible) or 'none'}."
                )
            return name
        distinct = [
            topic for topic in likely if topic.rpartition("/")[0] not in likely
        ]  # not /compressed too
        if len(distinct) > 1:
            raise HagError(
                f"{self.path} has several {role} topics. Pass --{role}-topic with one of: {', '.join(distinct)}."
            )
        return distinct[0] if distinct else ""


def _encoding(image: Any) -> str:
    return (image.encoding if hasattr(image, "encoding") else image.format).lower()


def _is_depth(topic: str, image: Any) -> bool:
    encoding = _encoding(image)
    return (
        "compresseddepth" in encoding
        or encoding.startswith(("16uc1", "32fc1"))
        or (encoding.startswith("mono16") and "depth" in topic.lower())
    )
