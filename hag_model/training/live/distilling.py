"""A live model that copies a trained HAG-Net's heatmaps, confidence and all."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from hag_model.core.cache import file_identity
from hag_model.core.errors import HagError
from hag_model.core.progress import console, track
from hag_model.core.settings import overlay, validate
from hag_model.datasets.layouts import has_layout, read_dataset
from hag_model.datasets.records import Demonstration
from hag_model.media.folders import IMAGE_SUFFIXES, VIDEO_SUFFIXES, describe_left_out, left_out_of, list_files
from hag_model.media.image import read_image
from hag_model.models.hagnet.backbone import DINOV2_TAPS
from hag_model.models.hagnet.settings import FrameSettings, live_part
from hag_model.models.live.architecture import (
    architecture_of,
    headless_model,
    weights_under,
    with_actions,
    with_head,
)
from hag_model.models.live.head import Head, Probe
from hag_model.models.live.network import load_heads
from hag_model.models.model_file import Action, ModelFile
from hag_model.perception.hands import HandDetector
from hag_model.runtime.grounder import Grounder
from hag_model.training.hagnet.clips import try_to_prepare
from hag_model.training.live.embedding import with_embedding
from hag_model.training.live.heads import ADDED_SETTINGS, HeadSettings, HeadTask, encoded_crops, train_head
from hag_model.training.live.probes import PROBE_SHAPE
from hag_model.training.loop import Sampler, fit
from hag_model.training.processes import training_device
from hag_model.training.runs import open_run
from hag_model.training.synthesis.backgrounds import table_top
from hag_model.training.synthesis.views import Framing, TrainingView, reframed

PhotoOrClip = Path | Demonstration
_FRAMING = Framing(zoom=(0.85, 1.4), hue_chance=0.25)
_CLOSE_BY = Framing(zoom=(0.9, 3.0), shift=0.25, hue_chance=0.25)
_FROM_PROBES = {"views": 400, "loop": {"steps": 400, "learning_rate": 5e-4}}  # which start out close
_AS_PROBES = {"views": 400, "loop": {"steps": 400, "learning_rate": 5e-3}}
_FRAMES = FrameSettings(fps=2, hand_spans=None)


class DistillSettings(HeadSettings):
    views: int = Field(default=2000, gt=0)
    dropout: float = Field(default=0.0, ge=0, lt=1)


def find_photos_and_clips(path: Path) -> list[PhotoOrClip]:
    """A data set's training split, or else every photo and video under a folder."""
    if not has_layout(path) and (files := list_files(path, IMAGE_SUFFIXES | VIDEO_SUFFIXES, recursive=True)):
        if left_out := left_out_of(path, IMAGE_SUFFIXES | VIDEO_SUFFIXES, recursive=True):
            console.print(f"{path}: {describe_left_out(left_out)}")
        return [
            Demonstration(str(file), "", file, "") if file.suffix.lower() in VIDEO_SUFFIXES else file
            for file in files
        ]
    dataset = read_dataset(path)
    objects = {picture.path: None for clip in dataset.train_clips for picture in clip.object_pictures[:1]}
    return [*dataset.train_clips, *objects, *(image.image for image in dataset.train_images)]


def distill_hagnet(
    teacher: ModelFile, sources: Sequence[PhotoOrClip], config: dict[str, Any], run_dir: Path | None
) -> ModelFile:
    if teacher.spec.kind != "hagnet":
        raise HagError("That is a live model already. `hag distill` takes a HAG-Net.")
    live = live_part(teacher)
    has_probes = bool(live and live.spec.actions)
    settings = validate(
        DistillSettings,
        overlay((_FROM_PROBES if has_probes else _AS_PROBES) if live else {}, config),
        "The config",
    )
    live = live if live is None or has_probes else with_embedding(None)[0]
    chosen = np.random.default_rng(settings.loop.seed).permutation(len(sources))[: settings.views]
    pictures = [found for index in track(chosen, "Reading") if (found := _pictures(sources[index]))]
    if not pictures:
        raise HagError("There is no readable photo or clip to train on. A test split is never used.")
    if run_dir:
        taught = hashlib.sha256(b"".join(teacher.weights[name].tobytes() for name in sorted(teacher.weights)))
        items = [
            taught.hexdigest(),
            teacher.spec.model_dump_json(),
            *(str(file_identity(found[0])) for found in pictures),
        ]
        open_run(run_dir, settings.model_dump(mode="json"), items, ADDED_SETTINGS)
    grounder = Grounder.load(teacher, training_device())

    def view(rng: np.random.Generator) -> TrainingView:
        frames = pictures[rng.integers(len(pictures))]
        photo = read_image(frames[rng.integers(len(frames))])
        seen = teacher.spec.preprocessing.resize(photo)
        source, framing = (photo, _CLOSE_BY) if live else (seen, _FRAMING)
        rgb = reframed(TrainingView.negative(source, 1), (seen.shape[1], seen.shape[0]), rng, framing).rgb
        if rng.random() < 0.05:
            rgb = table_top((rgb.shape[1], rgb.shape[0]), rng)
        targets = np.stack(list(grounder.raw_heatmaps(rgb).values()))
        return TrainingView(rgb, targets, np.ones_like(targets))

    if live:
        with encoded_crops(view, live, settings, run_dir) as sample:
            return _tuned_probes(live, teacher.spec.actions, sample, settings, run_dir)
    # A teacher is easiest to copy from what it saw itself: the same square, through the same blocks.
    bare = headless_model(DINOV2_TAPS)
    base = replace(bare, spec=bare.spec.model_copy(update={"preprocessing": teacher.spec.preprocessing}))
    return train_head(view, teacher.spec.actions, settings, run_dir, base)


class _Probes(nn.Module):
    """A probe for each action, on one frozen head."""

    def __init__(self, live: ModelFile, actions: Sequence[Action]) -> None:
        super().__init__()
        (head, *probes), self.shape = load_heads(live), PROBE_SHAPE.model_copy(update={"probes": 0})
        assert isinstance(head, Head)
        known = dict(zip(live.spec.action_names, probes, strict=True))
        channels = head.reduce.in_channels + head.reduce.out_channels
        self.head = head.requires_grad_(False)
        self.probes = nn.ModuleList(known.get(one.name) or Probe(channels, self.shape) for one in actions)

    def forward(self, features: Tensor, colours: Tensor) -> Tensor:
        embedding = self.head.embed(features)
        patches, detail = torch.cat([embedding, features], 1), self.head.detail(embedding, colours)
        return torch.cat([probe(patches, detail) for probe in self.probes], 1)


def _tuned_probes(
    live: ModelFile, actions: Sequence[Action], sample: Sampler, settings: HeadSettings, run_dir: Path | None
) -> ModelFile:
    """A probe for each action on `live`'s first head. Where it has one already, that is the start."""
    student, head = _Probes(live, actions), architecture_of(live.spec).heads[0]
    model = with_head(with_actions(live, ()), (), head, weights_under(live, "heads.0."))
    fit(HeadTask(student, settings), sample, settings.loop, run_dir)
    for action, probe in zip(actions, student.probes, strict=True):
        weights = {name: value.numpy() for name, value in probe.state_dict().items()}
        model = with_head(model, [action], student.shape, weights)
    return model


def _pictures(source: PhotoOrClip) -> list[Path]:
    if isinstance(source, Path):
        try:
            read_image(source)
        except HagError as error:
            console.print(str(error))
            return []
        return [source]
    clip = try_to_prepare(source, _FRAMES, HandDetector(), given={})  # no hands are needed
    return [] if clip is None else [clip.frame(index).path for index in range(len(clip))]
