"""`hag train` on a user's own folder, from clips that are staged on the bundled table."""

import json

import numpy as np
import pytest
import yaml

from hag_model import Frame, Grounder, Pipeline
from hag_model.core.settings import overlay
from hag_model.datasets.layouts import read_dataset
from hag_model.models.hagnet.settings import live_part
from hag_model.models.model_file import read_model
from hag_model.training.hagnet import contacts
from hag_model.training.hagnet.training import train_hagnet
from hag_model.training.live.distilling import distill_hagnet
from tools.gpu_check import stage_clips

MUG_HANDLE = (461, 318)
CONFIG = {"contacts": {"folds": 2}, "keyframes": {"steps": 20}, "loop": {"steps": 40, "batch_size": 8}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two clips of `take`, on the knife's handle, and one of `pour`, on the mug's."""
    folder = tmp_path_factory.mktemp("contacts")
    stage_clips(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hag_model.training.hagnet.clips.cache_dir", lambda: folder / "cache")
        train_hagnet(read_dataset(folder / "clips"), CONFIG, folder / "run", folder / "boxes.txt").save(
            folder / "model.safetensors"
        )
        yield folder


def test_each_action_finds_its_own_part_in_the_whole_scene(folder, knife, scene):
    heatmaps = Grounder.load(folder / "model.safetensors").heatmaps(scene.rgb)
    for action, own, other in (("take", knife.point, MUG_HANDLE), ("pour", MUG_HANDLE, knife.point)):
        assert heatmaps[action][own[::-1]] > 0.4 > heatmaps[action][other[::-1]]


def test_an_action_that_no_other_clip_confirms_gives_no_pose(folder, scene):
    pipeline, frame = (
        Pipeline.load(folder / "model.safetensors"),
        Frame(scene.rgb, scene.depth, scene.intrinsics),
    )
    assert pipeline.answer(frame, "take").candidates[0].has_pose
    assert not any(one.has_pose for one in pipeline.answer(frame, "pour").candidates)
    assert (folder / "run/heatmaps.jpg").is_file()
    assert sorted(path.name for path in (folder / "run/review").iterdir()) == ["a.jpg", "b.jpg", "c.jpg"]


def test_the_score_decides_for_each_object_whether_it_affords_the_action(folder, scene, knife):
    pipeline = Pipeline.load(folder / "model.safetensors")
    take, pour = (pipeline.answer(Frame(scene.rgb), action) for action in ("take", "pour"))
    assert take.scene.labels[knife.point[::-1]] in {one.object_id for one in take.candidates}
    assert {one.object_id for one in pour.candidates} == {pour.scene.labels[380, 375]}
    assert np.hypot(pour.candidates[0].u - MUG_HANDLE[0], pour.candidates[0].v - MUG_HANDLE[1]) < 35
    assert pipeline.grounder.heatmaps(scene.rgb[:120])["pour"].max() < 0.2


def test_corrections_move_one_part_and_darken_a_photo_without_searching_the_rest(
    hag, folder, scene, monkeypatch
):
    searched, find = [], contacts._find
    monkeypatch.setattr(
        contacts, "_find", lambda one, *rest: searched.append(one.demonstration.name) or find(one, *rest)
    )
    monkeypatch.setattr("hag_model.training.hagnet.training.folds", lambda *_: ())
    hammer = f"take={scene.folder / 'color.png'}@120,230,330,470"
    options = ("--config", folder / "config.yaml", "--boxes", folder / "boxes.txt", "--run", folder / "run")
    fixes = ("--box", "c=177,155,272,188@0", "--not", hammer)
    status, _, err = hag(
        "train", folder / "clips", *options, *fixes, "--out", folder / "corrected.safetensors"
    )
    assert status == 0 and searched == ["pour/c"], err
    heatmaps = Grounder.load(folder / "corrected.safetensors").heatmaps(scene.rgb)
    assert heatmaps["pour"][160:185, 190:270].max() > 0.4 > heatmaps["pour"][MUG_HANDLE[::-1]]
    assert heatmaps["take"][230:470, 120:330].max() < 0.4 < heatmaps["take"][135:170, 280:375].max()


def test_scores_on_training_clips_are_called_that(hag, folder):
    status, out, err = hag("eval", folder / "clips", "--model", folder / "model.safetensors", "--json")
    assert status == 0, err
    take = json.loads(out)["contacts"]["take"]
    assert take["training"] == {"agree": 2, "clips": 2} and take["held_out"]["clips"] == 0


def test_its_student_follows_it(folder, scene):
    teacher, config = read_model(folder / "model.safetensors"), {"views": 24, "loop": {"steps": 60}}
    student = distill_hagnet(teacher, [folder / "clips/take/a/030.jpg"], config, None)
    assert student.spec.kind == "live" and student.spec.actions == teacher.spec.actions
    maps = [np.ravel(list(Grounder.load(one).heatmaps(scene.rgb).values())) for one in (teacher, student)]
    assert np.corrcoef(maps)[0, 1] > 0.9


def test_contacts_are_found_again_only_when_the_search_has_changed(folder, monkeypatch):
    searched = []
    monkeypatch.setattr(
        contacts, "_find", lambda contact, *_: searched.append(contact) or {"problem": "none"}
    )
    monkeypatch.setattr(contacts, "ClipNetworks", lambda _: None)
    clips = [contacts.Demonstration("c", "pour", folder / "clips/pour/c", "c")]
    for search, count in ((contacts._SEARCH, 1), (contacts._SEARCH, 1), (contacts._SEARCH[:-1], 2)):
        monkeypatch.setattr(contacts, "_SEARCH", search)
        monkeypatch.setattr("hag_model.training.hagnet.clips.cache_dir", lambda: folder / "another cache")
        contacts.find_clip_contacts(clips)
        assert len(searched) == count


def test_a_run_from_before_the_score_resumes_with_its_probes(folder, tmp_path, scene):
    """Its contacts came from another search, so its digest is not that of today."""
    data, config = read_dataset(folder / "clips"), overlay(CONFIG, {"loop": {"steps": 4}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hag_model.training.hagnet.training.folds", lambda *_: ())
        with patch.context() as killed:
            killed.setattr("hag_model.training.hagnet.training.train_probe", None)
            with pytest.raises(TypeError):
                train_hagnet(data, config | {"score": None}, tmp_path, folder / "boxes.txt")
        saved = yaml.safe_load((tmp_path / "config.yaml").read_text())
        del saved["score"], saved["heatmap"]["half"], saved["heatmap"]["upsample"]
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(saved))
        (tmp_path / "data.sha256").write_text("of other keyframes")
        model = train_hagnet(data, config, tmp_path, folder / "boxes.txt")
    assert live_part(model).spec.action_names == ("pour", "take")
    heatmaps = Grounder.load(model).heatmaps(scene.rgb)
    assert heatmaps["pour"][MUG_HANDLE[::-1]] > 0.4 > heatmaps["take"][MUG_HANDLE[::-1]]
