"""What the user names: the clips, the points and boxes that correct them, and where the results go."""

import operator
import re
from collections.abc import Sequence
from pathlib import Path

from hag_model.contact.pointing import Mark
from hag_model.core.errors import HagError
from hag_model.media.bags import BagTopics
from hag_model.media.folders import VIDEO_SUFFIXES, list_files
from hag_model.media.reading import open_recording
from hag_model.media.sources import FrameSource

_NUMBER = r"\s*(?:\d+\.?\d*|\.\d+)\s*"
_MARK = re.compile(rf"(?:(.+)=)?({_NUMBER}(?:,{_NUMBER})+)@({_NUMBER})s?")
_FORMS = {"point": "X,Y", "box": "L,T,R,B"}


def find_clips(paths: Sequence[Path], topics: BagTopics | None = None) -> list[FrameSource]:
    """Each clip once. A folder stands for the videos in it or, if it has none, is one bag or one clip's frames."""
    clips: dict[Path, FrameSource] = {}
    for path in paths:
        if not path.exists():
            raise HagError(f"There is no clip {path}.")
        for clip in (path.is_dir() and list_files(path, VIDEO_SUFFIXES | {".bag"}, recursive=True)) or [path]:
            clips.setdefault(clip.resolve(), open_recording(clip, topics))
    return list(clips.values())


def parse_marks(points: Sequence[str], boxes: Sequence[str], clips: Sequence[Path]) -> dict[Path, Mark]:
    """From `X,Y@SECONDS` and `L,T,R,B@SECONDS`, with `CLIP=` before each where there are several clips."""
    marks = {}
    for kind, text in [("point", text) for text in points] + [("box", text) for text in boxes]:
        match, form = _MARK.fullmatch(text.strip()), _FORMS[kind]
        pixels = tuple(map(float, match[2].split(","))) if match else ()
        if not match or len(pixels) != len(form.split(",")) or any(map(operator.ge, pixels[:2], pixels[2:])):
            raise HagError(f"Cannot read the {kind} {text!r}. Write {form}@SECONDS, or CLIP={form}@SECONDS.")
        name = match[1]
        meant = [clip for clip in clips if name and clip.resolve() == Path(name).resolve()]
        meant = meant or [clip for clip in clips if name in (None, clip.name, clip.stem)]
        if len(meant) != 1:
            raise HagError(
                f"Start the {kind} {text!r} with CLIP=, naming one of: {', '.join(map(str, clips))}."
            )
        if meant[0] in marks:
            raise HagError(f"{meant[0]} is given two points or boxes. Give each clip one.")
        marks[meant[0]] = Mark(pixels, float(match[3]))
    return marks


def review_paths(clips: Sequence[Path], folder: Path) -> list[Path]:
    """A picture for each clip. Clips of one name are numbered."""
    names = [clip.resolve().stem for clip in clips]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{number}-{name}" for number, name in enumerate(names, start=1)]
    return [folder / f"{name}.jpg" for name in names]
