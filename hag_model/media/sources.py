"""Where frames come from: one interface over photos, videos, folders, bags and live cameras."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from hag_model.core.errors import HagError
from hag_model.media.bags import Bag, is_bag
from hag_model.media.depth import depth_in_metres
from hag_model.media.folders import IMAGE_SUFFIXES, VIDEO_SUFFIXES, describe_left_out, left_out_of, list_files
from hag_model.media.frame import Frame
from hag_model.media.image import read_image
from hag_model.media.intrinsics import Intrinsics, Rectified, is_rectified, read_intrinsics
from hag_model.media.recording import pair_files
from hag_model.media.rgbd import read_rgbd
from hag_model.media.video import read_frames, stated_duration


class FrameSource(Protocol):
    @property
    def path(self) -> Path:
        """What to call it in messages."""

    def frames(
        self, fps: float | None = None, start: float = 0.0, stop: float | None = None
    ) -> Iterator[Frame]:
        """From `start` to `stop` seconds after its first: all of them, or about `fps` a second."""


@dataclass(frozen=True)
class Photo:
    path: Path
    depth: Path | None = None
    intrinsics: Intrinsics | None = None

    def frames(
        self, fps: float | None = None, start: float = 0.0, stop: float | None = None
    ) -> Iterator[Frame]:
        if self.depth:
            yield Frame(*read_rgbd(self.path, self.depth), self.intrinsics)
        else:
            why = f"No depth image has the name or the number of {self.path.name}." if self.intrinsics else ""
            yield Frame(read_image(self.path), why_no_geometry=why)


@dataclass(frozen=True)
class Clip:
    """A video, or a folder of its frames."""

    path: Path

    def frames(
        self, fps: float | None = None, start: float = 0.0, stop: float | None = None
    ) -> Iterator[Frame]:
        return read_frames(self.path, fps=fps, start=start, stop=stop)


@dataclass(frozen=True)
class InMetres:
    """A source whose 16-bit depth comes in steps of `scale` metres."""

    source: FrameSource
    scale: float

    @property
    def path(self) -> Path:
        return self.source.path

    def frames(
        self, fps: float | None = None, start: float = 0.0, stop: float | None = None
    ) -> Iterator[Frame]:
        for frame in self.source.frames(fps, start, stop):
            yield (
                frame
                if frame.depth is None
                else replace(frame, depth=depth_in_metres(frame.depth, self.scale))
            )


def expected_frames(source: FrameSource, fps: float) -> int:
    """For progress only."""
    try:
        return max(1, round((stated_duration(source.path) or 0) * fps)) if isinstance(source, Clip) else 1
    except HagError:  # reading its frames will say so
        return 1


def find_sources(
    paths: Sequence[Path], skip: Path | None = None
) -> tuple[dict[str, FrameSource], dict[str, str]]:
    """Each file or bag named, and the images and videos anywhere in each folder but `skip`; and what was left out.

    The sources are keyed by a name that is unique, and fit to name results by.
    """
    sources: dict[str, FrameSource] = {}
    left_out: dict[str, str] = {}
    taken, suffixes = set(), IMAGE_SUFFIXES | VIDEO_SUFFIXES
    for path in paths:
        files, is_folder = [path], path.is_dir() and not is_bag(path)
        if is_folder:
            files = list_files(path, suffixes, recursive=True)
            left_out |= left_out_of(path, suffixes, recursive=True)
            if skip and skip.resolve() != path.resolve() and skip.resolve().is_relative_to(path.resolve()):
                files = [file for file in files if not file.resolve().is_relative_to(skip.resolve())]
        if not files or not path.exists():
            raise HagError(f"There is no image or video at {path}. {describe_left_out(left_out)}".strip())
        for file in files:
            stem = file.relative_to(path).with_suffix("").as_posix() if is_folder else file.absolute().stem
            names = itertools.chain([stem], (f"{stem}-{copy}" for copy in itertools.count(2)))
            name = next(name for name in names if name.casefold() not in taken)
            taken.add(name.casefold())
            kind = Bag if is_bag(file) else Clip if file.suffix.lower() in VIDEO_SUFFIXES else Photo
            sources[name] = kind(file)
    return sources, left_out


def with_depth(
    sources: dict[str, FrameSource], depth: Path, intrinsics: Path, rectified: Rectified
) -> dict[str, FrameSource]:
    """Photos, with one depth image for a single one, or else a folder of depth images."""
    paths = [source.path for source in sources.values()]
    if not all(isinstance(source, Photo) for source in sources.values()) or (
        paths[1:] and not depth.is_dir()
    ):
        raise HagError(
            "--depth is a depth image for a single colour image, or a folder of them for a folder."
        )
    pairs = pair_files(paths, depth) if depth.is_dir() else {paths[0]: depth}
    lens = read_intrinsics(
        intrinsics, is_rectified(f"{paths[0].absolute().parent.name}/{paths[0].name}", rectified)
    )
    return {name: Photo(source.path, pairs[source.path], lens) for name, source in sources.items()}
