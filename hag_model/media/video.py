"""Clips, from a video file or a folder of frames: upright, and sampled by timestamp."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np

from hag_model.core.errors import HagError
from hag_model.media.folders import IMAGE_SUFFIXES, list_files
from hag_model.media.frame import Frame
from hag_model.media.image import check_size, read_image, shrink

MAX_CLIP_SECONDS = 3600.0
FOLDER_FPS = 30.0
_EPIC_FRAME = "frame_{}.jpg"
_CLOCK_SLACK = 1e-3  # seconds; containers round their timestamps
# Before release 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
_OPTIONS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def read_frames(
    path: Path,
    *,
    fps: float | None = None,
    start: float = 0.0,
    stop: float | None = None,
    max_side: int | None = None,
    folder_fps: float = FOLDER_FPS,
) -> Iterator[Frame]:
    """Yield the frames from `start` to `stop` seconds: all of them, or about `fps` a second.

    Only the frames yielded are converted. A file that is cut off gives what decodes.
    """
    source = (
        _folder_frames(path, folder_fps, start, stop) if path.is_dir() else _video_frames(path, start, stop)
    )
    found = False
    for time, load in sample_by_time(source, fps, start, stop):
        found = True
        yield Frame(shrink(load(), max_side) if max_side else load(), time=time)
    if not found:
        raise HagError(f"{path} has no frame that decodes{f' after {start:g} s' if start else ''}.")


def sample_by_time[Item](
    items: Iterable[tuple[float, Item]], fps: float | None, start: float = 0.0, stop: float | None = None
) -> Iterator[tuple[float, Item]]:
    """Of (seconds, item) in order, those from `start` to `stop`: all of them, or about `fps` a second."""
    due = start
    for time, item in items:
        if stop is not None and time > stop + _CLOCK_SLACK:
            return
        if time >= due - _CLOCK_SLACK:
            if fps is not None:
                due = start + (math.floor((time - start + _CLOCK_SLACK) * fps) + 1) / fps
            yield time, item


def stated_duration(path: Path) -> float | None:
    """The length in seconds that a video's header states. It may be wrong: use it for progress only."""
    with _open(path) as container:
        return container.duration / av.time_base if container.duration else None


_LazyFrames = Iterator[tuple[float, Callable[[], np.ndarray]]]


def _folder_frames(folder: Path, fps: float, start: float, stop: float | None) -> _LazyFrames:
    """Frames in the order of their names. A span of EPIC-KITCHENS' vast folders is looked up by number."""
    numbered: Iterable[tuple[int, Path]]
    if stop is not None and any(folder.glob(_EPIC_FRAME.format("[0-9]" * 10))):
        span = range(round(start * fps), round(stop * fps) + 1)
        numbered = ((number, folder / _EPIC_FRAME.format(f"{number:010d}")) for number in span)
    else:
        numbered = enumerate(list_files(folder, IMAGE_SUFFIXES))
    for number, path in numbered:
        if path.exists():
            yield number / fps, partial(read_image, path)


def _open(path: Path) -> "av.container.InputContainer":
    try:
        # An absolute path cannot be taken for one of FFmpeg's protocols.
        container = av.open(str(path.absolute()), **_OPTIONS)
    except av.FFmpegError as error:
        raise HagError(f"Cannot read the video {path}: {error.strerror}.") from None
    if not container.streams.video:
        container.close()
        raise HagError(f"{path} has no video track.")
    return container


def _video_frames(path: Path, start: float, stop: float | None) -> _LazyFrames:
    with _open(path) as container:
        stream = container.streams.video[0]
        check_size(stream.codec_context.width, stream.codec_context.height, path)
        end = min((container.duration or 0) / av.time_base, math.inf if stop is None else stop)
        if end - start > MAX_CLIP_SECONDS:
            raise HagError(f"{path} runs past the limit of {MAX_CLIP_SECONDS / 60:g} minutes. Trim it.")
        stream.codec_context.thread_type = "AUTO"
        origin = float((stream.start_time or 0) * (stream.time_base or 0))
        if start > 0:
            _seek_before(container, origin + start, origin)
        time = 0.0
        for frame in _decode(container):
            # Timestamps can be missing or out of order (packed B-frames in AVI); frames never are.
            time = max(time, frame.time - origin) if frame.time is not None else time
            yield time, partial(_upright_rgb, frame)
            time += _CLOCK_SLACK if frame.pts is not None else 1 / float(stream.guessed_rate or FOLDER_FPS)


def _seek_before(container: "av.container.InputContainer", target: float, origin: float) -> None:
    """A seek can overshoot, so back off until the first frame that decodes is not past `target`."""
    margin = 0.0
    while True:
        position = max(target - margin, origin)
        container.seek(int(position * av.time_base))
        first = next(_decode(container), None)
        if position == origin or (first is not None and first.time is not None and first.time <= target):
            container.seek(int(position * av.time_base))
            return
        margin = 2 * margin + 1


def _decode(container: "av.container.InputContainer") -> Iterator[av.VideoFrame]:
    try:
        for packet in container.demux(container.streams.video[0]):
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                continue  # one damaged packet
    except av.FFmpegError:
        return  # the file is cut off


def _upright_rgb(frame: av.VideoFrame) -> np.ndarray:
    rgb = frame.to_ndarray(format="rgb24")
    return np.ascontiguousarray(np.rot90(rgb, round(frame.rotation / 90)))
