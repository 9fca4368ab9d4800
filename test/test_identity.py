"""An object keeps its id, and no pose goes to another, whatever happens in view."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.following import score_event, score_motion, without_pose
from hag_model import Pipeline, Query, Status, Stream
from tools.simulation import films
from tools.simulation.objects import ball, box, can, mug


@pytest.mark.parametrize(
    ("event", "twin"), [(films.hidden, True), (films.swapped, False), (films.snatched, True)]
)
def test_the_target_keeps_its_id_or_is_gone_and_no_pose_goes_to_another(pipeline, event, twin):
    stage = films.FilmSet([mug, can, box], seed=1, twin=twin)
    counts = score_event(pipeline, list(stage.film(event, 4.6, 5)), stage.target)
    assert (counts["films"], counts["right"], counts["wrong"]) == (1, 1, 0)


@pytest.mark.parametrize("event", [films.conveyor, films.wrist_camera])
def test_every_object_is_followed_within_10_mm_with_no_camera_pose(pipeline, event):
    shots = [without_pose(one) for one in films.FilmSet([mug, box, ball], seed=2).film(event, 0.7, 30)]
    counts = score_motion(pipeline, shots)
    assert counts["kept"] == counts["last"] >= 2 and counts["steady"] >= 0.95 * counts["grasps"] > 30


def test_a_box_that_slides_past_a_named_mug_never_sends_the_poses_to_the_other_mug(pipeline, real):
    first, stream = real(0), Stream(pipeline, Query("pick_up", "white mug"))
    scene = stream.answer(first).scene
    white, rows, columns = scene.labels[260, 305], *np.nonzero(scene.labels == scene.labels[240, 510])
    statuses = []
    for step, left in enumerate([180, 120, 60, 0, 0, 0, -60, -120, -180, None], start=1):
        rgb, depth = first.rgb.copy(), first.depth.copy()
        if left is not None:
            place = rows - round(rows.mean()) + 255, columns - round(columns.mean()) + 310 + left
            rgb[place], depth[place] = first.rgb[rows, columns], 550
        frame = replace(first, rgb=rgb, depth=depth, time=step / 5)
        for answer in (stream.follow(frame), stream.answer(frame)):
            assert {one.object_id for one in (answer.candidates if answer else ())} <= {white}
        statuses.append(any(one.has_pose for one in answer.candidates))
    assert not statuses[4] and statuses[-1]


def test_a_pointed_at_object_outlasts_its_move_and_a_change_of_model(pipeline, knife, hagnet_file):
    stream = Stream(pipeline, Query("grasp", at=(331, 151)))
    number = stream.answer(knife.frame()).candidates[0].object_id
    for step in range(1, 13):
        stream.follow(frame := knife.frame((0, -5 * step), time=step / 30))
    stream.pipeline = Pipeline.load(hagnet_file)
    answer = stream.answer(frame)
    assert (
        answer.scene.labels[91, 331] == number
        and answer.heatmap[:125].any()
        and not answer.heatmap[140:].any()
    )


def test_an_object_that_has_left_is_said_to_be_gone(pipeline, knife):
    stream = Stream(pipeline)
    query = Query("pick_up", object_id=int(stream.observe(knife.frame()).labels[151, 331]))
    assert stream.answer(knife.frame((0, -400), time=0.03), query).status is Status.OBJECT_GONE


def test_a_board_does_not_take_the_id_of_what_it_has_nearly_covered(pipeline, knife):
    stream, frame = Stream(pipeline), knife.frame()
    own = stream.observe(frame).labels == (number := stream.scene.labels[151, 331])
    for step, edge in enumerate((200, 260, 320, 345, 400), start=1):
        rgb, depth = frame.rgb.copy(), frame.depth.copy()
        rgb[90:200, 120:edge], depth[90:200, 120:edge] = (40, 90, 170), 0.45
        labels = stream.observe(replace(frame, rgb=rgb, depth=depth, time=step / 5)).labels
        assert (labels[~own] == number).sum() < 0.3 * own.sum()
    assert stream.observe(replace(frame, time=1.2)).labels[151, 331] == number


def test_an_object_keeps_its_id_while_it_is_taken_for_the_robot(pipeline, knife):
    stream, frame = Stream(pipeline), knife.frame()
    own = stream.observe(frame).labels == (number := stream.scene.labels[151, 331])
    for step in range(1, 5):
        scene = stream.observe(replace(knife.frame((0, step % 2 * 2), time=step / 5), robot_mask=own))
        assert number in scene.hidden and number not in [one.id for one in scene.objects]
    assert stream.observe(knife.frame((0, 2), time=1)).labels[153, 331] == number
