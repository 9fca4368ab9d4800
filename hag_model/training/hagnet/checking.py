"""Scoring a model on the contacts in clips, and saying which of those it trained on."""

from collections.abc import Iterator, Mapping, Sequence

from hag_model.core.cache import digest
from hag_model.datasets.records import Demonstration
from hag_model.evaluation.agreement import ActionAgreement
from hag_model.models.hagnet.settings import StoredNetwork, stored_network
from hag_model.models.model_file import ModelFile
from hag_model.runtime.grounder import Grounder
from hag_model.training.hagnet.contacts import ClipContact, clip_digest, find_clip_contacts
from hag_model.training.processes import training_device


def add_agreement(
    agreements: Mapping[str, ActionAgreement],
    model: ModelFile,
    contacts: Sequence[ClipContact],
    trained_on: Sequence[bool],
) -> None:
    grounder = Grounder.load(model, training_device())
    for contact, seen in zip(contacts, trained_on, strict=True):
        (rgb, part), action = contact.close_up(), contact.demonstration.action
        heat = grounder.raw_heatmaps(rgb, [action])[action]
        agreements[action].add(contact.demonstration.clip.stem, rgb, part, heat, seen)


def check_on_clips(model: ModelFile, clips: Sequence[Demonstration]) -> list[ActionAgreement]:
    """For each action that the clips show."""
    stored = _stored(model)
    agreements = {
        name: ActionAgreement(name, stored.false_alarms.get(name))
        for name in sorted({clip.action for clip in clips})
    }
    contacts = [one for one in find_clip_contacts(clips) if not one.problem]
    add_agreement(
        agreements,
        model,
        contacts,
        [bool(one) for one in training_clips(model, [one.demonstration for one in contacts])],
    )
    return list(agreements.values())


def training_clips(model: ModelFile, clips: Sequence[Demonstration]) -> list[bool | None]:
    """Whether the model trained on each; None if its file does not say."""
    known = set(_stored(model).trained_on)
    return [clip_digest(clip) in known if known else None for clip in clips]


def folds(contacts: Sequence[ClipContact], count: int, seed: int) -> Iterator[set[str]]:
    """The sources to leave out in each turn. Each action's are dealt out evenly."""
    dealt: dict[str, int] = {}
    clips = sorted(
        (one.demonstration for one in contacts), key=lambda clip: (clip.action, digest(seed, clip.source))
    )
    for clip in clips:
        dealt.setdefault(clip.source, len(dealt) % count)
    return filter(None, ({source for source, turn in dealt.items() if turn == fold} for fold in range(count)))


def _stored(model: ModelFile) -> StoredNetwork:
    return stored_network(model.spec) if model.spec.kind == "hagnet" else StoredNetwork()
