"""Training a HAG-Net from clips and their action labels, and checking it on clips that it did not train on."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from hag_model.core.actions import LIFT, action_index
from hag_model.core.progress import announce, console, print_table, quietly
from hag_model.core.settings import overlay
from hag_model.datasets.records import DataSet
from hag_model.evaluation.agreement import HEADINGS, ActionAgreement, agreement_sheet
from hag_model.media.image import write_image
from hag_model.models.live.architecture import with_actions
from hag_model.models.model_file import Action, ModelFile, read_model
from hag_model.runtime.grounder import Grounder
from hag_model.training.checkpoint import restore
from hag_model.training.hagnet.calibration import calibrate
from hag_model.training.hagnet.checking import add_agreement, folds
from hag_model.training.hagnet.config import ADDED_SETTINGS, HagNetConfig, config_for
from hag_model.training.hagnet.contacts import ClipContact, clip_digest
from hag_model.training.hagnet.corrections import NO_CORRECTIONS, Corrections
from hag_model.training.hagnet.fitting import fit_hagnet
from hag_model.training.hagnet.negatives import calibrate_score
from hag_model.training.hagnet.pictures import REVIEW, write_report
from hag_model.training.hagnet.prepare import Prepared, prepare
from hag_model.training.hagnet.vocabularies import learn_vocabulary
from hag_model.training.live.probes import train_probe
from hag_model.training.processes import processes, training_device
from hag_model.training.runs import lacking_from, open_run, saved_config

_ENOUGH_CLIPS = 10  # of each action, scored, after which no more folds are trained
_OBJECTS = 64  # of each action, on which its score is calibrated
_PICTURE = "heatmaps.jpg"


def train_hagnet(
    dataset: DataSet,
    config: dict[str, Any],
    run_dir: Path,
    boxes: Path | None = None,
    corrections: Corrections = NO_CORRECTIONS,
) -> ModelFile:
    """Prepare what is not yet prepared, then train, or resume the run in `run_dir`."""
    if corrections != NO_CORRECTIONS:
        run_dir /= f"corrected-{corrections.digest[:8]}"  # the run that they correct stays as it is
    saved = saved_config(run_dir)
    config = overlay(lacking_from(saved, ADDED_SETTINGS), config)
    settings = config_for(dataset, config, bool(boxes))
    unsafe = {dataset.actions[action_index(name, dataset.actions)] for name in settings.not_graspable}
    prepared = prepare(dataset, settings, boxes, corrections)
    open_run(
        run_dir,
        {"model": "hagnet", **settings.model_dump(mode="json")},
        _data(prepared, settings, saved),
        ADDED_SETTINGS,
    )
    restore(prepared.vocabulary, run_dir, "network.vocabulary.")  # contacts that are found again may differ
    if processes().is_main_process:
        write_report(prepared, run_dir)
        if settings.contacts:
            console.print(f"Check the part that each clip teaches, in {run_dir / REVIEW}.")
    model = fit_model(prepared, settings, run_dir)
    if settings.contacts:
        unsafe |= _failing_actions(model, prepared, settings, run_dir)
    actions = tuple(
        one.model_copy(update={"graspable": one.name not in unsafe}) for one in model.spec.actions
    )
    trained_on = [clip_digest(clip.demonstration) for clip in prepared.training if dataset.is_users_own]
    network = model.spec.network | {"trained_on": trained_on}
    return replace(model, spec=model.spec.model_copy(update={"actions": actions, "network": network}))


def _data(prepared: Prepared, config: HagNetConfig, saved: dict[str, Any] | None) -> list[str] | None:
    """What a run must be resumed on. Keyframes follow the contacts, which another release may find otherwise."""
    if not config.contacts:
        return [f"{clip.identity} {frames}" for clip, frames in prepared.keyframes.items()]
    if saved and "score" not in saved:  # its digest has those keyframes in it
        return None
    return [one.identity for one in prepared.usable]


def fit_model(prepared: Prepared, config: HagNetConfig, run_dir: Path | None) -> ModelFile:
    """The two branches and their confidence. No action gives poses yet."""
    hagnet, names = fit_hagnet(prepared, config, run_dir)
    live = with_actions(read_model(), ()) if config.contacts or config.score else None
    actions, false_alarms = [], dict[str, float]()
    for index, name in enumerate(names):
        own = [contact for contact in prepared.contacts.values() if contact.demonstration.action == name]
        motions = Counter(contact.motion for contact in own)
        actions.append(
            Action(name=name, graspable=False, motion=max(motions, key=motions.__getitem__, default=LIFT))
        )
        if config.score:
            alarms = calibrate_score(hagnet, index, _objects_of(name, own, prepared), own)
            false_alarms |= {name: alarms} if own else {}
        elif own:
            stores = [one.views for one in (*own, prepared.dark.get(name)) if one]
            probe = train_probe(stores, actions[-1], live, config.loop.seed)
            live, false_alarms[name] = probe.model, probe.false_alarms
    if live is None:
        calibrate(hagnet, prepared.training, names, prepared.features)
    return hagnet.to_file(actions, prepared.features.backbone, live, false_alarms=false_alarms)


def _objects_of(action: str, contacts: Sequence[ClipContact], prepared: Prepared) -> list[Tensor]:
    """The features of some views that show its part."""
    rng, features = np.random.default_rng(0), prepared.features
    drawn = (contacts[turn % len(contacts)].draw(rng, features) for turn in range(_OBJECTS * bool(contacts)))
    clips = [clip for clip in prepared.training if clip.demonstration.action == action][:_OBJECTS]
    return [maps for maps, part in drawn if part.any()] or list(
        features.of([one.object_pictures[0] for one in clips]).cpu()
    )


def _failing_actions(model: ModelFile, prepared: Prepared, config: HagNetConfig, run_dir: Path) -> set[str]:
    """It prints and draws the report, for which the same recipe is trained again without each fold."""
    assert config.contacts
    false_alarms, contacts = model.spec.network["false_alarms"], list(prepared.contacts.values())
    agreements = {name: ActionAgreement(name, false_alarms.get(name)) for name in model.spec.action_names}
    add_agreement(agreements, model, contacts, [True] * len(contacts))
    for name in prepared.dark.keys() & agreements.keys():
        grounder = Grounder.load(model, training_device())
        agreements[name].lit = [
            str(one.path) for one in prepared.dark[name].photos if one.lights_up(grounder, name)
        ]
    for number, sources in enumerate(folds(contacts, config.contacts.folds, config.loop.seed), start=1):
        if all(len(one.held_out) >= _ENOUGH_CLIPS for one in agreements.values()):
            break
        rest = _without(prepared, sources, config)
        learned = {contact.demonstration.action for contact in rest.contacts.values()}
        if held_out := [
            one
            for one in contacts
            if one.demonstration.source in sources and one.demonstration.action in learned
        ]:
            if processes().is_main_process:
                announce(f"Checking on clips that are left out, turn {number} of {config.contacts.folds}.")
            with quietly():
                add_agreement(agreements, fit_model(rest, config, None), held_out, [False] * len(held_out))
    failed = [name for name, one in agreements.items() if one.problem]
    if processes().is_main_process:
        print_table(console, HEADINGS, [one.row() for one in agreements.values()])
        if (picture := agreement_sheet(agreements.values())) is not None:
            write_image(run_dir / _PICTURE, picture)
            console.print(f"Look at the heatmaps in {run_dir / _PICTURE}.")
        if failed:
            console.print(f"These actions will give no poses: {', '.join(failed)}.")
    return set(failed)


def _without(prepared: Prepared, sources: Collection[str], config: HagNetConfig) -> Prepared:
    keyframes = {
        clip: frames
        for clip, frames in prepared.keyframes.items()
        if clip.demonstration.source not in sources
    }
    contacts = {clip: contact for clip, contact in prepared.contacts.items() if clip in keyframes}
    with quietly():
        vocabulary = (
            learn_vocabulary(list(keyframes), contacts, prepared.features, config)
            if keyframes
            else prepared.vocabulary
        )
    return replace(prepared, keyframes=keyframes, contacts=contacts, vocabulary=vocabulary, validation=[])
