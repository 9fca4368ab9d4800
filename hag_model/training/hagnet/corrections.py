"""What a user can tell `hag train` after looking at its pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from torch import Tensor

from hag_model.contact.pointing import Mark
from hag_model.core.actions import action_index
from hag_model.core.cache import digest, source_digest
from hag_model.datasets.records import DataSet
from hag_model.models.model_file import read_model
from hag_model.training.hagnet.clips import entry
from hag_model.training.hagnet.features import Features
from hag_model.training.live.feature_store import FeatureStore
from hag_model.training.live.probes import encode_for_probes
from hag_model.training.processes import processes
from hag_model.training.teach.dark_photos import DarkPhoto
from hag_model.training.teach.inputs import parse_marks
from hag_model.training.teach.views import DARK_VIEWS, DarkViews


@dataclass(frozen=True)
class Corrections:
    marks: Mapping[Path, Mark] = field(default_factory=dict)  # by clip
    dark: Mapping[str, tuple[DarkPhoto, ...]] = field(default_factory=dict)  # by action

    @property
    def digest(self) -> str:
        photos = {name: [one.identity for one in own] for name, own in self.dark.items()}
        return digest({path.resolve(): mark for path, mark in self.marks.items()}, photos)

    @classmethod
    def parse(
        cls, dataset: DataSet, points: Sequence[str], boxes: Sequence[str], photos: Sequence[str]
    ) -> "Corrections":
        """As `hag teach` takes them. A photo is for every action, unless it starts with `ACTION=`."""
        dark: dict[str, tuple[DarkPhoto, ...]] = {}
        for text in photos:
            name, named, rest = ("", "", "") if Path(text).exists() else text.partition("=")
            actions = [dataset.actions[action_index(name, dataset.actions)]] if named else dataset.actions
            photo = DarkPhoto.parse(rest if named else text)
            dark |= {action: (*dark.get(action, ()), photo) for action in actions}
        clips = list(dict.fromkeys(one.clip for one in dataset.train_clips))
        return cls(parse_marks(points, boxes, clips), dark)


NO_CORRECTIONS = Corrections()


class DarkExamples:
    """Encoded views of one action's photos, kept in the cache."""

    def __init__(self, photos: Sequence[DarkPhoto]) -> None:
        self.photos, identity = photos, [one.identity for one in photos]
        folder = entry("dark", identity, read_model(), source_digest("training/teach/views.py"))
        self.views = FeatureStore(folder, DARK_VIEWS * len(photos))
        with processes().main_process_first():
            encode_for_probes(self.views, DarkViews(photos), None, 0)

    def draw(self, rng: np.random.Generator, features: Features) -> tuple[Tensor, Tensor]:
        """Features [C, h, w], and the share of each patch that must stay dark [h, w]."""
        return features.of_view(self.views, int(rng.integers(len(self.views))), "weights")
