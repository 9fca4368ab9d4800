"""A clip, with the people in it and the camera's motion; and the networks that look at it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hag_model.contact.camera_motion import CameraMotion
from hag_model.core.cache import cache_dir, content_digest, digest
from hag_model.core.errors import HagError
from hag_model.core.progress import track
from hag_model.grasping import lift_depth
from hag_model.media.frame import Frame
from hag_model.media.image import read_image, resize, shrink, write_image
from hag_model.models.model_file import PEOPLE, read_model
from hag_model.perception.instances import find_instances
from hag_model.perception.outlines import Segmenter
from hag_model.runtime.live_engine import LiveEngine

FPS = 5
MAX_SECONDS = 30
_SIDE = 640
_SHARP_SIDE = 1280
_PERSON, _HAND = 128, 255  # in a cached picture


@dataclass(frozen=True)
class PersonMasks:
    hand: np.ndarray  # bool [H, W]
    person: np.ndarray  # bool [H, W], hands included


@dataclass(frozen=True)
class Observation:
    # The starter's heatmaps [H, W], and `handle`: the greater of `grasp` and `open`.
    parts: dict[str, np.ndarray]
    objects: np.ndarray  # uint8 labels [H, W], from 1


class ClipNetworks:
    """The starter with the people and objects models, and SAM."""

    def __init__(self, device: str) -> None:
        self._device, self._starter = device, read_model()
        self._engine = LiveEngine(self._starter, device)
        self._identity = digest(self._starter, read_model(PEOPLE), self._engine.device)

    @cached_property
    def segmenter(self) -> Segmenter:
        return Segmenter(self._device)

    def people(self, rgb: np.ndarray) -> PersonMasks:
        """They are kept in the cache, so a correction does not search its clip again."""
        path = (
            cache_dir() / "people" / f"{digest(self._identity, rgb.shape, content_digest(rgb.tobytes()))}.png"
        )
        if path.is_file():
            marks = read_image(path)[..., 0]
        else:
            bodies = self._engine.predict(rgb, []).bodies
            hand, person = (cv2.resize(one, rgb.shape[1::-1]) > 0.5 for one in bodies[:2])
            marks = np.maximum(hand * np.uint8(_HAND), person * np.uint8(_PERSON))
            with suppress(OSError, HagError):
                write_image(path, marks)
        return PersonMasks(marks == _HAND, marks > 0)

    def features(self, rgb: np.ndarray) -> np.ndarray:
        """[h, w, channels]: a unit vector for each patch."""
        features = self._engine.predict(rgb, []).features
        deepest = features[..., features.shape[2] // 2 :]
        return deepest / np.linalg.norm(deepest, axis=2, keepdims=True)

    def observe(self, rgb: np.ndarray) -> Observation:
        names = self._starter.spec.action_names
        seen = self._engine.predict(rgb, range(len(names)))
        maps = {name: cv2.resize(one, rgb.shape[1::-1]) for name, one in zip(names, seen.heat, strict=True)}
        labels = find_instances(rgb, None, None, seen.shared_features, self._device, rgb.shape[:2])
        return Observation(maps | {"handle": np.maximum(maps["grasp"], maps["open"])}, labels)


@dataclass(frozen=True)
class Footage:
    """Every coordinate is in the pixels of `frames`."""

    networks: ClipNetworks
    full_size: tuple[int, int]  # the clip's own width and height
    frames: list[Frame]
    sharp_frames: list[np.ndarray]  # the same with more of their pixels, as JPEG
    people: list[PersonMasks]
    camera: CameraMotion

    @property
    def shape(self) -> tuple[int, ...]:
        return self.frames[0].rgb.shape[:2]

    def sharp_frame(self, index: int) -> np.ndarray:
        return np.asarray(cv2.imdecode(self.sharp_frames[index], cv2.IMREAD_COLOR))

    def points(self, index: int) -> np.ndarray | None:
        """float32 metres [H, W, 3], NaN in holes; None without depth."""
        frame = self.frames[index]
        return (
            lift_depth(frame.depth, frame.intrinsics)
            if frame.depth is not None and frame.intrinsics
            else None
        )


def read_footage(frames: Iterable[Frame], networks: ClipNetworks, name: str) -> Footage:
    """`frames` come at `FPS`."""
    small: list[Frame] = []
    sharp, people = [], []
    for frame in track(frames, f"Finding hands in {name}"):
        if not small:
            full_size, size = (frame.rgb.shape[1], frame.rgb.shape[0]), shrink(frame.rgb, _SIDE).shape[1::-1]
        sharp.append(cv2.imencode(".jpg", shrink(frame.rgb, _SHARP_SIDE), [cv2.IMWRITE_JPEG_QUALITY, 97])[1])
        small.append(_scaled(frame, *size))
        people.append(networks.people(small[-1].rgb))
    if not small:
        raise HagError(f"{name} has no frame at that time.")
    greys = [cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY) for frame in small]
    return Footage(
        networks, full_size, small, sharp, people, CameraMotion(greys, [one.person for one in people])
    )


def _scaled(frame: Frame, width: int, height: int) -> Frame:
    rgb, depth, lens = resize(frame.rgb, width, height), frame.depth, frame.intrinsics
    if depth is None or lens is None or not depth.shape == frame.rgb.shape[:2] == (lens.height, lens.width):
        return Frame(rgb, time=frame.time)
    depth = cv2.resize(depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return Frame(rgb, depth, lens.resized(width, height), frame.camera_pose, frame.time)
