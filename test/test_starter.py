"""The starter on real pictures that it was not trained on. The boxes are model-labelled."""

import json
from pathlib import Path

import numpy as np
import pytest

from benchmarks.scenes import door_scenes, labelled_scenes
from hag_model import Frame, Pipeline
from hag_model.media.image import read_image
from hag_model.media.video import read_frames
from hag_model.models.model_file import STARTER
from tools.starter.sources import held_out_hands

MUG_HANDLES = {  # left, top, right, bottom
    "rgbd/000000-color.png": (321, 224, 350, 257),
    "rgbd/000001-color.png": (349, 247, 378, 279),
    "rgbd/000002-color.png": (420, 104, 449, 159),
    "rgbd/000003-color.png": (432, 93, 460, 147),
    "rgbd/000007-color.png": (239, 113, 266, 142),
    "demos/pour/mug_functo.mp4": (410, 468, 439, 519),
}
BARE = {
    "wooden table": ("rgbd/000002-color.png", np.s_[320:, :]),
    "pale table": ("rgbd/000007-color.png", np.s_[320:, :400]),
    "floor": ("rgbd/000000-color.png", np.s_[50:130, 450:]),
    "carpet": ("rgbd/000007-color.png", np.s_[280:, 570:]),
    "dark table": ("demos/pour/mug_functo.mp4", np.s_[580:, 250:600]),
}


def first_frame(path):
    return next(read_frames(path)).rgb if path.suffix == ".mp4" else read_image(path)


def test_it_is_small_and_never_grasps_a_blade(starter):
    assert STARTER.stat().st_size <= 4e6
    assert set(starter.actions) == {
        "grasp",
        "wrap_grasp",
        "contain",
        "cut",
        "scoop",
        "pound",
        "support",
        "open",
        "pick_up",
    }
    assert {action for action in starter.actions if starter.is_graspable(action)} == {
        "grasp",
        "wrap_grasp",
        "open",
        "pick_up",
    }


@pytest.mark.parametrize("name", MUG_HANDLES)
def test_it_finds_the_mugs_handle_on_a_whole_table(starter, data, name):
    left, top, right, bottom = MUG_HANDLES[name]
    heatmap = starter.heatmaps(first_frame(data / name), ["grasp"])["grasp"]
    print(f"{name}: {heatmap[top:bottom, left:right].max():.2f} on the handle")
    assert heatmap[top:bottom, left:right].max() > 0.5
    assert np.mean(heatmap > 0.5) < 0.03


@pytest.mark.parametrize("surface", BARE)
def test_it_is_dark_on_bare_surfaces(starter, data, surface):
    name, window = BARE[surface]
    rgb = first_frame(data / name)
    assert max(heatmap[window].max() for heatmap in starter.heatmaps(rgb).values()) < 0.3
    assert max(heatmap.max() for heatmap in starter.heatmaps(rgb[window]).values()) < 0.4  # the threshold
    for action in ("pick_up", "grasp", "open"):
        assert Pipeline(starter).answer(Frame(rgb[window].copy()), action).heatmap.max() < 0.3


def test_it_is_dark_on_hands(starter, data):
    """A box's rim shows what the hand holds."""
    boxes = json.loads((data / "hands" / "boxes_xyxy.json").read_text())
    peaks = []
    for path in filter(held_out_hands, sorted((data / "hands").glob("*.jpg"))):
        heat = np.max(list(starter.heatmaps(read_image(path)).values()), axis=0)
        for left, top, right, bottom in np.clip(boxes[path.name], 0, None).astype(int):
            across, down = (right - left) // 3, (bottom - top) // 3
            peaks.append(heat[top + down : bottom - down, left + across : right - across].max())
    assert np.mean(np.array(peaks) < 0.4) >= 0.95


def test_it_opens_doors_and_seldom_grasps_what_has_no_handle(starter, data):
    pipeline, doors, wrong = Pipeline(starter), list(door_scenes(tuning=True))[:20], 0
    firsts = [(door, pipeline.answer(door.frame, "open").candidates[:1]) for door in doors]
    assert sum(door.inside(one, door.labels["pulls"]) for door, first in firsts for one in first) >= 14
    for scene in labelled_scenes(tuning=True):
        wrong += [right for _, right in scene.verdicts(pipeline.answer(scene.frame, "grasp").candidates)][
            :1
        ] == [False]
    assert wrong <= 3


def test_it_scores_on_the_objects_left_out(hag, data):
    objects = Path(__file__).parents[1] / "config" / "starter_test_objects.txt"
    scores = json.loads(hag("eval", data / "umd", "--hold-out", objects, "--json")[1])
    assert scores["kld"] <= 0.5 and scores["sim"] >= 0.72 and scores["hit"] >= 0.95
