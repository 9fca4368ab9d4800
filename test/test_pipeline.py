"""The pipeline on the bundled table: which object, in which frame, and between looks."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from shapes import BAR, CAMERA, Table, gap_to

from hag_model import Frame, GraspSettings, HagError, Pipeline, Query, Stream, find_candidates
from hag_model.core.actions import LIFT, PULL
from hag_model.grasping import Reason, lift_depth

PLACES = {"mug": (325, 260, 475, 405), "knife": (175, 125, 380, 195), "hammer": (120, 185, 370, 460)}


def on(name, candidates):
    left, top, right, bottom = PLACES[name]
    return bool(candidates) and all(left < one.u < right and top < one.v < bottom for one in candidates)


def poses(answer):
    return [one for one in answer.candidates if one.has_pose]


def pose_of(table):
    return np.block([[table.turn, table.eye[:, None]], [np.eye(4)[3:]]])


@pytest.mark.parametrize("name", PLACES)
def test_a_name_limits_an_action_to_that_object(pipeline, knife, name):
    answer = pipeline.answer(knife.still, Query("pick_up", object=name))
    assert on(name, answer.candidates) and poses(answer)
    assert len({one.object_id for one in answer.candidates}) == 1


def test_a_knife_is_picked_up_by_its_handle_even_when_the_blade_is_pointed_at(pipeline, knife, scene):
    grasps = poses(pipeline.answer(knife.still, Query("pick_up", at=(225, 177))))
    assert on("knife", grasps) and all(scene.handles[round(one.v), round(one.u)] for one in grasps)


def test_an_absent_object_and_the_bare_table_give_nothing_and_say_so(pipeline, knife):
    for query, why in (
        (Query("pick_up", "banana"), "no banana"),
        (Query("pick_up", at=(560, 60)), "no object"),
    ):
        answer = pipeline.answer(knife.still, query)
        assert answer.object_missing and why in answer.message and not answer.heatmap.any()
    with pytest.raises(HagError, match="outside"):
        pipeline.answer(knife.still, Query("pick_up", at=(640, 0)))


def test_a_name_serves_any_model(hagnet_file, knife):
    heatmap = Pipeline.load(hagnet_file).answer(knife.still, Query("grasp", "mug")).heatmap
    left, top, right, bottom = PLACES["mug"]
    assert heatmap[top:bottom, left:right].sum() > 0.95 * heatmap.sum() > 0


@settings(max_examples=10)
@given(yaw=st.floats(-180, 180), tilt=st.floats(0, 50))
def test_with_a_camera_pose_a_grasp_stays_put_and_lifts_against_gravity(yaw, tilt):
    table = Table(BAR, yaw=yaw, tilt=tilt)
    grasp = table.plan(camera_pose=pose_of(table))[0]
    assert grasp.position[:2] == pytest.approx((0, 0), abs=0.02) and 0 < grasp.position[2] < 0.02
    assert grasp.direction == pytest.approx((0, 0, 1), abs=1e-3)
    assert Rotation.from_quat(grasp.orientation).apply([0, 0, 1])[2] < -0.9


def test_the_workspace_and_the_approach_limit_apply_before_ranking():
    table = Table(BAR)

    def plan(**changes):
        return table.plan(camera_pose=pose_of(table), settings=GraspSettings(max_candidates=1, **changes))[0]

    assert plan(workspace=(0.025, -1, -1, 1, 1, 1)).position[0] >= 0.025 > plan().position[0]
    assert plan(workspace=(0.3, -1, -1, 1, 1, 1)).reason is Reason.OUTSIDE_WORKSPACE
    on_a_wall = np.eye(4)
    on_a_wall[:3, :3] = Rotation.from_euler("x", 90, degrees=True).as_matrix()
    steep = GraspSettings(max_approach_angle=10)
    assert (
        table.plan(camera_pose=on_a_wall @ pose_of(table), settings=steep)[0].reason
        is Reason.OUTSIDE_WORKSPACE
    )


@pytest.mark.parametrize(
    ("motion", "direction"), [(PULL, (0, -1, 0)), (LIFT, (0, 0, 1)), ((0, 0, 1), (1, 0, 0))]
)
def test_on_an_upright_face_a_grasp_moves_as_its_action_does(motion, direction):
    table, on_a_wall = Table(BAR, tilt=10), np.eye(4)
    on_a_wall[:3, :3] = Rotation.from_euler("x", 90, degrees=True).as_matrix()
    grasp = table.plan(camera_pose=on_a_wall @ pose_of(table), motion=motion)[0]
    assert grasp.direction == pytest.approx(direction, abs=0.02)


def test_a_pose_that_is_not_rigid_is_refused():
    with pytest.raises(HagError, match="rigid"):
        Table(BAR).plan(camera_pose=np.diag([1, 1, -1, 1]))


def test_a_real_grippers_palm_needs_more_room():
    walls = [((-0.1, side * 0.085 - 0.01, 0), (0.1, side * 0.085 + 0.01, 0.2)) for side in (-1, 1)]
    table = Table(BAR, *walls, tilt=0)
    found = [
        find_candidates(table.heat, table.depth, CAMERA, settings=GraspSettings(gripper=name))[0]
        for name in ("default", "franka_hand")
    ]
    assert [one.has_pose for one in found] == [True, False]


@pytest.mark.parametrize("query", [Query("grasp"), Query("grasp", "knife"), Query("grasp", at=(331, 151))])
def test_a_grasp_follows_its_object_with_no_look_and_keeps_its_id_through_the_next(pipeline, knife, query):
    stream = Stream(pipeline, query)
    before = next(one for one in poses(stream.answer(knife.frame())) if one.v < 190)
    for step in range(1, 11):
        answer = stream.follow(frame := knife.frame((4 * step, -3 * step), time=step / 30))
    for later in (answer, stream.answer(frame)):
        own = [one for one in poses(later) if one.object_id == before.object_id]
        assert min(np.hypot(one.u - before.u - 40, one.v - before.v + 30) for one in own) < 6
        assert all(one.v < 160 for one in own)


def test_a_hand_that_the_model_has_not_seen_takes_the_poses_near_it(pipeline, knife):
    stream = Stream(pipeline, Query("grasp"))
    assert any(one.v < 190 for one in poses(stream.answer(knife.frame())))
    for step, distance in enumerate((260, 180, 110, 50), start=1):
        answer = stream.follow(knife.frame(hand=(distance, -20), time=step / 30))
    assert answer.provisional and Reason.UNSEEN_CHANGE in {one.reason for one in answer.candidates}
    assert poses(answer) and all(one.v > 250 for one in poses(answer))


@pytest.mark.parametrize("change", ["cut", "pause", "size"])
def test_nothing_is_carried_over_a_cut(pipeline, knife, change):
    stream, first = Stream(pipeline, Query("grasp")), knife.frame()
    assert poses(stream.answer(first))
    later = {
        "cut": replace(first, rgb=255 - first.rgb[::-1], depth=first.depth[::-1].copy(), time=0.03),
        "pause": knife.frame((9, 0), time=5),
        "size": Frame(first.rgb[::2, ::2].copy(), time=0.03),
    }[change]
    answer = stream.follow(later)
    assert answer is None or not answer.candidates


def test_a_point_is_not_taken_up_again_once_its_object_is_gone(pipeline, knife):
    stream, first = Stream(pipeline, Query("grasp", at=(331, 151))), knife.frame()
    assert poses(stream.answer(first))
    assert stream.answer(knife.frame((0, -400), time=0.03)).object_missing
    assert stream.answer(replace(first, time=0.06)).object_missing


def test_a_still_scene_needs_no_look_but_each_frames_depth_checks_its_grasps(pipeline, knife):
    stream, first, rng = Stream(pipeline, Query("grasp")), knife.frame(), np.random.default_rng(0)
    answer = stream.answer(first)
    noisy = (first.rgb + rng.normal(0, 2, first.rgb.shape)).clip(0, 255).astype(np.uint8)
    assert stream.follow(replace(first, rgb=noisy, time=0.03)) is answer
    assert not poses(stream.follow(replace(first, depth=None, time=0.06)))


@pytest.mark.parametrize("hole", [0, np.nan])
def test_depth_that_goes_blank_takes_the_poses_at_once(pipeline, knife, hole):
    stream, first = Stream(pipeline, "pick_up"), knife.frame()
    assert poses(stream.answer(first))
    assert not poses(stream.follow(replace(first, depth=np.full_like(first.depth, hole), time=0.03)))


@pytest.mark.parametrize("after", [0.03, 0.3, 8.0])
def test_a_thing_that_shows_only_in_depth_is_kept_clear_of_however_old_the_keyframe(pipeline, knife, after):
    stream, first = Stream(pipeline, Query("grasp", at=(331, 151))), knife.frame()
    assert poses(stream.answer(first))
    for time in np.arange(0, after, 0.5):
        assert poses(stream.follow(replace(first, time=time)))
    depth = first.depth.copy()
    depth[60:130, 380:460] -= 0.08
    answer = stream.follow(replace(first, depth=depth, time=after))
    assert [one.reason for one in answer.candidates] == [Reason.UNSEEN_CHANGE]


def test_no_grasp_sweeps_through_a_bar_that_is_too_near_to_measure(pipeline, real):
    """The bar lies over the mug, 0.39 m from a camera that measures from 0.4 m on."""
    frame = real("6dof-red_mug")
    clear = poses(pipeline.answer(frame, "pick_up"))
    rgb, depth, row = frame.rgb.copy(), frame.depth * (frame.depth >= 400), 50
    rgb[row - 20 : row + 20], depth[row - 20 : row + 20] = 90, 0
    pixels = np.mgrid[0:640:4, row - 20 : row + 20 : 4].reshape(2, -1).T
    bar = frame.intrinsics.rays(pixels) * 0.39
    grasps = poses(pipeline.answer(replace(frame, rgb=rgb, depth=depth), "pick_up"))
    assert any(gap_to(bar, one) == 0 for one in clear) and all(gap_to(bar, one) > 0 for one in grasps)


@pytest.mark.parametrize("turned", [False, True])
def test_no_grasp_sweeps_through_a_dark_bar_though_the_camera_measures_nearer_things(turned):
    table, bar = Table(BAR, tilt=0), np.s_[:, 305:335] if turned else np.s_[225:255, :]
    table.depth[:20, :20] = 0.2
    table.heat[bar], clear = 0, table.plan()
    table.depth[bar] = np.nan
    points = lift_depth(np.full_like(table.depth, 0.48), CAMERA)[bar].reshape(-1, 3)
    assert any(gap_to(points, one) == 0 for one in clear if one.has_pose)
    assert all(gap_to(points, one) > 0 for one in table.plan() if one.has_pose)


def test_a_part_at_the_images_edge_is_refused_and_one_further_in_is_not():
    inside, outside = (
        Table(((x - 0.006, -0.01, 0), (x + 0.006, 0.01, 0.025)), tilt=0).plan()[0] for x in (0.26, 0.302)
    )
    assert inside.has_pose and outside.reason is Reason.AT_IMAGE_EDGE


def test_a_size_that_is_given_wins_over_the_grippers_even_if_it_equals_the_default():
    assert GraspSettings(gripper="robotiq_2f85").gripper_opening == 0.085
    assert GraspSettings(gripper="robotiq_2f85", gripper_opening=0.08).gripper_opening == 0.08
    assert GraspSettings(gripper="franka_hand", palm_span=0.1).palm_span == 0.1


def test_the_public_helpers_read_a_frame_and_draw_its_answer(pipeline, scene, tmp_path):
    from hag_model import HagError, draw_answer, read_frame, read_recording

    colour, depth, camera = (str(scene.folder / name) for name in ("color.png", "depth.png", "camera.yaml"))
    answer = pipeline.answer(read_frame(colour, depth, camera), "pick_up")
    assert answer.candidates[0].has_pose
    changed = (draw_answer(answer) != scene.rgb).any(axis=2)
    assert changed[scene.handles].mean() > 0.5 and not changed[:80].any()
    with pytest.raises(HagError, match="both"):
        read_frame(colour, depth)
    for kind in ("color", "depth"):
        (tmp_path / kind).mkdir()
        for number in range(2):
            (tmp_path / f"{kind}/{number}.png").symlink_to(scene.folder / f"{kind}.png")
    (tmp_path / "camera.yaml").symlink_to(camera)
    frames = list(read_recording(str(tmp_path)))
    assert [one.intrinsics for one in frames] == [scene.intrinsics] * 2
    assert np.array_equal(frames[1].depth, answer.scene.frame.depth)
