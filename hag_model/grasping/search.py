"""Candidates from a heatmap alone, with no scene: each warm region stands for an object."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hag_model.core.actions import LIFT, Motion
from hag_model.core.errors import HagError
from hag_model.geometry.cloud import Cloud, steps_for
from hag_model.geometry.transform import Transform
from hag_model.grasping.candidate import Candidate, Reason, why_no_cloud
from hag_model.grasping.grasp import Grasp
from hag_model.grasping.ranking import in_turns, posed
from hag_model.grasping.settings import DEFAULT_SETTINGS, GraspSettings
from hag_model.media.heatmap import Heatmap
from hag_model.media.intrinsics import Intrinsics
from hag_model.perception.regions import Region, find_regions

_MOST_REGIONS = 10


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
    people: np.ndarray | None = None,
) -> list[Candidate]:
    """The places to act, best first: grasps, then the regions that have none, each with its reason.

    `heatmap` is float [H, W] in 0..1. Grasps keep clear of the bool mask `people`, or by default of those that a
    heatmap from `Grounder` knows of. `depth` is aligned to it, as uint16 steps of `depth_scale` or float metres.
    Pass the last frame's result as `previous`, and grasps that are still good keep their pose and rank.
    With `camera_pose` [4, 4], poses are in the frame that it places the camera in, whose z is up.
    """
    if heatmap.ndim != 2 or heatmap.dtype.kind not in "fb" or not heatmap.size:
        raise HagError(f"A heatmap must be HxW floats in 0..1, not {heatmap.dtype} {heatmap.shape}.")
    step = steps_for(heatmap.shape)[0]
    heat = np.ascontiguousarray(np.asarray(heatmap)[::step, ::step], np.float32)
    regions = find_regions(heat, settings.threshold, _MOST_REGIONS)
    reason = why_no_cloud(heatmap.shape, depth, intrinsics, settings) if graspable else Reason.NOT_GRASPABLE
    if reason or not regions:
        return [
            replace(_as_candidate(one, step), reason=reason) for one in regions[: settings.max_candidates]
        ]
    assert depth is not None and intrinsics is not None
    # Only poses need Numba, which is slow to import.
    from hag_model.geometry.space import Space
    from hag_model.grasping.constraints import Situation, allowed, why_not_the_object
    from hag_model.grasping.local_cloud import Target, lift
    from hag_model.grasping.planner import search

    cloud, camera = Cloud(depth, intrinsics, settings.depth_scale), Transform.of_camera(camera_pose)
    space = Space(cloud, settings.reach, settings.blind_range, *_people_of(heatmap, people))
    carried = [_as_grasp(one, camera) for one in previous if one.has_pose]
    gravity = None if camera_pose is None else camera.rotation[2]

    def candidates_on(region: Region) -> Iterator[tuple[float, Candidate]]:
        mask, bare = np.zeros(heat.shape, bool), _as_candidate(region, step)
        mask[region.window] = region.mask
        grid = np.s_[:: cloud.stride, :: cloud.stride]
        target = Target(mask[grid], heat[grid], motion, gravity)
        if not isinstance(found := lift(target, cloud, settings), Reason):
            now = Situation(space, settings, camera, found.up, found.part.T)
            grasps = why_not_the_object(now) or search(found, now, carried)
        else:
            grasps = found
        for outcome in [grasps] if isinstance(grasps, Reason) else allowed(grasps, now):
            yield posed(bare, outcome, camera, intrinsics)

    return in_turns([candidates_on(region) for region in regions], settings.max_candidates)


def _people_of(heatmap: np.ndarray, given: np.ndarray | None) -> tuple[np.ndarray | None, np.ndarray | None]:
    if given is not None or not isinstance(heatmap, Heatmap):
        return None if given is None else np.asarray(given) > 0, None
    if heatmap.lost_people:
        raise HagError(
            "This heatmap was cut or turned, and no longer knows where the people are. "
            "Pass the whole of it, or give their mask as `people`."
        )
    return (heatmap.keep_out.people, heatmap.keep_out.unseen) if heatmap.keep_out else (None, None)


def _as_candidate(region: Region, step: int) -> Candidate:
    u, v = (region.centre * step).tolist()
    return Candidate(region.score, u, v, region.outline * step, heat=region.score)


def _as_grasp(candidate: Candidate, camera: Transform) -> Grasp:
    pose = camera.inverse @ candidate.pose
    return Grasp(np.array(pose.position), pose.rotation.T, candidate.width or 0.0, np.zeros(3))
