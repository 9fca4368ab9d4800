import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

from hag_model import Grounder, HagError
from hag_model.core.errors import CancelledError
from hag_model.datasets.layouts import read_dataset
from hag_model.media.image import write_image
from hag_model.models.backbones import DINOV2_SMALL, Backbone
from hag_model.models.live.architecture import headless_model, without_action
from hag_model.models.live.gate import merge_patches
from hag_model.models.model_file import Action, read_model
from hag_model.runtime.live_engine import live_recipes
from hag_model.training.live.heads import HeadSettings, train_head
from hag_model.training.recipes import train
from hag_model.training.synthesis.pasting import CutOut, paste
from hag_model.training.synthesis.views import TrainingView

QUICK = {"views": 16, "width": 16, "loop": {"steps": 80, "batch_size": 4, "learning_rate": 0.01}}


def disc_and_bar(rng):
    """A picture, and the mask of its disc."""
    rgb, mask = np.full((112, 112, 3), 150, np.uint8), np.zeros((112, 112), np.uint8)
    x, y = rng.integers(20, 90, 2).tolist()
    cv2.line(rgb, (112 - x, 10), (112 - x, 100), (30, 30, 30), 6)
    cv2.circle(mask, (x, y), 16, 255, -1)
    rgb[mask > 0] = (220, 60, 40)
    return rgb, mask


@given(st.integers(0, 10**6))
def test_pasted_targets_land_on_the_pasted_part(seed):
    tool = TrainingView.negative(np.zeros((60, 80, 3), np.uint8), 1)
    tool.rgb[20:40, 10:30], tool.targets[0, 20:40, 10:30] = 255, 1
    outline = np.zeros((60, 80), bool)
    outline[20:40, 10:70] = True
    table = TrainingView.negative(np.zeros((200, 260, 3), np.uint8), 1)
    scene = paste(table, [CutOut(tool, outline)] * 3, np.random.default_rng(seed), (0.8, 1.5))
    bright, target = scene.rgb.min(axis=2) > 110, scene.targets[0] > 0.5
    assert (bright & target).sum() > 0.8 * (bright | target).sum() > 0


@given(st.integers(1, 9), st.integers(1, 9), st.floats(0, 1), st.integers(0, 10**6))
def test_merged_patches_are_the_means_of_their_cells_and_count_as_many(rows, columns, share, seed):
    torch.manual_seed(seed)
    tokens, keep = torch.randn(1, 1 + rows * columns, 3), torch.rand(1, 1, rows, columns) < share
    expected = tokens[0, 1:].view(rows, columns, 3).clone()
    for top, left in np.ndindex(3, 3):
        cell, merged = (values[4 * top :, 4 * left :][:4, :4] for values in (expected, ~keep[0, 0]))
        cell[merged] = cell[merged].mean(0)
    for fixed_shapes in (False, True):
        short, bias, sources = merge_patches(tokens, keep, fixed_shapes)
        torch.testing.assert_close(short[0, sources], expected.flatten(0, 1))
        counts = torch.bincount(sources, minlength=short.shape[1]) + (torch.arange(short.shape[1]) == 0)
        torch.testing.assert_close(bias.exp().flatten(), counts.float())
        assert fixed_shapes or counts.min() > 0


def test_the_gate_drops_most_of_a_table_and_keeps_its_handles(scene):
    model, logits = read_model(), []
    encoder = live_recipes((model,))[0].build()
    encoder.encoder.gate.register_forward_hook(lambda *call: logits.append(call[2][0, 0].numpy()))
    encoder(torch.tensor(model.spec.preprocessing.resize(scene.rgb))[None])
    kept = cv2.resize(logits[0], scene.handles.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
    assert kept.mean() < 0.35 and kept[scene.handles].mean() > 0.98


def test_hag_train_learns_from_masks_and_hag_eval_scores_it(hag, tmp_path):
    rng = np.random.default_rng(0)
    for number in range(8):
        rgb, mask = disc_and_bar(rng)
        write_image(tmp_path / f"data/images/{number}.png", rgb)
        write_image(tmp_path / f"data/masks/press/{number}.png", mask)
    (tmp_path / "quick.yaml").write_text(json.dumps(QUICK))
    (tmp_path / "held.txt").write_text("6\n7\n")
    data = (tmp_path / "data", "--hold-out", tmp_path / "held.txt")
    train = ("train", *data, "--config", tmp_path / "quick.yaml", "--out", tmp_path / "m.safetensors")
    assert hag(*train)[0] == 0
    assert read_model(tmp_path / "m.safetensors").spec.actions == (Action(name="press", graspable=False),)
    assert "views: 16" in (tmp_path / "m.run/config.yaml").read_text()
    assert "already exists" in hag(*train)[2]

    scores = json.loads(hag("eval", *data, "--model", tmp_path / "m.safetensors", "--json")[1])
    assert scores["items"] == 2 and scores["hit"] == 1
    assert scores["sim"] > 2 * scores["baselines"]["centre"]["sim"]


def test_adding_or_removing_an_action_leaves_the_others_as_they_were(scene, exact):
    def view(rng):
        rgb, mask = disc_and_bar(rng)
        return TrainingView(rgb, mask[None] / np.float32(255), np.ones((1, 112, 112), np.float32))

    base, rgb = read_model(), np.ascontiguousarray(scene.rgb[200:424, 300:524])
    settings = HeadSettings(views=2, width=8, loop={"steps": 2})
    grown = train_head(view, [Action(name="press", graspable=False)], settings, base=base)
    before, after = (list(exact(model).raw_heatmaps(rgb).values()) for model in (base, grown))
    np.testing.assert_equal(after[:-1], before)

    shrunk = without_action(grown, "scoop")
    assert shrunk.spec.action_names == tuple(name for name in grown.spec.action_names if name != "scoop")
    np.testing.assert_allclose(
        list(exact(shrunk).raw_heatmaps(rgb).values()), np.delete(after, 2, 0), atol=1e-5
    )
    assert not any(action.avoids for action in without_action(grown, "cut").spec.actions)
    with pytest.raises(HagError, match="already knows cut"):
        train_head(view, [Action(name="Cut", graspable=False)], settings, base=base)


def test_training_reports_progress_and_a_cancelled_run_resumes(tmp_path):
    datasets, stages = [read_dataset(Path(__file__).parent / "data/release_0.1/masks")], []
    config = {"views": 4, "width": 4, "loop": {"steps": 20, "batch_size": 2, "checkpoint_every": 5}}
    options = {"on_progress": lambda stage, done: stages.append((stage, done))}
    with pytest.raises(CancelledError):
        train(datasets, tmp_path, config, cancelled=lambda: stages[-1:] == [("Training", 0.6)], **options)
    stages.clear()
    assert train(datasets, tmp_path, config, **options).spec.action_names == ("lift", "swing")
    assert [stage for stage, _ in stages].count("Training") == 10


def test_a_backbone_gives_its_own_patch_size_and_width(tmp_path, monkeypatch, scene):
    backbone = Backbone(name="vit_tiny_patch16_224", revision="0" * 40)
    (tmp_path / backbone.name).mkdir()
    (tmp_path / DINOV2_SMALL.name).symlink_to(DINOV2_SMALL.weights().parent)
    torch.manual_seed(0)
    save_file(timm.create_model(backbone.name).state_dict(), tmp_path / backbone.name / "model.safetensors")
    monkeypatch.setenv("HAG_BACKBONES", str(tmp_path))

    def view(rng):
        rgb, mask = disc_and_bar(rng)
        return TrainingView(rgb, mask[None] / np.float32(255), np.ones((1, 112, 112), np.float32))

    model = train_head(
        view,
        [Action(name="press", graspable=False)],
        HeadSettings(**QUICK),
        base=headless_model((1,), backbone),
    )
    assert (model.spec.preprocessing.patch, model.weights["heads.0.reduce.weight"].shape[1]) == (16, 192)
    rgb, mask = disc_and_bar(np.random.default_rng(1))
    assert mask.flat[Grounder.load(model).raw_heatmaps(rgb)["press"].argmax()]
