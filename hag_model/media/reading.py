"""Frames from files, as the command line reads them, for Python."""

from collections.abc import Iterator
from pathlib import Path

from hag_model.core.errors import HagError
from hag_model.media.bags import Bag, BagTopics, is_bag
from hag_model.media.frame import Frame
from hag_model.media.recording import Recording
from hag_model.media.sources import Clip, FrameSource, Photo, with_depth


def read_frame(
    color: str | Path, depth: str | Path | None = None, intrinsics: str | Path | None = None
) -> Frame:
    """A photo, with its aligned depth image and its `camera.yaml` if it has them."""
    photo: FrameSource = Photo(Path(color))
    if bool(depth) != bool(intrinsics):
        raise HagError("Poses need both depth and intrinsics.")
    if depth and intrinsics:
        (photo,) = with_depth({"": photo}, Path(depth), Path(intrinsics), "auto").values()
    return next(photo.frames())


def open_recording(path: Path, topics: BagTopics | None = None) -> FrameSource:
    """A bag; a folder with `color/`, `depth/` and `camera.yaml`; or a video, or a folder of its frames."""
    if is_bag(path):
        return Bag(path, topics or BagTopics())
    return Recording(path) if Recording.is_at(path) else Clip(path)


def read_recording(
    path: str | Path,
    fps: float | None = None,
    *,
    image_topic: str = "",
    depth_topic: str = "",
    camera_info_topic: str = "",
) -> Iterator[Frame]:
    """Every frame of what `open_recording` takes, or about `fps` a second."""
    return open_recording(Path(path), BagTopics(image_topic, depth_topic, camera_info_topic)).frames(fps)
