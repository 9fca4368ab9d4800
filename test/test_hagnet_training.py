"""HAG-Net from clips to a served model, on the real DINOv2. The clips are composited from UMD's knives, or from ours."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hag_model.core.cache import cache_dir
from hag_model.core.errors import HagError
from hag_model.core.settings import overlay
from hag_model.datasets.layouts import read_dataset
from hag_model.datasets.records import AnnotatedImage, DataSet, Picture
from hag_model.datasets.umd import read_umd
from hag_model.media.image import read_image, write_image
from hag_model.models.backbones import RESNET50
from hag_model.models.hagnet.backbone import load_backbone
from hag_model.models.model_file import read_model
from hag_model.runtime.grounder import Grounder
from hag_model.training.hagnet import clips as clips_module
from hag_model.training.hagnet import fitting
from hag_model.training.hagnet import prepare as prepare_module
from hag_model.training.hagnet.config import resolve_config
from hag_model.training.hagnet.features import Features
from hag_model.training.hagnet.prepare import prepare
from hag_model.training.hagnet.training import train_hagnet
from hag_model.training.live.distilling import distill_hagnet
from hag_model.training.synthesis.backgrounds import table_top
from tools.composited import composite

CONFIG = {
    "frames": {"fps": 7.5},  # every fourth frame of a folder
    "network": {"vocabulary": {"words": 48}},
    "keyframes": {"window": 3, "steps": 30},
    "loop": {"steps": 40, "batch_size": 8, "checkpoint_every": 20, "learning_rate": 0.01},
    "validation": 0,
    "not_graspable": ["Cut"],
}


@pytest.fixture(scope="module")
def knives(scene, tmp_path_factory):
    if data := os.environ.get("HAG_TEST_DATA"):
        return [
            one for one in read_umd(Path(data) / "umd").train_images if one.object_name.startswith("knife")
        ]
    folder, images = tmp_path_factory.mktemp("knives"), []
    blade = cv2.fillPoly(
        np.zeros((480, 640), np.uint8), [np.array([(180, 175), (268, 157), (274, 178), (215, 186)])], 1
    )
    for number in range(5):
        turn = cv2.getRotationMatrix2D((280, 160), 70 * number, 0.9) - [(0, 0, 168), (0, 0, 48)]
        rgb, *parts = (
            cv2.warpAffine(one[:188], turn, (224, 224), borderMode=cv2.BORDER_REPLICATE)
            for one in (scene.rgb, np.float32(scene.handles), np.float32(blade))
        )
        write_image(path := folder / f"knife_{number + 1:02}.png", rgb)
        truth = dict(zip(("grasp", "cut"), parts, strict=True))
        images.append(AnnotatedImage(path.stem, path, path.stem, ("grasp", "cut"), truth.get, "parts"))
    return images


@pytest.fixture(scope="module")
def shown(knives, tmp_path_factory):
    """Clips of four knives, taken by the handle or touched on the blade, and their boxes."""
    folder = tmp_path_factory.mktemp("hagnet")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HAG_CACHE", str(folder / "cache"))
        clips, boxes = composite(knives[:4], folder / "clips", repeats=1)
        clips = sorted((replace(clip, folder_fps=30.0) for clip in clips), key=lambda clip: clip.name)
        yield DataSet("composited", ("cut", "grasp"), tuple(clips)), boxes


@pytest.fixture(scope="module")
def run(shown, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return train_hagnet(shown[0], CONFIG, folder, shown[1]), folder


def assert_same_weights(first, second, atol=0):
    for name, tensor in first.weights.items():
        np.testing.assert_allclose(second.weights[name], tensor, atol=atol, rtol=0, err_msg=name)


def test_action_labels_alone_tell_the_parts_of_another_knife_apart(run, knives):
    grounder = Grounder.load(run[0], "cpu")
    heatmaps = grounder.heatmaps(read_image(knives[4].image))
    for action, other in (("grasp", "cut"), ("cut", "grasp")):
        on_part, on_other = (heatmaps[action][knives[4].truth(name) > 0].mean() for name in (action, other))
        assert on_part > 1.5 * on_other
    assert heatmaps["cut"].max() > 0.5
    assert grounder.is_graspable("grasp") and not grounder.is_graspable("cut")


def test_an_empty_table_is_dark(run, knives):
    grounder, corner = Grounder.load(run[0], "cpu"), read_image(knives[4].image)[-30:, :30]
    for rgb in (corner, table_top((320, 240), np.random.default_rng(999)), np.zeros((9, 9, 3), np.uint8)):
        assert max(heatmap.max() for heatmap in grounder.heatmaps(rgb).values()) < 0.2


def test_a_run_keeps_its_config_sheet_and_curves(run):
    saved = yaml.safe_load((run[1] / "config.yaml").read_text())
    assert saved.pop("model") == "hagnet" and resolve_config(saved) == resolve_config(CONFIG)
    assert read_image(run[1] / "keyframes.jpg").std() > 10
    tags = EventAccumulator(str(run[1] / "tensorboard")).Reload().Tags()
    assert "train/distill" in tags["scalars"] and tags["images"] == ["validation/heatmaps"]


def test_a_killed_run_resumes_to_the_same_model(run, shown, tmp_path, monkeypatch):
    steps, total_loss = [], fitting.total_loss

    def dies_once(*arguments):
        steps.append(None)
        if len(steps) == 27:
            raise KeyboardInterrupt
        return total_loss(*arguments)

    monkeypatch.setattr(fitting, "total_loss", dies_once)
    with pytest.raises(KeyboardInterrupt):
        train_hagnet(shown[0], CONFIG, tmp_path, shown[1])
    assert_same_weights(run[0], train_hagnet(shown[0], CONFIG, tmp_path, shown[1]))
    assert len(steps) == 27 + 20


def test_two_ranks_train_the_model_that_one_does(run, shown, tmp_path):
    """Through the command, and with another selection network to train, so that it too runs on both."""
    folder = shown[1].parent
    config = overlay(CONFIG, {"loop": {"steps": 10, "seed": 1}})
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    options = [
        "--boxes",
        shown[1],
        "--config",
        tmp_path / "config.yaml",
        "--out",
        tmp_path / "two.safetensors",
    ]
    subprocess.run(
        [*torchrun, "--no-python", Path(sys.executable).with_name("hag"), "train", folder, *options],
        check=True,
        timeout=600,
    )

    shutil.rmtree(next(cache_dir().glob("prepared/*/keyframes")))
    one = train_hagnet(read_dataset(folder), config, tmp_path / "one", shown[1])
    assert_same_weights(one, read_model(tmp_path / "two.safetensors"), atol=2e-3)


def test_preparing_again_reads_only_what_is_new_and_names_what_is_unusable(run, shown, tmp_path, monkeypatch):
    dataset, boxes = shown
    first = dataset.train_clips[0]
    (tmp_path / "broken.mp4").write_bytes(b"not a video")
    shutil.copytree(first.clip, tmp_path / "cut/idle")
    (tmp_path / "boxes.txt").write_text(boxes.read_text() + "cut/idle/00.jpg\n")
    added = (
        replace(first, name="broken", clip=tmp_path / "broken.mp4"),
        replace(first, name="idle", clip=tmp_path / "cut/idle"),
    )
    read, read_frames = [], clips_module.read_frames
    monkeypatch.setattr(
        clips_module, "read_frames", lambda path, **k: read.append(path) or read_frames(path, **k)
    )
    monkeypatch.setattr(Features, "encode", None)

    more = replace(dataset, train_clips=dataset.train_clips + added)
    prepared = prepare(more, resolve_config(CONFIG), tmp_path / "boxes.txt")
    assert read == [clip.clip for clip in added]
    assert prepared.left_out == {"broken": "cannot be read", "idle": "no hand found"}
    assert all(
        clip.object_pictures == (clip.frame(0),) and not clip.has_hand[0] for clip in prepared.training
    )


def test_validation_shares_no_source_with_training_and_the_test_split_is_never_read(shown, tmp_path):
    dataset = replace(shown[0], test_clips=(replace(shown[0].train_clips[0], clip=tmp_path / "absent.mp4"),))
    prepared = prepare(dataset, resolve_config(overlay(CONFIG, {"validation": 0.25})), shown[1])
    training_sources, held_out = (
        {clip.demonstration.source for clip in side} for side in (prepared.training, prepared.validation)
    )
    assert len(held_out) == 1 and not held_out & training_sources


def test_a_weak_selection_network_costs_no_action(shown, monkeypatch):
    monkeypatch.setattr(prepare_module, "pick_keyframes", lambda *_: [[]] * 5 + [[1]] * 3)
    prepared = prepare(shown[0], resolve_config(CONFIG), shown[1])
    assert list(prepared.keyframes.values()) == [[0, 1, 2]] * 4 + [[1]] * 3
    assert prepared.left_out == {"grasp/knife_01_0": "no frame shows its action"}


def test_one_action_is_refused(shown, tmp_path):
    with pytest.raises(HagError, match="hag teach"):
        train_hagnet(replace(shown[0], train_clips=shown[0].train_clips[:4]), {}, tmp_path)


PAPERS_WAY = {
    "network": {"vocabulary": None, "projection": {"kernel": 3, "residual": False}},
    "loss": {"object": 1, "distill": 0.1},
}


@pytest.mark.parametrize("loss", [{}, {"distance": "triplet", "distill": 1, "average": 0.5}])
def test_the_papers_network_and_losses_learn(shown, monkeypatch, loss):
    loop = {"steps": 80, "learning_rate": 0.003}
    config = resolve_config(overlay(CONFIG, PAPERS_WAY, {"loss": loss, "loop": loop}))
    steps, total_loss = [], fitting.total_loss
    monkeypatch.setattr(fitting, "total_loss", lambda *given: steps.append(total_loss(*given)) or steps[-1])
    fitting.fit_hagnet(prepare(shown[0], config, shown[1]), config, None)
    for term in ("video", "object", "distill"):
        losses = [step[term].item() for step in steps]
        assert np.mean(losses[-10:]) < 0.9 * np.mean(losses[:10]), term
    assert not loss or np.mean(losses[-10:]) < 0.2 * config.loss.margin


def test_the_papers_recipe_trains_from_augmented_pixels_with_triplets(shown, knives):
    pictures = (Picture(knives[0].image, (5, 5, 110, 110)),)
    clips = tuple(replace(clip, object_pictures=pictures) for clip in shown[0].train_clips)
    once = {"augment": True, "ablation": "random_b", "loop": {"steps": 1, "batch_size": 2}}
    config = resolve_config(
        overlay(
            CONFIG, PAPERS_WAY, once, {"loss": {"distance": "triplet"}, "validation": 0.25, "keep_best": True}
        )
    )
    model, _ = fitting.fit_hagnet(
        prepare(replace(shown[0], train_clips=clips), config, shown[1]), config, None
    )
    assert model.network.sem.gamma.abs().min() > 0  # it starts at 0


def test_resnet_has_a_stride_of_8():
    maps = load_backbone(RESNET50)(torch.full((1, 64, 64, 3), 99, dtype=torch.uint8))
    assert maps.shape == (1, 2048, 8, 8)


def test_a_distilled_model_follows_its_teacher(run, knives):
    config = {"views": 16, "width": 32, "loop": {"steps": 120, "batch_size": 4, "learning_rate": 0.005}}
    student = distill_hagnet(run[0], [image.image for image in knives[:4]], config, None)
    assert student.spec.kind == "live" and student.spec.actions == run[0].spec.actions
    rgb = read_image(knives[4].image)
    taught, learned = (
        np.array(list(Grounder.load(m, "cpu").raw_heatmaps(rgb).values())) for m in (run[0], student)
    )
    assert np.corrcoef(np.ravel(taught), learned.ravel())[0, 1] > 0.6
