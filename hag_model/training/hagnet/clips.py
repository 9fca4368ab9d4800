"""A demonstration, sampled by time and kept on disk with its hand boxes."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from hag_model.core.cache import cache_dir, digest, file_identity
from hag_model.core.errors import HagError, PretrainedUnavailableError
from hag_model.core.progress import console
from hag_model.core.storage import atomic_write
from hag_model.datasets.records import Demonstration, Picture
from hag_model.media.folders import IMAGE_SUFFIXES, list_files
from hag_model.media.image import read_image, shrink, write_image
from hag_model.media.video import read_frames
from hag_model.models.hagnet.settings import FrameSettings
from hag_model.training.hagnet.boxes import FrameBoxes, fill_boxes, frame_number
from hag_model.training.hagnet.hands import HandFinder

FORMAT_VERSION = 1  # raise it when an entry's layout or meaning changes
Window = tuple[int, int, int, int]


def entry(kind: str, *inputs: object) -> Path:
    """The path, without a suffix, of what `inputs` make."""
    name = digest(*inputs)
    return cache_dir() / "prepared" / f"v{FORMAT_VERSION}" / kind / name[:2] / name


def save_array(path: Path, array: np.ndarray) -> None:
    with atomic_write(path) as partial:
        np.save(partial, array, allow_pickle=False)


@dataclass(frozen=True, eq=False)
class PreparedClip:
    """All but the names stays on disk until it is asked for."""

    demonstration: Demonstration
    folder: Path

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def identity(self) -> str:
        """Changes with its frames, its boxes or its label."""
        return f"{self.folder.name} {self.demonstration.action}"

    @property
    def boxes(self) -> np.ndarray:
        """[frames, 2, 4]: left, top, right, bottom in sides of the window; empty for an absent hand."""
        return _read_index(self.folder)[1]

    @property
    def has_hand(self) -> np.ndarray:
        """bool [frames]."""
        return (self.boxes[..., 2:] - self.boxes[..., :2]).prod(axis=2).max(axis=1) > 0

    def frame(self, index: int) -> Picture:
        """The square window around the hands, which is the same in every frame."""
        return Picture(self.folder / f"{index:05d}.jpg", _read_index(self.folder)[0])

    @property
    def object_pictures(self) -> tuple[Picture, ...]:
        """Those given, or a frame from before the hand arrives: well before, as detection can be late."""
        return self.demonstration.object_pictures or (self.frame(int(self.has_hand.argmax()) // 2),)


def read_picture(picture: Picture) -> np.ndarray:
    """uint8 RGB [H, W, 3]."""
    rgb = read_image(picture.path)
    if picture.box:
        left, top, right, bottom = (max(side, 0) for side in picture.box)
        rgb = rgb[top:bottom, left:right]
    if not rgb.size:
        raise HagError(f"The box {picture.box} holds no pixel of {picture.path}.")
    return rgb


def try_to_prepare(
    demonstration: Demonstration,
    settings: FrameSettings,
    detector: HandFinder,
    given: FrameBoxes | None = None,
) -> PreparedClip | None:
    """As `prepare_clip`, but a clip or object image that cannot be read is reported, and gives None."""
    try:
        for picture in demonstration.object_pictures[:1]:
            read_picture(picture)
        return prepare_clip(demonstration, settings, detector, given)
    except PretrainedUnavailableError:
        raise
    except HagError as error:
        console.print(str(error))
        return None


def prepare_clip(
    demonstration: Demonstration,
    settings: FrameSettings,
    detector: HandFinder,
    given: FrameBoxes | None = None,
) -> PreparedClip:
    """Decode and detect, unless that was done before. `given` boxes take the detector's place."""
    clip, start, stop = demonstration.clip, demonstration.start, demonstration.stop
    listed = given and {number: boxes.tolist() for number, boxes in given.items()}
    folder = entry("clips", *clip_content(demonstration), settings, listed)
    if (folder / "clip.json").is_file():
        return PreparedClip(demonstration, folder)

    known, times = {}, []
    frames = read_frames(
        clip,
        fps=settings.fps,
        start=start,
        stop=stop,
        max_side=settings.max_side if settings.detector else None,
        folder_fps=demonstration.folder_fps,
    )
    for index, frame in enumerate(frames):
        rgb = shrink(frame.rgb, settings.max_side)  # as the search for contacts does, to share its cache
        write_image(folder / f"{index:05d}.jpg", rgb)
        times.append(frame.time)
        if given is not None:
            number = _number_in_folder(demonstration, frame.time) if clip.is_dir() else index + 1
            known[index] = given.get(number, np.zeros((0, 4)))
        elif index % settings.detect_every == 0:
            known[index] = detector.detect(rgb)[:, :4]
    height, width = rgb.shape[:2]
    boxes = fill_boxes(known, len(times)) * np.array([width, height, width, height])
    description = {
        "format_version": FORMAT_VERSION,
        "clip": str(clip),
        "times": times,
        "window": hand_window(boxes, width, height, settings.hand_spans),
        "boxes": boxes.round(1).tolist(),
    }
    with atomic_write(folder / "clip.json") as partial:  # written last: it marks the clip as done
        partial.write_text(json.dumps(description))
    return PreparedClip(demonstration, folder)


def clip_content(demonstration: Demonstration) -> tuple[object, ...]:
    """For a cache key: it changes when the frames do."""
    clip, stop = demonstration.clip, demonstration.stop
    # A span may be of a folder with a hundred thousand frames, too many to look at for each of its clips.
    files = list_files(clip, IMAGE_SUFFIXES) if clip.is_dir() and stop is None else []
    return (
        [file_identity(path) for path in files or [clip]],
        demonstration.start,
        stop,
        demonstration.folder_fps,
    )


def hand_window(boxes: np.ndarray, width: int, height: int, hand_spans: float | None) -> Window:
    """A square within the frame, `hand_spans` hands wide or more, on where `boxes` [..., 4] px mostly are."""
    hands = boxes[(boxes[..., 2:] > boxes[..., :2]).all(axis=-1)]
    side, centre = min(width, height), np.array([width, height]) / 2
    if len(hands):
        low, high = np.quantile(hands[:, :2], 0.15, axis=0), np.quantile(hands[:, 2:], 0.85, axis=0)
        centre = (low + high) / 2
        if hand_spans:
            hand = np.median((hands[:, 2:] - hands[:, :2]).max(axis=1))
            side = min(side, int(max(hand_spans * hand, *(high - low + hand))) + 1)
    left, top = np.clip(centre - side / 2, 0, (width - side, height - side)).astype(int).tolist()
    return left, top, left + side, top + side


@lru_cache(maxsize=1024)
def _read_index(folder: Path) -> tuple[Window, np.ndarray]:
    description = json.loads((folder / "clip.json").read_text())
    left, top, right, bottom = description["window"]
    boxes = (np.array(description["boxes"]) - (left, top, left, top)) / (right - left)
    return (left, top, right, bottom), boxes.astype(np.float32)


def _number_in_folder(demonstration: Demonstration, time: float) -> int:
    """The number in the name of the frame at `time`. In a span of EPIC-KITCHENS, it is the frame's place."""
    place = round(time * demonstration.folder_fps)
    if demonstration.stop is not None and (demonstration.clip / f"frame_{place:010d}.jpg").exists():
        return place
    return frame_number(list_files(demonstration.clip, IMAGE_SUFFIXES)[place].name) or 0
