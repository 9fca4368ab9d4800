"""From a heatmap, with or without depth, to what the node publishes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, zip_longest
from typing import TYPE_CHECKING

import cv2
import numpy as np

from hag_model.core.actions import LIFT, Motion
from hag_model.core.errors import HagError
from hag_model.core.storage import ASSETS
from hag_model.geometry.cloud import Cloud
from hag_model.grasping.candidate import Candidate, Reason
from hag_model.grasping.gripper import to_quaternion
from hag_model.grasping.people import person_points
from hag_model.grasping.regions import Region, find_regions
from hag_model.grasping.settings import DEFAULT_SETTINGS, GraspSettings
from hag_model.media.depth import read_depth
from hag_model.media.heatmap import Heatmap, scale_mask
from hag_model.media.intrinsics import Intrinsics, read_intrinsics

if TYPE_CHECKING:
    from hag_model.grasping.planner import Grasp, Planner

_WORKING_PIXELS = 640 * 480  # larger images are sampled down to about this many
_NEAR = 8  # pixels outside a region, within which a grasp is on it
_REGIONS_TRIED = 10  # however few candidates are wanted: the hottest region may have no grasp


def find_candidates(
    heatmap: np.ndarray,
    depth: np.ndarray | None = None,
    intrinsics: Intrinsics | None = None,
    *,
    graspable: bool = True,
    settings: GraspSettings = DEFAULT_SETTINGS,
    previous: Sequence[Candidate] = (),
    camera_pose: np.ndarray | None = None,
    motion: Motion = LIFT,
    search: bool = True,
) -> list[Candidate]:
    """The places to act, best first: grasps, then the regions that have none, each with its reason.

    `heatmap` is float [H, W] in 0..1. One from `Grounder` knows where the people are, and grasps then keep
    clear of them. `depth` is aligned to it, as uint16 steps of `depth_scale` or float metres.
    Pass the last frame's result as `previous`, and grasps that are still good keep their pose and rank.
    Without `search`, only their regions are planned while any has a grasp, and each gets one, which is quicker.
    With `camera_pose` [4, 4], poses are in the frame that it places the camera in, whose z is up.
    """
    if heatmap.ndim != 2 or heatmap.dtype.kind not in "fb" or not heatmap.size:
        raise HagError(f"A heatmap must be HxW floats in 0..1, not {heatmap.dtype} {heatmap.shape}.")
    step = max(1, round((heatmap.size / _WORKING_PIXELS) ** 0.5))
    heat = np.ascontiguousarray(heatmap[::step, ::step], np.float32)
    regions = find_regions(heat, settings.threshold, max(settings.max_candidates, _REGIONS_TRIED))
    if (reason := _why_no_poses(heatmap, depth, intrinsics, graspable, settings)) or not regions:
        return [_without_pose(region, step, reason) for region in regions[: settings.max_candidates]]

    from hag_model.grasping.planner import Planner  # only poses need Numba, which is slow to import

    assert depth is not None and intrinsics is not None
    cloud = Cloud(depth[::step, ::step], intrinsics.every(step), settings.depth_scale)
    people = np.empty((3, 0), np.float32)
    if isinstance(heatmap, Heatmap) and heatmap.keep_out and heatmap.keep_out.maybe_people.any():
        people = person_points(scale_mask(heatmap.keep_out.maybe_people, heat.shape), cloud, settings)
    pose = np.eye(4) if camera_pose is None else _checked_pose(camera_pose)
    previous = [candidate.transformed(np.linalg.inv(pose)) for candidate in previous if candidate.has_pose]
    planner = Planner(heat, cloud, settings, previous, people, camera_pose, motion, search)
    followed = [] if search else [one for one in regions if _holds_any(one, previous, step)]
    grasps, refused = _in_turns(planner, followed, min(len(followed), settings.max_candidates), step)
    if not grasps:
        grasps, refused = _in_turns(planner, regions, settings.max_candidates, step)
    grasps.sort(key=lambda pair: -pair[0].priority)
    # A grasp that is kept from the last frame may outrank a better one. Sorting by score keeps that order.
    scores = accumulate((grasp.score for grasp, _ in grasps), min)
    ranked = [
        replace(_with_pose(grasp, region, step, intrinsics), score=score).transformed(pose)
        for (grasp, region), score in zip(grasps, scores, strict=True)
    ]
    return (ranked + refused)[: settings.max_candidates]


def _in_turns(
    planner: "Planner", regions: Sequence[Region], count: int, step: int
) -> tuple[list[tuple["Grasp", Region]], list[Candidate]]:
    """Grasps, and the regions that have none. Each object gets a grasp before any gets two."""
    grasps: list[tuple[Grasp, Region]] = []
    refused = []
    for number, turn in enumerate(zip_longest(*map(planner.plan, regions))):
        for outcome, region in zip(turn, regions, strict=True):
            if isinstance(outcome, Reason):
                refused.append(_without_pose(region, step, outcome))
            elif outcome is not None and (number == 0 or len(grasps) + len(refused) < count):
                grasps.append((outcome, region))
        if len(grasps) + len(refused) >= count:
            break
    return grasps, refused


def _holds_any(region: Region, grasps: Sequence[Candidate], step: int) -> bool:
    return any(
        cv2.pointPolygonTest(region.outline, (one.u / step, one.v / step), True) > -_NEAR for one in grasps
    )


def warm_up() -> None:
    """Compile the planner, or load it from the cache, so that no camera's frame waits for that."""
    depth = read_depth(ASSETS / "scene" / "depth.png")
    find_candidates(np.ones_like(depth), depth, read_intrinsics(ASSETS / "scene" / "camera.yaml"))


def _checked_pose(pose: np.ndarray) -> np.ndarray:
    if np.shape(pose) != (4, 4) or not (
        np.allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=1e-3) and np.linalg.det(pose) > 0
    ):
        raise HagError(
            "A camera pose must be a rigid transform: a 4x4 array with a rotation at its top left."
        )
    return pose


def _without_pose(region: Region, step: int, reason: Reason | None) -> Candidate:
    u, v = (region.centre * step).tolist()
    return Candidate(region.score, u, v, region.outline * step, reason=reason, heat=region.score)


def _with_pose(grasp: "Grasp", region: Region, step: int, intrinsics: Intrinsics) -> Candidate:
    u, v = (
        intrinsics.project(grasp.grip[None])[0]
        .clip(0, (intrinsics.width - 1, intrinsics.height - 1))
        .tolist()
    )
    x, y, z = grasp.position.tolist()
    return Candidate(
        grasp.score,
        u,
        v,
        region.outline * step,
        (x, y, z),
        to_quaternion(grasp.axes.T),
        grasp.width,
        heat=grasp.heat,
        quality=grasp.quality,
        direction=grasp.direction,
    )


def _why_no_poses(
    heatmap: np.ndarray,
    depth: np.ndarray | None,
    intrinsics: Intrinsics | None,
    graspable: bool,
    settings: GraspSettings,
) -> Reason | None:
    if not graspable:
        return Reason.NOT_GRASPABLE
    if depth is None:
        return Reason.NO_DEPTH
    if depth.shape[:2] != heatmap.shape:
        return Reason.DEPTH_NOT_ALIGNED
    if intrinsics is None:
        return Reason.NO_INTRINSICS
    if (intrinsics.height, intrinsics.width) != heatmap.shape:
        return Reason.INTRINSICS_MISMATCH
    if intrinsics.centre_offset > settings.max_centre_offset:
        return Reason.INTRINSICS_OFF_CENTRE
    return None
