"""From a data set to all that training reads. Every stage is cached, so a second call only checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from torch import nn

from hag_model.core.errors import HagError
from hag_model.core.progress import console
from hag_model.datasets.records import DataSet, Demonstration
from hag_model.datasets.splits import split_by_source
from hag_model.media.folders import describe_left_out
from hag_model.models.hagnet.backbone import BACKBONES
from hag_model.models.model_file import read_model
from hag_model.training.hagnet.boxes import read_boxes
from hag_model.training.hagnet.clips import PreparedClip, try_to_prepare
from hag_model.training.hagnet.config import HagNetConfig
from hag_model.training.hagnet.contacts import ClipContact, find_clip_contacts
from hag_model.training.hagnet.corrections import NO_CORRECTIONS, Corrections, DarkExamples
from hag_model.training.hagnet.features import Features
from hag_model.training.hagnet.hands import hand_finder
from hag_model.training.hagnet.keyframes import pick_keyframes
from hag_model.training.hagnet.negatives import patch_embedding
from hag_model.training.hagnet.vocabularies import learn_vocabulary
from hag_model.training.processes import processes, shared_map, training_device


@dataclass(frozen=True)
class Prepared:
    keyframes: dict[PreparedClip, list[int]]  # of each training clip
    validation: list[PreparedClip]
    usable: list[PreparedClip]  # those two, and any that had no keyframe
    features: Features
    vocabulary: nn.Module
    left_out: dict[str, str]  # name -> why
    contacts: dict[PreparedClip, ClipContact]  # of the training clips that have a clear one
    unclear: list[ClipContact]  # of the others
    dark: dict[str, DarkExamples]  # by action

    @property
    def training(self) -> list[PreparedClip]:
        return list(self.keyframes)


def prepare(
    dataset: DataSet,
    config: HagNetConfig,
    boxes: Path | None = None,
    corrections: Corrections = NO_CORRECTIONS,
) -> Prepared:
    """Only the training split is read, and the clips held out of it for validation shape nothing."""
    if corrections.marks and not config.contacts:
        raise HagError(
            "--point and --box correct a clip's contact, and this run has none. Add `contacts: {}`."
        )
    if corrections.dark and not (config.contacts or config.score):
        raise HagError("--not needs a confidence that learns from negatives. Add `score: {}` to the config.")
    left_out: dict[str, str] = {}
    _check_enough(dataset.train_clips, left_out)
    clips = _usable_clips(dataset.train_clips, config, boxes, left_out)
    training, validation = (
        [clips[demonstration.name] for demonstration in side]
        for side in split_by_source(
            [clip.demonstration for clip in clips.values()], config.validation, config.loop.seed
        )
    )
    _check_enough([clip.demonstration for clip in training], left_out)

    shown = [clip.demonstration for clip in training]
    found = find_clip_contacts(shown, corrections.marks) if config.contacts else []
    contacts = {clips[one.demonstration.name]: one for one in found if not one.problem}
    unclear = [one for one in found if one.problem]
    source = read_model() if config.contacts or config.score else BACKBONES[config.backbone]
    embedding = patch_embedding(config.score.part_embedding) if config.score else None
    features = Features(source, processes().device, not config.augment, embedding)
    vocabulary = learn_vocabulary(training, contacts, features, config)
    picked = dict(zip(training, pick_keyframes(training, features, vocabulary, config), strict=True))
    recognised = {clip.demonstration.action for clip, frames in picked.items() if frames}
    keyframes = {}
    for clip, frames in picked.items():
        # Weak selection must not cost an action, or a clip whose contact is clear.
        if frames or clip in contacts or clip.demonstration.action not in recognised:
            keyframes[clip] = frames or list(range(len(clip)))
        else:
            left_out[clip.demonstration.name] = "no frame shows its action"

    if processes().is_main_process:
        actions = {clip.demonstration.action for clip in keyframes}
        summary = f"Clips: {len(keyframes)} to train on, {len(validation)} to validate."
        if lost := sorted({clip.action for clip in dataset.train_clips} - actions):
            summary += f" No clip is left of: {', '.join(lost)}."
        console.print(f"{summary} {describe_left_out(left_out)}")
        for one in found:
            console.print(f"{'No contact. ' * bool(one.problem)}{one.summary}")
    dark = {action: DarkExamples(photos) for action, photos in corrections.dark.items()}
    return Prepared(
        keyframes, validation, list(clips.values()), features, vocabulary, left_out, contacts, unclear, dark
    )


def _usable_clips(
    demonstrations: Sequence[Demonstration],
    config: HagNetConfig,
    boxes: Path | None,
    left_out: dict[str, str],
) -> dict[str, PreparedClip]:
    given = read_boxes(boxes, {demonstration.clip for demonstration in demonstrations}) if boxes else {}
    detector = hand_finder(config.frames, training_device())

    def attempt(demonstration: Demonstration) -> Path | str:
        """The prepared folder, or why there is none."""
        clip = try_to_prepare(demonstration, config.frames, detector, given.get(demonstration.clip))
        if clip is None:
            return "cannot be read"
        return "no hand found" if config.skip_handless and not clip.has_hand.any() else clip.folder

    clips = {}
    for demonstration, result in zip(
        demonstrations, shared_map(attempt, demonstrations, "Finding hands"), strict=True
    ):
        if isinstance(result, Path):
            clips[demonstration.name] = PreparedClip(demonstration, result)
        else:
            left_out[demonstration.name] = result
    return clips


def _check_enough(demonstrations: Sequence[Demonstration], left_out: dict[str, str]) -> None:
    if len(actions := {demonstration.action for demonstration in demonstrations}) < 2:
        raise HagError(
            f"HAG-Net learns by telling actions apart, but there are usable clips of {len(actions)}. Add "
            f"clips of another, or use `hag teach` for one. {describe_left_out(left_out)}".strip()
        )
