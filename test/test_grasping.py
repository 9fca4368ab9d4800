"""The planner on ray-traced shapes whose true geometry is known, and on real depth."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from shapes import BAR, CAMERA, Table, assert_clear_and_holding

from hag_model import HagError, Intrinsics, find_candidates
from hag_model.core.storage import ASSETS
from hag_model.drawing.overlay import draw_overlay
from hag_model.grasping import GraspSettings, Reason
from hag_model.media.depth import read_depth
from hag_model.media.image import read_image
from hag_model.media.intrinsics import read_intrinsics


def reasons(candidates):
    return [candidate.reason for candidate in candidates]


@pytest.fixture(scope="module")
def bar():
    return Table(BAR)


def test_regions_come_hottest_first_with_their_point_inside():
    heat = np.zeros((300, 200), np.float32)
    heat[20:60, 30:50] = 0.6
    cv2.circle(heat, (100, 200), 50, 0.9, 10)
    heat[5, 5] = 1  # a speck
    ring, block = find_candidates(heat)
    assert (ring.score, block.score) == pytest.approx((0.9, 0.6))
    assert heat[round(ring.v), round(ring.u)] == pytest.approx(0.9)
    assert cv2.boundingRect(block.outline) == (30, 20, 20, 40)
    assert find_candidates(0.3 * heat) == []


@pytest.mark.parametrize("heat", [np.zeros((4, 4), np.uint8), np.zeros((4, 4, 3)), np.zeros((0, 4))])
def test_what_is_no_heatmap_is_refused(heat):
    with pytest.raises(HagError, match="HxW floats"):
        find_candidates(heat)


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (9, 7)])
def test_a_tiny_image_gives_its_region(shape):
    camera = Intrinsics(width=shape[1], height=shape[0], fx=300, fy=300, cx=0, cy=0)
    (region,) = find_candidates(np.ones(shape, np.float32), np.full(shape, 500, np.uint16), camera)
    assert not region.has_pose


@settings(max_examples=12)
@given(yaw=st.floats(0, 180), tilt=st.floats(0, 55), half=st.floats(0.004, 0.022), top=st.floats(0.014, 0.06))
def test_a_bar_is_taken_across_from_above(yaw, tilt, half, top):
    table = Table(((-0.06, -half, 0), (0.06, half, top)), yaw=yaw, tilt=tilt)
    best = table.plan()[0]
    position, _, closing, approach = table.pose(best)
    assert abs(closing[1]) > 0.93 and approach[2] < -0.8
    assert abs(position[0]) < 0.05 and 0.002 < position[2] < top - 0.004
    assert abs(position[1]) + half < best.width / 2
    assert_clear_and_holding(best, table.depth, CAMERA)


@pytest.mark.parametrize(
    "change",
    [
        {"width": 320, "height": 240, "fx": 300, "fy": 300, "cx": 160, "cy": 120},
        {"width": 480, "height": 848, "cx": 100, "cy": 600},
        {"distortion": (-0.25, 0.08, 0, 0, 0), "cx": 90},
        {"distortion_model": "equidistant", "cx": 90},
    ],
)
def test_other_cameras_find_the_same_place(change):
    table = Table(BAR, yaw=40, camera=CAMERA.model_copy(update=change))
    best = table.plan(settings=GraspSettings(max_centre_offset=0.5))[0]
    assert table.pose(best)[0][1:] == pytest.approx([0, 0.004], abs=0.005)
    assert table.heat[round(best.v), round(best.u)] == 1


def test_4k_answers_in_its_own_pixels(bar):
    heat, depth = (image.repeat(6, 0).repeat(6, 1) for image in (bar.heat, bar.depth))
    camera = Intrinsics(width=3840, height=2880, fx=3600, fy=3600, cx=6 * 319.5, cy=6 * 239.5)
    large, small = find_candidates(heat, depth, camera)[0], bar.plan()[0]
    assert large.position == pytest.approx(small.position, abs=1e-4)
    assert (large.u, large.v) == pytest.approx((6 * small.u, 6 * small.v), abs=1)
    assert large.outline == pytest.approx(6 * small.outline)


def test_millimetres_and_metres_agree(bar):
    raw = np.rint(1000 * bar.depth).astype(np.uint16)
    raw[::7, ::5] = 0
    metres = np.where(raw, raw * np.float32(0.001), np.inf)
    first, second = (find_candidates(bar.heat, depth, CAMERA)[0] for depth in (raw, metres))
    assert first.has_pose and first.position == second.position


def test_missing_inputs_leave_a_region_with_the_reason(bar):
    heat, depth = bar.heat, bar.depth
    for found, reason in [
        (bar.plan(graspable=False), Reason.NOT_GRASPABLE),
        (find_candidates(heat, None, CAMERA), Reason.NO_DEPTH),
        (find_candidates(heat, depth), Reason.NO_INTRINSICS),
        (find_candidates(heat, depth[::2, ::2], CAMERA), Reason.DEPTH_NOT_ALIGNED),
        (find_candidates(heat, depth, CAMERA.every(2)), Reason.INTRINSICS_MISMATCH),
        (find_candidates(heat, depth * (1 - heat), CAMERA), Reason.POOR_DEPTH),
        (find_candidates(heat, depth * 1000, CAMERA), Reason.OUT_OF_RANGE),
        (bar.plan(settings=GraspSettings(max_depth=0.4)), Reason.OUT_OF_RANGE),
    ]:
        assert reasons(found) == [reason]
        assert (found[0].position, found[0].orientation, found[0].width) == (None, None, None)


@pytest.mark.parametrize("tilt", [0, 45])
@pytest.mark.parametrize(
    ("shapes", "allowed"),
    [
        ([((-0.06, -0.06, 0), (0.06, 0.06, 0.05))], {Reason.TOO_WIDE}),
        ([((0, 0, 0.05), 0.05)], {Reason.TOO_WIDE, Reason.BLOCKED}),
        ([((-0.06, -0.012, 0), (0.06, 0.012, 0.002))], {Reason.TOO_FLAT}),
        (
            [BAR, ((-0.1, 0.018, 0), (0.1, 0.1, 0.04)), ((-0.1, -0.1, 0), (0.1, -0.018, 0.04))],
            {Reason.BLOCKED},
        ),
    ],
    ids=["box", "ball", "card", "slot"],
)
def test_what_cannot_be_held_gets_no_pose(shapes, allowed, tilt):
    found = Table(*shapes, yaw=70, tilt=tilt).plan()
    assert found and set(reasons(found)) <= allowed


def test_a_larger_gripper_takes_a_wider_part():
    table = Table(((-0.08, -0.05, 0), (0.08, 0.05, 0.05)))
    assert not table.plan()[0].has_pose
    assert 0.1 < table.plan(settings=GraspSettings(gripper_opening=0.14, palm_span=0.16))[0].width <= 0.14


@pytest.mark.parametrize(
    "hand",
    [
        [((-0.07, 0.012, 0), (0.01, 0.03, 0.025))],
        [((-0.07, -0.02, 0.025), (0.01, 0.02, 0.04))],
        [((-0.07, 0.012, 0), (0.01, 0.026, 0.032)), ((-0.07, -0.026, 0), (0.01, -0.012, 0.032))],
    ],
    ids=["beside", "on", "around"],
)
def test_a_hand_on_the_part_is_left_alone(hand):
    table = Table(BAR, *hand, tilt=10)
    grasps = [grasp for grasp in table.plan() if grasp.has_pose]
    assert grasps
    for grasp in grasps:
        assert table.pose(grasp)[0][0] > 0.02
        assert_clear_and_holding(grasp, table.depth, CAMERA)


def test_a_warm_spot_on_one_body_is_held_by_its_flanks():
    table = Table(((-0.06, -0.025, 0), (0.06, 0.025, 0.04)), tilt=0)
    table.heat[:228] = table.heat[252:] = 0
    assert table.plan()[0].width > 0.05


def test_a_shelf_over_the_part_turns_the_approach():
    table = Table(BAR, ((-0.3, -0.2, 0.15), (0.06, 0.2, 0.16)), yaw=90, tilt=50)
    best = table.plan()[0]
    assert_clear_and_holding(best, table.depth, CAMERA)
    position, *_, approach = table.pose(best)
    assert (position - 0.185 * approach)[0] > 0.08


def test_the_assumed_thickness_is_kept_clear():
    table = Table(((-0.06, -0.002, 0), (0.06, 0.002, 0.06)), tilt=55)
    thin, thick = (table.plan(settings=GraspSettings(assumed_thickness=t))[0] for t in (0, 0.03))
    assert thick.width > thin.width + 0.015


def test_no_finger_goes_where_nothing_was_measured():
    table = Table(BAR, tilt=0)
    table.depth[253:] = np.nan
    assert reasons(table.plan()) == [Reason.BLOCKED]


def test_a_part_far_from_any_surface_is_approached_from_the_camera():
    table = Table(BAR, tilt=0, floor=-2.0)
    _, _, closing, approach = table.pose(table.plan()[0])
    assert abs(closing[1]) > 0.95 and approach[2] < -0.95


def test_grasps_hold_still_in_noise_and_follow_a_move(bar):
    rng, frames = np.random.default_rng(0), [[]]
    for _ in range(8):
        depth = bar.depth + rng.normal(0, 0.0015, bar.depth.shape)
        frames.append(find_candidates(bar.heat, depth, CAMERA, previous=frames[-1]))
    best = [found[0] for found in frames[1:]]
    assert np.ptp([grasp.position for grasp in best], axis=0).max() < 0.005
    assert np.ptp([grasp.orientation for grasp in best], axis=0).max() < 1e-3
    moved = Table(np.add(BAR, (0, 0.015, 0)))
    assert moved.pose(moved.plan(previous=frames[-1])[0])[0][1] == pytest.approx(0.015, abs=0.005)


def test_every_handle_of_the_demo_scene_gets_distinct_grasps():
    handles = read_image(Path(__file__).parent / "data/scene_handles.png")[..., 0]
    depth, camera = read_depth(ASSETS / "scene/depth.png"), read_intrinsics(ASSETS / "scene/camera.yaml")
    found = find_candidates(handles > 0, depth, camera, settings=GraspSettings(max_candidates=6))
    assert len(found) == 6
    assert [grasp.score for grasp in found] == sorted((grasp.score for grasp in found), reverse=True)
    near = cv2.dilate(handles, np.ones((15, 15), np.uint8))
    assert {near[round(grasp.v), round(grasp.u)] for grasp in found} == {1, 2, 3}
    positions = np.array([grasp.position for grasp in found])
    assert np.linalg.norm(positions[:, None] - positions, axis=2)[np.triu_indices(6, 1)].min() > 0.015
    for grasp in found:
        assert_clear_and_holding(grasp, depth, camera)


@pytest.mark.parametrize(
    ("name", "parts", "bare"),  # model-labelled pixels on handles, caps and small things; and on the table
    [
        ("000000", [(338, 236), (338, 158), (172, 262), (282, 55)], (150, 60)),
        ("000001", [(366, 265), (378, 178), (148, 240)], (80, 70)),
        ("000002", [(432, 115), (310, 200)], (560, 150)),
        ("000003", [(310, 200), (612, 85)], (100, 400)),
        ("000007", [(252, 128), (476, 150), (95, 245)], (300, 300)),
    ],
)
def test_real_scenes(data, name, parts, bare):
    depth, camera = read_depth(data / f"rgbd/{name}-depth.png"), read_intrinsics(data / "rgbd/camera.yaml")
    heat = np.zeros_like(depth)
    for centre in (*parts, bare):
        cv2.circle(heat, centre, 22, 1, cv2.FILLED)
    found = find_candidates(heat, depth, camera)
    grasps = [grasp for grasp in found if grasp.has_pose]
    assert Reason.TOO_FLAT in reasons(found)
    assert all(np.hypot(grasp.u - bare[0], grasp.v - bare[1]) > 40 for grasp in grasps)
    assert len({grasp.outline.tobytes() for grasp in grasps}) >= len(parts) - 1
    for grasp in grasps + find_candidates(np.ones_like(depth), depth, camera):
        assert_clear_and_holding(grasp, depth, camera)


def test_the_overlay_shows_heat_and_fingers_and_leaves_the_rest(bar):
    rgb, best = np.full((480, 640, 3), 128, np.uint8), bar.plan()[0]
    overlay = draw_overlay(rgb, bar.heat, [best], CAMERA, label="grasp").astype(int)
    assert (rgb == 128).all() and (overlay[400:] == 128).all() and (overlay[:20, :40] != 128).any()
    red, _, blue = np.median(overlay[bar.heat > 0], axis=0)
    assert red > blue + 50
    for side in (-1, 1):
        tip = (
            Rotation.from_quat(best.orientation).apply([0, side * (best.width / 2 + 0.005), 0])
            + best.position
        )
        u, v = np.rint(CAMERA.project(tip[None])[0]).astype(int)
        assert overlay[v, u, 1] > overlay[v, u, 0] + 80


@pytest.mark.parametrize("centre", [(160, 120), (0.5, 0.5), (424, 240), (640, 360)])
def test_a_calibration_for_another_image_size_gives_regions_and_the_reason(bar, centre):
    k = [600, 0, centre[0], 0, 600, centre[1], 0, 0, 1]
    found = find_candidates(bar.heat, bar.depth, Intrinsics.from_camera_info(640, 480, k))
    assert reasons(found) == [Reason.INTRINSICS_OFF_CENTRE]


def test_a_sensors_window_may_have_its_centre_anywhere(bar):
    window = Intrinsics.from_camera_info(640, 480, CAMERA.matrix.ravel(), roi=(200, 150, 440, 330))
    best = find_candidates(bar.heat[150:, 200:], bar.depth[150:, 200:], window)[0]
    assert bar.pose(best)[0][1:] == pytest.approx([0, 0.004], abs=0.005)


@pytest.mark.parametrize("scale", [0.00025, 0.0002])
def test_depth_in_other_steps_gives_the_same_pose(bar, scale):
    raw = np.rint(bar.depth / scale).astype(np.uint16)
    best = find_candidates(bar.heat, raw, CAMERA, settings=GraspSettings(depth_scale=scale))[0]
    assert best.position == pytest.approx(bar.plan()[0].position, abs=0.008)


@pytest.mark.parametrize("noise", [0.008, 0.015])
def test_a_photo_on_a_noisy_wall_gets_no_pose(noise):
    heat = np.zeros((480, 640), np.float32)
    heat[200:280, 250:400] = heat[60:90, 100:300] = 1
    for seed in range(40):
        cells = np.random.default_rng(seed).standard_normal(
            (480 // 2 ** (2 + seed % 4), 640 // 2 ** (2 + seed % 4))
        )
        bumps = cv2.resize(cells, (640, 480), interpolation=cv2.INTER_CUBIC)
        depth = (1.4 + noise * bumps / bumps.std()).astype(np.float32)
        assert not any(candidate.has_pose for candidate in find_candidates(heat, depth, CAMERA)), seed


def test_a_hotter_region_with_no_pose_hides_no_grasp_and_keeps_its_score(bar):
    heat, depth = 0.6 * bar.heat, bar.depth.copy()
    heat[20:60, 20:60], depth[20:60, 20:60] = 0.95, 3
    (only,) = find_candidates(heat, depth, CAMERA, settings=GraspSettings(max_candidates=1))
    *grasps, far = find_candidates(heat, depth, CAMERA)
    assert only.has_pose and only.heat == pytest.approx(0.6) and 0 < only.quality <= 1
    assert (far.reason, far.score) == (Reason.OUT_OF_RANGE, pytest.approx(0.95)) and grasps[-1].score < 0.6
