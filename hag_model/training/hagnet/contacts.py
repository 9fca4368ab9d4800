"""The part that the hand takes in each clip, found once and kept on disk: HAG-Net's pseudo-labels."""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from hag_model.contact.footage import ClipNetworks
from hag_model.contact.pointing import Mark
from hag_model.core.actions import Motion
from hag_model.core.cache import content_digest, source_digest
from hag_model.core.progress import quietly
from hag_model.core.storage import atomic_write
from hag_model.datasets.records import Demonstration
from hag_model.drawing.review import review_picture
from hag_model.media.folders import IMAGE_SUFFIXES, list_files
from hag_model.media.frame import Frame
from hag_model.media.image import read_image, read_map, write_image
from hag_model.media.video import read_frames
from hag_model.models.model_file import PEOPLE, read_model
from hag_model.training.hagnet.clips import clip_content, entry
from hag_model.training.hagnet.features import Features
from hag_model.training.live.feature_store import FeatureStore
from hag_model.training.live.probes import encode_for_probes
from hag_model.training.processes import shared_map, training_device
from hag_model.training.teach.demonstrations import UnusableClipError, study
from hag_model.training.teach.views import TargetViews

_VIEWS = 32  # of each clip's object
_SEARCH = (  # the code that finds a contact and draws its views
    "contact/*.py",
    "perception/instances.py",
    "perception/outlines.py",
    "assets/objects.safetensors",
    "models/sam.py",
    "training/teach/*.py",
    "training/synthesis/*.py",
)


@dataclass(frozen=True)
class ClipContact:
    """All but the names stays on disk until it is asked for."""

    demonstration: Demonstration
    folder: Path

    @property
    def views(self) -> FeatureStore:
        """The object at rest, near and far, in place and on other grounds, with its part as the target."""
        return FeatureStore(self.folder / "views", _VIEWS)

    @property
    def motion(self) -> Motion:
        return tuple(self._found["motion"])

    @property
    def problem(self) -> str:
        """Why the clip has no clear contact, and so no views or motion; empty if it has one."""
        return self._found["problem"]

    @property
    def summary(self) -> str:
        return self._found["summary"]

    @property
    def review(self) -> Path:
        """The picture that `hag teach` would draw. A clip that cannot be read has none."""
        return self.folder / "review.jpg"

    @property
    def _found(self) -> dict[str, Any]:
        return json.loads((self.folder / "contact.json").read_text())

    def draw(self, rng: np.random.Generator, features: Features) -> tuple[Tensor, Tensor]:
        """One of `views`: features [C, h, w], and the share of each patch that is on the part [h, w]."""
        return _read_view(self, int(rng.integers(_VIEWS)), features)

    def close_up(self) -> tuple[np.ndarray, np.ndarray]:
        """uint8 RGB of the object at rest, and the bool mask of its part."""
        return read_image(self.folder / "object.jpg"), read_map(self.folder / "part.png") > 0


@lru_cache(1024)
def _read_view(contact: ClipContact, index: int, features: Features) -> tuple[Tensor, Tensor]:
    return features.of_view(contact.views, index, "targets")


@dataclass(frozen=True)
class _Span:
    """A demonstration as a source of frames, whose times count from its start."""

    demonstration: Demonstration

    @property
    def path(self) -> Path:
        return self.demonstration.clip

    def frames(
        self, fps: float | None = None, start: float = 0.0, stop: float | None = None
    ) -> Iterator[Frame]:
        own = self.demonstration
        ends = [end for end in (own.stop, stop and own.start + stop) if end]
        frames = read_frames(
            own.clip,
            fps=fps,
            start=own.start + start,
            stop=min(ends, default=None),
            folder_fps=own.folder_fps,
        )
        return (replace(frame, time=frame.time - own.start) for frame in frames)


def find_clip_contacts(
    demonstrations: Sequence[Demonstration], marks: Mapping[Path, Mark] = {}
) -> list[ClipContact]:
    """One for each clip, clear or not. A clip that has a mark takes the part that it names."""
    networks = cache(lambda: ClipNetworks(training_device()))
    search = (read_model(), read_model(PEOPLE), source_digest(*_SEARCH))
    contacts = [
        ClipContact(one, entry("contacts", clip_content(one), marks.get(one.clip), search))
        for one in demonstrations
    ]

    def find(contact: ClipContact) -> None:
        if not (path := contact.folder / "contact.json").is_file():
            found = _find(contact, networks(), marks.get(contact.demonstration.clip))
            with atomic_write(path) as partial:  # written last: it marks the clip as done
                partial.write_text(json.dumps(found))

    shared_map(find, contacts, "Finding contacts")
    return contacts


def _find(contact: ClipContact, networks: ClipNetworks, mark: Mark | None) -> dict[str, object]:
    with quietly():
        try:
            shown = study(_Span(contact.demonstration), networks, mark)
        except UnusableClipError as error:
            if error.picture is not None:
                write_image(contact.review, error.picture)
            return {"problem": error.reason, "summary": str(error)}
        view = shown.target.cut_out.view
        write_image(contact.review, review_picture(shown.panels))
        write_image(contact.folder / "object.jpg", view.rgb)
        write_image(contact.folder / "part.png", (view.targets[0] > 0) * np.uint8(255))
        encode_for_probes(contact.views, TargetViews([shown.target]), None, zlib.crc32(view.rgb.tobytes()))
    return {"problem": "", "summary": shown.summary, "motion": shown.motion}


def clip_digest(demonstration: Demonstration) -> str:
    """By which a model knows a clip that it trained on, wherever the clip has since been moved."""
    clip = demonstration.clip
    first = next(iter(list_files(clip, IMAGE_SUFFIXES)), None) if clip.is_dir() else clip
    if not (first and first.is_file()):
        return ""
    with first.open("rb") as file:
        return content_digest(file.read(2**20), repr((demonstration.start, demonstration.stop)).encode())[:12]
