"""Training a HAG-Net from clips and their action labels, and checking it on clips that it did not train on."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from hag_model.core.actions import LIFT, action_index
from hag_model.core.progress import announce, console, print_table, quietly
from hag_model.core.settings import overlay
from hag_model.datasets.records import DataSet
from hag_model.evaluation.agreement import HEADINGS, ActionAgreement, agreement_sheet
from hag_model.media.image import write_image
from hag_model.models.live.architecture import with_actions
from hag_model.models.model_file import Action, ModelFile, read_model
from hag_model.training.hagnet.calibration import calibrate
from hag_model.training.hagnet.checking import add_agreement, folds
from hag_model.training.hagnet.config import ADDED_SETTINGS, HagNetConfig, config_for
from hag_model.training.hagnet.contacts import clip_digest
from hag_model.training.hagnet.fitting import fit_hagnet
from hag_model.training.hagnet.pictures import write_report
from hag_model.training.hagnet.prepare import Prepared, prepare
from hag_model.training.hagnet.vocabularies import learn_vocabulary
from hag_model.training.live.probes import train_probe
from hag_model.training.processes import processes
from hag_model.training.runs import lacking_from, open_run, saved_config

_ENOUGH_CLIPS = 10  # of each action, scored, after which no more folds are trained
_PICTURE = "heatmaps.jpg"


def train_hagnet(
    dataset: DataSet, config: dict[str, Any], run_dir: Path, boxes: Path | None = None
) -> ModelFile:
    """Prepare what is not yet prepared, then train, or resume the run in `run_dir`."""
    config = overlay(lacking_from(saved_config(run_dir), ADDED_SETTINGS), config)
    settings = config_for(dataset, config, bool(boxes))
    unsafe = {dataset.actions[action_index(name, dataset.actions)] for name in settings.not_graspable}
    prepared = prepare(dataset, settings, boxes)
    items = (f"{clip.identity} {frames}" for clip, frames in prepared.keyframes.items())
    open_run(run_dir, {"model": "hagnet", **settings.model_dump(mode="json")}, items, ADDED_SETTINGS)
    if processes().is_main_process:
        write_report(prepared, run_dir)
    trained_on = [clip_digest(clip.demonstration) for clip in prepared.training if dataset.is_users_own]
    if settings.contacts:
        model = _checked(fit_with_contacts(prepared, settings, run_dir), prepared, settings, run_dir, unsafe)
    else:
        hagnet, actions = fit_hagnet(prepared, settings, run_dir)
        calibrate(hagnet, prepared.training, actions, prepared.features)
        model = hagnet.to_file(
            [Action(name=name, graspable=name not in unsafe) for name in actions], prepared.features.backbone
        )
    return replace(
        model, spec=model.spec.model_copy(update={"network": model.spec.network | {"trained_on": trained_on}})
    )


def fit_with_contacts(prepared: Prepared, config: HagNetConfig, run_dir: Path | None) -> ModelFile:
    """The two branches, and for each action a probe that says at each place whether its part is there."""
    hagnet, names = fit_hagnet(prepared, config, run_dir)
    live, actions, false_alarms = with_actions(read_model(), ()), [], {}
    for name in names:
        own = [contact for contact in prepared.contacts.values() if contact.demonstration.action == name]
        motions = Counter(contact.motion for contact in own)
        actions.append(
            Action(name=name, graspable=False, motion=max(motions, key=motions.__getitem__, default=LIFT))
        )
        if own:
            probe = train_probe([contact.views for contact in own], actions[-1], live, config.loop.seed)
            live, false_alarms[name] = probe.model, probe.false_alarms
    return hagnet.to_file(actions, prepared.features.backbone, live, false_alarms=false_alarms)


def _checked(
    model: ModelFile, prepared: Prepared, config: HagNetConfig, run_dir: Path, unsafe: Collection[str]
) -> ModelFile:
    """`model`, in which only the actions that pass give poses. The same recipe is trained again without each fold."""
    assert config.contacts
    false_alarms, contacts = model.spec.network["false_alarms"], list(prepared.contacts.values())
    agreements = {name: ActionAgreement(name, false_alarms.get(name)) for name in model.spec.action_names}
    add_agreement(agreements, model, contacts, [True] * len(contacts))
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
                add_agreement(
                    agreements, fit_with_contacts(rest, config, None), held_out, [False] * len(held_out)
                )
    failed = [name for name, one in agreements.items() if one.problem]
    if processes().is_main_process:
        print_table(console, HEADINGS, [one.row() for one in agreements.values()])
        if (picture := agreement_sheet(agreements.values())) is not None:
            write_image(run_dir / _PICTURE, picture)
            console.print(f"Look at the heatmaps in {run_dir / _PICTURE}.")
        if failed:
            console.print(f"These actions will give no poses: {', '.join(failed)}.")
    actions = tuple(
        one.model_copy(update={"graspable": one.name not in (*unsafe, *failed)}) for one in model.spec.actions
    )
    return replace(model, spec=model.spec.model_copy(update={"actions": actions}))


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
