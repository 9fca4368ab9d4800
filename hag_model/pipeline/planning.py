"""Candidates on one object: searched for on a keyframe, cached with the object, and checked on every frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hag_model.core.actions import LIFT
from hag_model.geometry.space import Space
from hag_model.geometry.transform import Transform, vector
from hag_model.grasping import Candidate, GraspSettings, Reason
from hag_model.grasping.candidate import why_no_cloud
from hag_model.grasping.constraints import CLOSURE, OF_SPACE, Situation, allowed, why_not_the_object
from hag_model.grasping.grasp import Grasp
from hag_model.grasping.local_cloud import Target, lift
from hag_model.grasping.parts import PartShape, shape_of
from hag_model.grasping.planner import search
from hag_model.grasping.ranking import Ranked, posed
from hag_model.media.masks import grown
from hag_model.models.model_file import Action
from hag_model.perception.regions import Region
from hag_model.pipeline.grounding import Grounded, on_grid, to_grid
from hag_model.scene.records import Scene, Track
from hag_model.scene.sighting import measured_pixels

_LIFTED, _TOUCHING = 0.03, 0.02  # metres above its support, and from the robot, of an object that is held


@dataclass(frozen=True, eq=False)
class Plan:
    """For one region, in the optical frame of its object's sighting."""

    region: Region
    grasps: list[Grasp] | Reason
    shape: PartShape | None = None


class Planner:
    """For one scene. `checked` gathers the grasps that it has given out."""

    def __init__(self, scene: Scene, settings: GraspSettings) -> None:
        self.scene, self.settings, self.checked = scene, settings, list[Grasp]()

    @cached_property
    def space(self) -> Space:
        scene, settings = self.scene, self.settings
        assert scene.view.cloud
        masks = (scene.keep_out.people, scene.keep_out.unseen, scene.grid_labels)
        return Space(scene.view.cloud, settings.reach, settings.blind_range, *masks)

    def plan(
        self, track: Track, grounded: Grounded, action: Action, earlier: Sequence[Plan], moved: Transform
    ) -> list[Plan]:
        """`moved` places the frame of the `earlier` plans in the scene's optical frame."""
        scene, cloud = self.scene, self.scene.view.cloud
        if cloud is None:
            frame = scene.frame
            why = why_no_cloud(frame.rgb.shape, frame.depth, frame.intrinsics, self.settings)
            return [
                Plan(one, why if why and action.graspable else Reason.NOT_GRASPABLE)
                for one in grounded.regions
            ]
        heat, body, plans = on_grid(scene, track, grounded.heat), scene.grid_labels == track.id, []
        heat[scene.keep_out.people | scene.keep_out.robots] = 0
        solid, back = measured_pixels(scene.view, body), track.pose.inverse
        spilt = body & ~solid & (scene.view.depth > 0)  # what the mask covers of other things
        heat[spilt] = 0
        previous = [
            grasp.moved(moved) for one in earlier if isinstance(one.grasps, list) for grasp in one.grasps
        ]
        support = scene.plane_under(track)
        # A pull's support may be a door's face, so only gravity can then say which way is up.
        up = scene.up if scene.frame.camera_pose is not None or (support and action.motion == LIFT) else None
        for region in grounded.regions:
            whole = np.zeros(grounded.heat.shape, np.float32)
            whole[region.window] = region.mask
            part = (on_grid(scene, track, whole) > 0.5) & ~spilt
            grasps: list[Grasp] | Reason = Reason.NOT_GRASPABLE
            if action.graspable:
                others = scene.grid_labels > 0
                target = Target(
                    part, heat, action.motion, up, None if track.sighting.fixed else solid, support, others
                )
                local = lift(target, cloud, self.settings)
                grasps = (
                    local
                    if isinstance(local, Reason)
                    else search(local, replace(self.situation(track), up=local.up), previous)
                )
            shape = shape_of(action.name, cloud.points[:, part & solid].T, cloud.points[:, solid].T, support)
            grasps = grasps if isinstance(grasps, Reason) else [one.moved(back) for one in grasps]
            plans.append(Plan(region, grasps, shape and shape.moved(back)))
        return plans

    def still_holds(self, track: Track, plans: Sequence[Plan]) -> bool:
        """Whether each region's best grasp does. If not, or if it had none, it is worth a new search."""
        if not self.scene.view.cloud or any(isinstance(one.grasps, Reason) for one in plans):
            return False
        bests = ([one.grasps[0].moved(track.pose)] for one in plans if isinstance(one.grasps, list))
        return all(
            isinstance(next(allowed(best, self.situation(track), (CLOSURE, *OF_SPACE))), Grasp)
            for best in bests
        )

    def candidates(
        self, track: Track, grounded: Grounded, plan: Plan, action: Action, match: float
    ) -> Iterator[Ranked]:
        """The region's grasps that this frame allows, best first; or else its one refusal."""
        scene, camera = self.scene, self.scene.view.camera
        affine = to_grid(scene, track, grounded.heat.shape) * scene.view.step
        corner = np.subtract(scene.frame.rgb.shape[1::-1], 1)
        pixels = (np.vstack([plan.region.centre, plan.region.outline]) @ affine[:, :2].T + affine[:, 2]).clip(
            0, corner
        )
        heat, (u, v) = plan.region.score, pixels[0].tolist()
        region = Candidate(
            heat, u, v, pixels[1:].astype(np.float32), heat=heat, object_id=track.id, match=match
        )
        if plan.shape:
            center, normal, axis, size = map(vector, plan.shape.moved(camera @ track.pose))
            region = replace(region, center=center, normal=normal, axis=axis, size=size)
        if not (scene.view.cloud and action.graspable):
            assert isinstance(plan.grasps, Reason)
            yield heat, replace(region, reason=plan.grasps)
            return
        now = self.situation(track)
        if action.motion != LIFT:  # a drawer opens whatever stands on it
            now = replace(now, carries=())
        grasps = why_not_the_object(now) or plan.grasps
        assert scene.frame.intrinsics
        for outcome in (
            [grasps]
            if isinstance(grasps, Reason)
            else allowed((one.moved(track.pose) for one in grasps), now)
        ):
            if isinstance(outcome, Grasp):
                outcome = (
                    replace(outcome, direction=scene.up)
                    if action.motion == LIFT and track.support
                    else outcome
                )
                self.checked.append(outcome)
            under = now.carries if outcome is Reason.UNDER_OBJECT else ()
            yield posed(replace(region, under=under), outcome, camera, scene.frame.intrinsics)

    def situation(self, track: Track) -> Situation:
        scene = self.scene
        carries = tuple(one.id for one in scene.tracks if track.id in one.rests_on and _still_on(one, track))
        return Situation(
            self.space,
            self.settings,
            scene.view.camera,
            scene.up,
            track.points,
            track.id,
            carries,
            self._is_held(track),
        )

    def _is_held(self, track: Track) -> bool:
        """Off its support, on nothing else, and against the robot."""
        scene, plane = self.scene, self.scene.plane_under(track)
        if not len(self._robot) or not len(track.points) or track.sighting.fixed:
            return False
        on_another = any(other and _still_on(track, other) for other in map(scene.track, track.rests_on))
        if on_another or (plane and plane.heights(track.points.T).min() < _LIFTED):
            return False
        assert track.box
        return bool(track.box.contains(self._robot, _TOUCHING).sum() > 10)

    @cached_property
    def _robot(self) -> np.ndarray:
        view = self.scene.view
        own = grown(self.scene.keep_out.robots, -1) & (view.depth > 0)
        return (view.rays[:, own] * view.depth[own]).T


def _still_on(upper: Track, lower: Track) -> bool:
    """It may have been lifted off since the keyframe."""
    return bool(lower.box and lower.box.contains(upper.points, _LIFTED).any())
