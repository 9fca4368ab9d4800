"""The frames of what `hag ground` and `hag objects` are given."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from hag_model.core.errors import HagError
from hag_model.core.progress import console, track
from hag_model.media.bags import Bag, BagTopics
from hag_model.media.folders import describe_left_out
from hag_model.media.frame import Frame
from hag_model.media.image import read_map
from hag_model.media.pairing import PairingSettings
from hag_model.media.sources import FrameSource, Photo, expected_frames, find_sources, with_depth
from hag_model.pipeline import Pipeline, Stream

Report = Callable[[Stream, Frame, str, str], None]  # with a name for its files, and a title to print


def open_sources(
    inputs: list[Path],
    out: Path | None,
    topics: BagTopics,
    depth: Path | None,
    intrinsics: Path | None,
    rectified: bool | None,
) -> dict[str, FrameSource]:
    sources, left_out = find_sources(inputs, skip=out)
    pairing = PairingSettings(rectified="auto" if rectified is None else rectified)
    sources |= {name: Bag(one.path, topics, pairing) for name, one in sources.items() if isinstance(one, Bag)}
    if bool(depth) != bool(intrinsics):
        raise HagError("Poses need both --depth and --intrinsics.")
    if left_out:
        console.print(describe_left_out(left_out))
    return with_depth(sources, depth, intrinsics, pairing.rectified) if depth and intrinsics else sources


def each_frame(
    sources: dict[str, FrameSource],
    pipeline: Pipeline,
    report: Report,
    fps: float,
    one_camera: bool,
    robot_mask: Path | None,
) -> None:
    """A source that fails is noted, and the others go on. With `one_camera`, all are one run of frames."""
    console.print(f"Running on {pipeline.grounder.device}.")
    failures, robot = [], None if robot_mask is None else read_map(robot_mask) > 0.1

    def steps() -> Iterator[None]:
        stream = Stream(pipeline)
        for name, source in sources.items():
            stream, still = stream if one_camera else Stream(pipeline), isinstance(source, Photo)
            try:
                for frame in source.frames(fps):
                    file = name if still else f"{name}/{round(1000 * frame.time):07d}"
                    report(
                        stream,
                        replace(frame, robot_mask=robot),
                        file,
                        f"{source.path}{'' if still else f'#t={frame.time:.3f}'}",
                    )
                    yield
            except HagError as error:
                failures.append(str(error))

    for _ in track(steps(), "Grounding", sum(expected_frames(one, fps) for one in sources.values())):
        pass
    if failures:
        raise HagError(" ".join(failures))
