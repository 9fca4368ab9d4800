"""The networks' view of one keyframe: its people, robots and objects, and a first heatmap for each action."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from hag_model.media.heatmap import KeepOut
from hag_model.media.image import Roi, crop, resize, roi_window
from hag_model.media.masks import area, components, grown, scale_mask
from hag_model.perception.close_ups import revise_regions
from hag_model.perception.instances import find_instances
from hag_model.perception.regions import find_regions
from hag_model.runtime.grounder import Grounder, keep_out_of
from hag_model.runtime.live_engine import Prediction
from hag_model.scene.association import Detection, associate
from hag_model.scene.keyframe import Keyframe, marked_robot
from hag_model.scene.people import without_shadows, without_strays
from hag_model.scene.records import MAX_OBJECTS, Scene, Track
from hag_model.scene.sighting import Appearance, measured_pixels
from hag_model.scene.stacking import with_stacking
from hag_model.scene.surfaces import Ground, with_surfaces
from hag_model.scene.view import View

BESIDE_A_PERSON = "beside a person"  # a note with a sighting, which is then never kept for the next keyframe
_MIN_AREA = 12  # pixels of the grid
_BACKGROUND, _NEVER_BACKGROUND = 2.0, 1.4  # times the nearest object's depth, and metres
_MAX_FIXED = 10  # for each action
_ATTACHED = 3  # pixels of the grid, within which a warm region belongs to a loose object


class Wanted(NamedTuple):
    """One heatmap. It is also the key under which a sighting notes its share of it."""

    model: int  # the grounder's serial number
    action: str
    roi: Roi | None
    fixed_above: float | None  # the heat at which a region on no loose object is a fixed one; None if never


def observe(scene: Scene, grounder: Grounder, wanted: Collection[Wanted]) -> Scene:
    """The same view, with its tracks corrected."""
    view = scene.view
    seen = {
        roi: _Pass(view, grounder, roi, wanted) for roi in dict.fromkeys([None, *(one.roi for one in wanted)])
    }
    people, robots = (np.any([one.bodies[kind] for one in seen.values()], axis=0) for kind in range(2))
    people &= ~marked_robot(view)
    masks: list[np.ndarray] = []
    for each in seen.values():
        taken = np.any([np.zeros(view.shape, bool), *masks], axis=0)
        masks += [mask & ~taken for mask in each.masks if area(mask & taken) < 0.3 * area(mask)]

    robots = _whole_robots(robots, masks) if view.frame.robot_mask is None else robots | marked_robot(view)

    up, ground = scene.up, Ground(view, np.any([robots, *masks], axis=0)) if view.cloud else None
    if ground:
        up = (
            view.camera.rotation[2]
            if view.frame.camera_pose is not None
            else _up(ground, view, masks, scene.up)
        )
        people = without_shadows(people, view, ground.plane_under(None, up, ())) if people.any() else people
    masks = [mask & ~robots for mask in masks if area(mask & (people | robots)) < 0.6 * area(mask)]
    masks = _nearest_first(view, [mask for mask in masks if area(mask) >= _MIN_AREA])

    loose = np.any([np.zeros(view.shape, bool), *masks], axis=0)
    heat = {one: seen[one.roi].heat[one.action] for one in wanted}
    fixed, people = _fixed_parts(view, grounder, heat, loose, people, robots)
    detections = [
        Detection(mask, Appearance.of(view, mask, seen[None].features), is_fixed)
        for is_fixed, group in ((False, masks[:MAX_OBJECTS]), (True, fixed))
        for mask in group
    ]
    scene = replace(scene, up=up, keep_out=KeepOut(people, robots, scene.keep_out.unseen))
    scene = associate(scene, detections, lambda track: _is_current(track, wanted))
    if ground:
        scene = with_stacking(with_surfaces(scene, ground))
    for track in scene.visible:
        for one in wanted:
            if one not in track.sighting.notes:
                track.sighting.notes[one] = _in_picture(heat[one], track, view)
    keyframe = Keyframe(view, scene.odometry.pose, people, robots, frozenset(wanted))
    left_out = max(len(masks) - MAX_OBJECTS, 0)
    return replace(
        scene, keyframe=keyframe, keep_out=KeepOut(people, robots), left_out=left_out, observed=True
    )


def with_people(scene: Scene, more: np.ndarray) -> Scene:
    """A scene that has just been observed, with the people whom only a close-up shows: bool [h, w]."""
    assert scene.keyframe
    if scene.view.cloud:
        view, objects = scene.view, scene.grid_labels > 0
        plane = Ground(view, objects).plane_under(None, scene.up, ())
        more = without_strays(without_shadows(more, view, plane), view, plane, objects)
    people = scene.keyframe.people | (more & ~scene.keep_out.robots)
    return replace(
        scene,
        keyframe=replace(scene.keyframe, people=people),
        keep_out=replace(scene.keep_out, people=people),
    )


class _Pass:
    """One pass of the networks over the image or a region of it. Every map is on the whole grid."""

    def __init__(self, view: View, grounder: Grounder, roi: Roi | None, wanted: Collection[Wanted]) -> None:
        frame, actions = view.frame, sorted({one.action for one in wanted if one.roi == roi})
        rows, columns = roi_window(roi, *frame.rgb.shape[1::-1])
        self._shape = view.shape
        self._window = tuple(
            slice(one.start // view.step, -(-one.stop // view.step)) for one in (rows, columns)
        )
        predicted = grounder.predict(frame.rgb[rows, columns], actions)
        bodies = keep_out_of(predicted.bodies)
        self.features = predicted.shared_features[..., predicted.shared_features.shape[2] // 2 :]
        self.bodies = [
            self._placed(scale_mask(mask, self._size[::-1])) for mask in (bodies.people, bodies.robots)
        ]
        self.heat = {
            name: self._placed(resize(predicted.heat[index], *self._size))
            for index, name in enumerate(actions)
        }
        labels = self._placed(self._instances(view, roi, predicted, grounder.device_name))
        self.masks = [labels == number for number in range(1, int(labels.max()) + 1)]

    @property
    def _size(self) -> tuple[int, int]:
        rows, columns = self._window
        return columns.stop - columns.start, rows.stop - rows.start

    def _placed(self, values: np.ndarray) -> np.ndarray:
        whole = np.zeros(self._shape, values.dtype)
        whole[self._window] = values
        return whole

    def _instances(self, view: View, roi: Roi | None, predicted: Prediction, device: str) -> np.ndarray:
        rows, columns = self._window
        centre = {"cx": view.intrinsics.cx - columns.start, "cy": view.intrinsics.cy - rows.start}
        camera = view.intrinsics.model_copy(
            update=centre | dict(zip(("width", "height"), self._size, strict=True))
        )
        depth = view.depth[self._window] if view.cloud else None
        return find_instances(
            crop(view.frame.rgb, roi), depth, camera, predicted.shared_features, device, self._size[::-1]
        )


def _up(ground: Ground, view: View, masks: list[np.ndarray], otherwise: np.ndarray) -> np.ndarray:
    measured = (measured_pixels(view, mask) for mask in masks if mask.any())
    clouds = [(view.rays[:, own] * view.depth[own]).T[::4] for own in measured if own.any()]
    return otherwise if (up := ground.up(clouds)) is None else up


def _whole_robots(robots: np.ndarray, masks: list[np.ndarray]) -> np.ndarray:
    """A thing with a patch of robot that is all its own, and does not spill over from a neighbour, is a robot's link."""
    for patch in components(robots, least_share=0) if robots.any() else ():
        for mask in masks:
            if area(patch & mask) > max(0.7 * area(patch), 0.05 * area(mask)):
                robots = robots | mask
    return robots


def _nearest_first(view: View, masks: list[np.ndarray]) -> list[np.ndarray]:
    """Without the clutter of the room behind them. Without depth, the larger is taken to be the nearer."""

    def distance(mask: np.ndarray) -> float:
        """Glass gives no depth, but what it stands on does."""
        for depths in (view.depth[mask], view.depth[grown(mask, 3) & ~mask]):
            if np.count_nonzero(depths) > 0.4 * len(depths):
                return float(np.median(depths[depths > 0]))
        return np.inf

    distances = [distance(mask) for mask in masks]
    limit = max(_BACKGROUND * min(distances, default=0), _NEVER_BACKGROUND)
    order = sorted(range(len(masks)), key=lambda index: (distances[index], -area(masks[index])))
    return [masks[index] for index in order if distances[index] <= limit]


def _fixed_parts(
    view: View,
    grounder: Grounder,
    heat: dict[Wanted, np.ndarray],
    loose: np.ndarray,
    people: np.ndarray,
    robots: np.ndarray,
) -> tuple[list[np.ndarray], np.ndarray]:
    """The warm regions on no loose object, and the people with any whom their close-ups show. `heat` is revised."""
    warm, attached = np.zeros(view.shape, bool), grown(loose, _ATTACHED)
    for one, first in heat.items():
        if one.fixed_above is None:
            continue
        apart = first * ~(attached | people | robots)
        if grounder.action(one.action).second_look or grounder.judges_objects:
            apart, more = revise_regions(grounder, view.frame.rgb, one.action, apart, one.roi)
            people = people | more
        apart *= ~(attached | people | robots)
        heat[one] = np.where(attached, first, apart)
        for region in find_regions(apart, one.fixed_above, _MAX_FIXED):
            own = np.zeros(view.shape, bool)
            own[region.window] = region.mask
            if area(grown(own, 1) & attached & (first >= one.fixed_above)) < 0.1 * area(grown(own, 1) & ~own):
                warm |= own
    return components(warm, least_share=0) if warm.any() else [], people


def _is_current(track: Track, wanted: Collection[Wanted]) -> bool:
    return all(one in track.sighting.notes for one in wanted) and not track.sighting.notes.get(
        BESIDE_A_PERSON
    )


def _in_picture(heat: np.ndarray, track: Track, view: View) -> np.ndarray:
    """A map of the grid, over the square of the track's sighting."""
    sighting = track.sighting
    shape = tuple(max(1, round(side / view.step)) for side in sighting.square[:1:-1])
    to_grid = sighting.affine(track.pose, view.intrinsics) @ sighting.from_picture(shape)
    return cv2.warpAffine(heat, to_grid[:2], shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
