"""What comes after the grasp: parts in 3D, the order of a pile, and free spots."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from benchmarks.grasps import cabinets
from hag_model import Frame, GraspSettings, Pipeline, Query, Status
from hag_model.grasping import Reason, lift_depth
from tools.objects.packages import cuboid
from tools.simulation.camera import random_view
from tools.simulation.gripper import Gripper
from tools.simulation.materials import printed
from tools.simulation.objects import mug, vertices_of
from tools.simulation.scene import World
from tools.simulation.sensor import noisy_colour, noisy_depth


def filmed(objects, seed):
    rng = np.random.default_rng(seed)
    world = World(rng)
    for pieces in objects:
        world.add(pieces).add_freejoint()
    seen = random_view(world.compile(), rng, elevations=(45, 65))
    return Frame(noisy_colour(seen, rng), noisy_depth(seen, rng), seen.intrinsics, seen.pose), seen


@pytest.fixture(scope="module")
def stack():
    rng = np.random.default_rng(3)
    lower, upper = (np.array(size) for size in ((0.2, 0.065, 0.06), (0.05, 0.04, 0.06)))
    return filmed(
        [
            [cuboid(lower, printed(rng, 300, 5), pictures=1)],
            [cuboid(upper, printed(rng, 300, 1), (0.04, 0, 0.06), 1)],
        ],
        3,
    )


def test_a_pile_is_cleared_from_the_top(pipeline, stack):
    frame, seen = stack
    answer = pipeline.answer(frame, "pick_up")
    lower, upper = (np.bincount(answer.scene.labels[seen.bodies == body]).argmax() for body in (1, 2))
    first, last = answer.candidates[0], answer.candidates[-1]
    assert first.object_id == upper and first.has_pose
    assert (last.object_id, last.reason, last.under) == (lower, Reason.UNDER_OBJECT, (upper,))


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_mugs_opening_is_found_within_10_mm_and_10_degrees(pipeline, seed):
    pieces = mug(np.random.default_rng(seed))
    height, radius = vertices_of(pieces[:1]).max(axis=0)[[2, 0]]
    best = pipeline.answer(filmed([pieces], seed)[0], "contain").candidates[0]
    assert np.linalg.norm(np.subtract(best.center, (0, 0, height))) < 0.01 and best.normal[2] > np.cos(
        np.radians(10)
    )
    assert best.size[:2] == pytest.approx([2 * radius] * 2, abs=0.01)


def test_spots_are_level_free_large_enough_and_in_the_workspace(starter, stack):
    (frame, seen), box = stack, (-0.3, -0.3, -0.1, 0.3, 0, 0.3)
    spots = (
        Pipeline(starter, GraspSettings(workspace=box))
        .answer(frame, Query("place", size=(0.06, 0.08)))
        .candidates
    )
    things = lift_depth(seen.depth, seen.intrinsics)[seen.bodies > 0] @ seen.pose[:3, :3].T + seen.pose[:3, 3]
    places = np.array([one.center for one in spots])
    assert np.abs(places[:, 2]).max() < 0.003 and places[:, 1].max() <= 0
    assert cdist(places[:, :2], things[:, :2]).min() > 0.05 and all(one.normal[2] > 0.999 for one in spots)


def test_a_spot_in_a_named_vessel_is_there_only_for_what_fits(pipeline, real):
    scene = pipeline.scene(real(0))
    best = pipeline.answer(scene, Query("place", "in the green bowl", size=(0.05,))).candidates[0]
    assert best.object_id == scene.labels[round(best.v), round(best.u)] == scene.labels[420, 240]
    assert not pipeline.answer(scene, Query("place", "in the green bowl", size=(0.3,))).candidates


def test_spots_keep_clear_of_a_hand(pipeline, knife):
    with_hand = knife.frame(hand=(120, 0))
    hand = lift_depth(with_hand.depth, with_hand.intrinsics)[
        (with_hand.rgb != knife.frame().rgb).any(axis=2)
    ][::20]
    near, clear = (
        cdist(
            [one.center for one in pipeline.answer(frame, Query("place", size=(0.03,))).candidates], hand
        ).min()
        for frame in (knife.frame(), with_hand)
    )
    assert near < 0.1 < clear


def test_without_depth_parts_are_absent_and_place_says_why(pipeline, scene):
    assert pipeline.answer(Frame(scene.rgb), "contain").candidates[0].center is None
    answer = pipeline.answer(Frame(scene.rgb), "place")
    assert answer.status is Status.NOTHING_FOUND and "needs depth" in answer.message


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_pull_is_drawn_out_of_its_cabinet_with_no_camera_pose(pipeline, seed):
    seen = cabinets(seed, Gripper(), {}).seen
    best = pipeline.answer(Frame(seen.rgb, seen.depth, seen.intrinsics), "open").candidates[0]
    assert best.transformed(seen.pose).direction[0] > 0.95
