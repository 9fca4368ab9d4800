"""People are kept out: of the heat, and of everything that the gripper sweeps."""

import copy
import pickle
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapes import BAR, CAMERA, Table, gap_to

from benchmarks.people import gloved
from hag_model import Frame, GraspSettings, Grounder, HagError, Pipeline, Query, find_candidates
from hag_model.grasping import Reason, lift_depth
from hag_model.media.heatmap import Heatmap, KeepOut
from hag_model.media.image import read_image, read_map
from hag_model.media.intrinsics import read_intrinsics
from hag_model.media.masks import distance_inside
from hag_model.media.rgbd import read_rgbd
from hag_model.perception.close_ups import close_up
from hag_model.perception.outlines import Segmenter

FOREARM_IN_FRAME_25 = (70, 285, 475, 485)
LONG_BAR = ((-0.2, -0.012, 0), (0.2, 0.012, 0.025))


def with_hand(part, hand, **view):
    """The table, a heatmap that knows the hand, and the hand's mask."""
    table, mask = Table(part, hand, **view), Table(hand, part, **view).heat > 0
    return table, Heatmap.of(np.maximum(table.heat, mask), KeepOut(mask, np.zeros_like(mask))), mask


@settings(max_examples=15)
@given(
    x=st.floats(-0.2, 0.2),
    y=st.floats(0.06, 0.2),
    z=st.floats(0.03, 0.2),
    clearance=st.sampled_from([0.03, 0.1]),
)
def test_no_gripper_or_approach_comes_within_the_clearance(x, y, z, clearance):
    table, heatmap, hand = with_hand(LONG_BAR, ((x, y, z), 0.04))
    points = lift_depth(table.depth, CAMERA)[hand]
    found = find_candidates(heatmap, table.depth, CAMERA, settings=GraspSettings(person_clearance=clearance))
    assert found and not heatmap[hand].any()
    assert all(gap_to(points, grasp) >= clearance for grasp in found if grasp.has_pose and len(points))


@pytest.mark.parametrize("bar", [BAR, LONG_BAR])
def test_a_thing_that_is_held_gives_a_region_and_the_reason_unless_handovers_are_wanted(bar):
    table, heatmap, hand = with_hand(bar, ((bar[1][0] + 0.02, 0, 0.03), 0.035))
    assert [c.reason for c in find_candidates(heatmap, table.depth, CAMERA)] == [Reason.NEAR_PERSON]
    handover = find_candidates(heatmap, table.depth, CAMERA, settings=GraspSettings(person_clearance=0))
    assert handover[0].has_pose
    assert all(gap_to(lift_depth(table.depth, CAMERA)[hand], grasp) > 0.005 for grasp in handover)


def test_a_glove_that_returns_no_depth_is_still_kept_clear_of():
    table, heatmap, hand = with_hand(BAR, ((0, 0.08, 0.04), 0.035))
    found = find_candidates(heatmap, np.where(hand, np.float32("nan"), table.depth), CAMERA)
    assert [candidate.reason for candidate in found] == [Reason.NEAR_PERSON]


def test_a_person_far_away_and_a_robot_close_by_cost_no_grasp():
    table, heatmap, _ = with_hand(BAR, ((0.25, 0.2, 0.04), 0.035))
    assert find_candidates(heatmap, table.depth, CAMERA)[0].position == table.plan()[0].position
    table, _, arm = with_hand(BAR, ((0.1, 0.07, 0.03), 0.03))
    heatmap = Heatmap.of(np.maximum(table.heat, arm), KeepOut(np.zeros_like(arm), arm))
    assert not heatmap[arm].any() and find_candidates(heatmap, table.depth, CAMERA)[0].has_pose


def test_a_heatmap_is_an_ordinary_array_to_compute_with(starter, scene):
    heatmap = starter.heatmaps(scene.rgb, ["grasp"])["grasp"]
    assert type(heatmap.max()) is np.float32 and (2 * heatmap).max() == 2 * heatmap.max()
    assert (2 * heatmap).keep_out is heatmap.keep_out
    assert heatmap.keep_out.people.mean() == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("colour", [None, (25, 25, 28), (60, 90, 200), (75, 50, 40)])
@pytest.mark.parametrize("model", ["starter", "hagnet", "release_0.1/taught", "release_0.1/distilled"])
def test_no_model_is_hot_on_a_real_hand_in_any_glove_or_roi(data, hagnet_file, model, colour):
    """The hand's outline is model-labelled. An untrained HAG-Net peaks at 1 somewhere in any picture."""
    rgb = read_image(sorted((data / "sequence/color").iterdir())[25])
    hand = Segmenter("cpu").in_boxes(rgb, np.array([FOREARM_IN_FRAME_25])).masks[0]
    files = {"starter": "starter", "hagnet": hagnet_file}
    grounder = Grounder.load(files.get(model) or Path(__file__).parent / f"data/{model}.safetensors")
    inner = distance_inside(hand) > 6
    assert inner.sum() > 500
    for roi in (None, cv2.boundingRect(hand.view(np.uint8))):
        assert not any(
            heat[inner].any() for heat in grounder.heatmaps(gloved(rgb, hand, colour), roi=roi).values()
        )


@pytest.mark.parametrize("name", ["panda_1", "panda_7", "panda_9"])
def test_a_robot_is_never_grasped(data, starter, name):
    folder = data / "faults" / name
    robot, pipeline = read_map(folder / "robot.png") > 0, Pipeline(starter)
    frame = Frame(
        *read_rgbd(folder / "color.png", folder / "depth.png"), read_intrinsics(folder / "camera.yaml")
    )
    for action in filter(starter.is_graspable, starter.actions):
        answer = pipeline.answer(frame, action)
        on_robot = [one for one in answer.candidates if robot[round(one.v), round(one.u)]]
        assert not on_robot and answer.heatmap[distance_inside(robot) > 3].max() < 0.3, action
    assert answer.candidates[0].has_pose and not answer.heatmap.keep_out.people.any()


def test_the_users_own_mask_takes_an_object_out_of_the_scene(starter, knife):
    pipeline = Pipeline(starter)
    before = pipeline.scene(knife.still)
    marked = before.labels == before.labels[151, 331]
    after = pipeline.answer(replace(knife.still, robot_mask=marked), "pick_up")
    assert len(after.scene.objects) == len(before.objects) - 1 and not after.heatmap[marked].any()


@pytest.mark.parametrize(
    "change",
    [
        lambda heat: heat.copy(),
        copy.deepcopy,
        lambda heat: heat.astype(float),
        lambda heat: pickle.loads(pickle.dumps(heat)),
        lambda heat: 0.9 * heat,
    ],
)
def test_a_heatmap_keeps_its_people_through_copies(change):
    table, heatmap, _ = with_hand(BAR, ((0, 0.08, 0.04), 0.035))
    assert find_candidates(np.asarray(heatmap), table.depth, CAMERA)[0].has_pose
    assert [one.reason for one in find_candidates(change(heatmap), table.depth, CAMERA)] == [
        Reason.NEAR_PERSON
    ]


def test_a_heatmap_that_was_cut_or_turned_is_refused_unless_its_people_are_given():
    table, heatmap, hand = with_hand(BAR, ((0, 0.08, 0.04), 0.035))
    with pytest.raises(HagError, match="people"):
        find_candidates(heatmap[:, ::-1], table.depth[:, ::-1], CAMERA)
    found = find_candidates(heatmap[:, ::-1], table.depth[:, ::-1].copy(), CAMERA, people=hand[:, ::-1])
    assert [one.reason for one in found] == [Reason.NEAR_PERSON]


@pytest.mark.parametrize("missing", [None, 0, 65535])
def test_every_pose_is_clear_of_the_whole_of_a_real_person_whatever_their_depth_reads(data, starter, missing):
    """Their outline is model-labelled."""
    folder, pipeline, posed = data / "sequence", Pipeline(starter), 0
    colour, depth = (sorted((folder / kind).iterdir())[25] for kind in ("color", "depth"))
    (rgb, steps), camera = read_rgbd(colour, depth), read_intrinsics(folder / "camera.yaml")
    arm = distance_inside(Segmenter("cpu").in_boxes(rgb, np.array([FOREARM_IN_FRAME_25])).masks[0]) > 3
    points = lift_depth(steps, camera)[arm & (steps > 0)]
    steps = steps if missing is None else np.where(arm | (steps == 0), missing, steps).astype(np.uint16)
    for action in ("pick_up", "grasp"):
        answer = pipeline.answer(Frame(rgb, steps, camera), action)
        assert all(gap_to(points, one) > 0.1 for one in answer.candidates if one.has_pose)
        posed += sum(one.has_pose for one in answer.candidates)
    pipeline.settings = GraspSettings(person_clearance=0.3)  # which reaches the bowl
    wary = pipeline.answer(answer.scene, "pick_up").candidates
    assert wary and all(gap_to(points, one) > 0.3 for one in wary if one.has_pose)
    pipeline.settings = GraspSettings(person_clearance=0)
    handover = pipeline.answer(Frame(rgb, read_rgbd(colour, depth)[1], camera), "pick_up").candidates
    assert any(gap_to(points, one) < 0.1 for one in handover if one.has_pose) and (
        posed or missing is not None
    )


def test_a_person_whom_only_a_close_up_shows_is_kept_clear_of(pipeline, knife, monkeypatch):
    def with_a_person(*arguments):
        heat, people = close_up(*arguments)
        people[: len(people) * 2 // 5, len(people) // 2 :] = True
        return heat, people

    query, depth = Query("pick_up", at=(331, 151)), knife.still.depth.copy()
    depth[40:125, 280:430] -= 0.03
    frame = replace(knife.still, depth=depth)
    assert pipeline.answer(frame, query).candidates[0].has_pose
    monkeypatch.setattr("hag_model.pipeline.grounding.close_up", with_a_person)
    assert [one.reason for one in pipeline.answer(frame, query).candidates] == [Reason.NEAR_PERSON]


@pytest.mark.parametrize("has_arm", [False, True])
def test_a_fingertip_in_a_close_up_is_a_person_only_if_an_arm_could_lead_to_it(
    pipeline, knife, monkeypatch, has_arm
):
    def with_a_fingertip(*arguments):
        heat, people = close_up(*arguments)
        row, column = round(0.48 * len(people)), round(0.65 * len(people))  # on the knife's handle
        people[row - 1 : row + 2, column - 1 : column + 2] = True
        return heat, people

    depth = knife.still.depth.copy()
    if has_arm:  # in a sleeve that returns no depth
        depth[130:155, 370:] = 0
    monkeypatch.setattr("hag_model.pipeline.grounding.close_up", with_a_fingertip)
    answer = pipeline.answer(replace(knife.still, depth=depth), Query("pick_up", at=(331, 151)))
    assert answer.scene.keep_out.people.any() == has_arm == (not answer.candidates[0].has_pose)
