"""The scene of one frame: every object once, with its box and what it rests on."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from benchmarks.objects import labelled_frames, overlap_scores
from hag_model import Frame, Pipeline, Query, Status
from hag_model.geometry.boxes import fit_box
from hag_model.geometry.transform import Transform
from hag_model.media.image import read_image
from hag_model.scene import observer

ON_THE_BUNDLED_TABLE = {"knife": (331, 151), "mug": (380, 340), "hammer": (218, 358)}


def ids_at(scene, points):
    return [int(scene.labels[v, u]) for u, v in points]


def test_each_object_is_listed_once_with_a_box_on_its_support(pipeline, knife):
    scene = pipeline.scene(knife.still)
    (table,) = scene.supports
    assert sorted(ids_at(scene, ON_THE_BUNDLED_TABLE.values())) == [one.id for one in scene.objects]
    up = Rotation.from_quat(table.orientation).apply([0, 0, 1])
    for one in scene.objects:
        assert one.mask.dtype == bool and one.mask.shape == (480, 640) and one.rests_on == (table.id,)
        assert np.subtract(one.center, table.center) @ up == pytest.approx(one.size[2] / 2, abs=0.005)


def test_objects_come_with_any_model_and_from_colour_alone(pipeline, hagnet_file, knife):
    for scene in (Pipeline.load(hagnet_file).scene(knife.still), pipeline.scene(Frame(knife.still.rgb))):
        assert len(set(ids_at(scene, ON_THE_BUNDLED_TABLE.values())) - {0}) == 3
    assert scene.objects[0].center is None and not scene.supports


def test_an_empty_table_is_an_empty_list(pipeline, real):
    frame = real(2)
    camera = frame.intrinsics.model_copy(update={"height": 160, "cy": 80})
    bare = Frame(frame.rgb[320:].copy(), frame.depth[320:].copy(), camera)
    answer = pipeline.answer(bare, "pick_up")
    assert not answer.scene.objects and answer.status is Status.NOTHING_FOUND and "no loose" in answer.message


def test_pick_up_gives_each_object_its_grasp_or_its_reason_before_any_gets_a_second(pipeline, real):
    answer = pipeline.answer(real(0), "pick_up")
    mustard_drill_and_mug = ids_at(answer.scene, [(295, 110), (375, 130), (305, 260)])
    assert len(set(mustard_drill_and_mug) - {0}) == 3
    numbers = [one.id for one in answer.scene.objects]
    assert sorted(one.object_id for one in answer.candidates[: len(numbers)]) == numbers and len(numbers) >= 9


def test_an_id_means_one_object_for_every_action_and_an_unknown_one_says_so(pipeline, knife):
    scene = pipeline.scene(knife.still)
    (mug,) = ids_at(scene, [ON_THE_BUNDLED_TABLE["mug"]])
    for action in ("pick_up", "grasp", "contain"):
        assert {one.object_id for one in pipeline.answer(scene, Query(action, object_id=mug)).candidates} == {
            mug
        }
    assert pipeline.answer(scene, Query("grasp", object_id=99)).status is Status.UNKNOWN_OBJECT


def test_past_the_limit_the_nearest_are_kept_and_the_answer_says_so(pipeline, knife, monkeypatch):
    monkeypatch.setattr(observer, "MAX_OBJECTS", 2)
    answer = pipeline.answer(knife.still, "pick_up")
    assert len(answer.scene.objects) == 2 and not answer.scene.labels[151, 331] and "1 more" in answer.message


def test_boxes_come_in_the_robots_frame(pipeline, knife):
    pose = Transform.of((0.3, -0.2, 0.5), Rotation.from_euler("x", 220, degrees=True).as_quat())
    plain, placed = (pipeline.scene(replace(knife.still, camera_pose=one)) for one in (None, pose.matrix))
    for one, other in zip(plain.objects, placed.objects, strict=True):
        assert pose.apply(one.center) == pytest.approx(other.center, abs=0.01)


def test_hag_objects_lists_them_and_draws_them(hag, scene, tmp_path):
    files = ("--depth", scene.folder / "depth.png", "--intrinsics", scene.folder / "camera.yaml")
    status, out, _ = hag("objects", scene.folder / "color.png", *files, "--json", "--out", tmp_path / "o.png")
    listing = json.loads(out)
    assert (
        not status and [one["rests_on"] for one in listing["objects"]] == [[listing["supports"][0]["id"]]] * 3
    )
    assert (read_image(tmp_path / "o.png") != scene.rgb).any(axis=2).mean() > 0.005
    status, out, _ = hag("objects", scene.folder / "color.png", *files, "--object", "mug")
    assert not status and out.count("selected") == 1 and out.count("not a mug") == 2


def test_it_outlines_osds_stacks(pipeline, data):
    scores = [
        overlap_scores(pipeline.scene(frame).labels, truth)[0] for frame, truth in labelled_frames(True)
    ]
    assert np.mean(scores) > 0.78


def test_the_overlap_measure_ignores_numbering_and_charges_for_a_merge():
    truth = np.repeat([[0, 1, 1, 2]], 4, axis=0)
    assert overlap_scores(7 * (truth == 1) + 3 * (truth == 2), truth)[0] == 1
    score, each = overlap_scores(1 * (truth > 0), truth)
    assert score == pytest.approx(2 / 3) and each == pytest.approx([0.8, 0])


@given(st.floats(-3, 3), st.floats(0.08, 0.3), st.floats(0.02, 0.07), st.floats(0.02, 0.3))
def test_a_box_is_recovered_from_its_points(yaw, length, breadth, height):
    size, turn = np.array([length, breadth, height]), Rotation.from_euler("z", yaw)
    corners = (np.indices((6, 6, 6)).reshape(3, -1).T / 5 - 0.5) * size
    box = fit_box(turn.apply(corners) + np.array([0.1, 0.2, 0.7]), np.array([0.0, 0, 1]))
    assert box.size == pytest.approx(size, abs=1e-3) and box.pose.position == pytest.approx(
        (0.1, 0.2, 0.7), abs=1e-3
    )
