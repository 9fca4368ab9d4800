"""What each object rests on."""

from dataclasses import replace
from itertools import permutations

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from hag_model.geometry.boxes import box_along
from hag_model.geometry.transform import axes_around
from hag_model.scene.records import Scene, Track

_CONTACT = 0.025  # metres between the nearest points that one view shows of two things that touch
_FOOT = 0.014  # metres: the lowest band of an object
_INSET = 0.004  # metres inside a footprint's edge
_MIN_SHARE, _MIN_RISE = 0.12, 0.004  # of an object that lies over another, and by how many metres
_STANDING = 0.03  # metres above a support, within which an object's lowest point that is seen may be


def with_stacking(scene: Scene) -> Scene:
    axes = axes_around(scene.up)
    clouds = {
        one.id: one.points[:250] @ axes.T
        for one in scene.visible
        if len(one.points) and not one.sighting.fixed
    }
    bounds = {number: (cloud.min(axis=0), cloud.max(axis=0)) for number, cloud in clouds.items()}
    shares = {
        (upper, lower): max(
            _share_over(clouds[upper], clouds[lower]), _stands_on(scene, upper, clouds[upper], clouds[lower])
        )
        for upper, lower in permutations(clouds, 2)
        if (bounds[upper][0] < bounds[lower][1] + _CONTACT).all()
        and (bounds[lower][0] < bounds[upper][1] + _CONTACT).all()
    }

    def placed(track: Track) -> Track:
        carriers = tuple(
            lower
            for (upper, lower), share in shares.items()
            if upper == track.id and share > max(_MIN_SHARE, shares.get((lower, upper), 0))
        )
        plane = scene.plane_under(track)
        if carriers or not plane or np.quantile(plane.heights(track.points.T), 0.03) > _STANDING:
            return replace(track, rests_on=carriers)
        return replace(_down_to_the_support(track, scene), rests_on=(track.support,))

    return replace(scene, tracks=tuple(placed(one) if one.id in clouds else one for one in scene.tracks))


def _share_over(upper: np.ndarray, lower: np.ndarray) -> float:
    """How much of one cloud [N, 3], whose z is up, lies over another and touches it."""
    hull = cv2.convexHull(lower[:, :2].astype(np.float32))[:, 0]
    edges = np.roll(hull, -1, axis=0) - hull
    inward = edges[:, ::-1] * (-1, 1) / (np.linalg.norm(edges, axis=1, keepdims=True) + 1e-9)
    over = upper[(upper[:, :2] @ inward.T - (hull * inward).sum(axis=1) > _INSET).all(axis=1)]
    if len(over) < 5:
        return 0.0
    level, rise = np.linalg.norm(over[:, None, :2] - lower[:, :2], axis=2), over[:, None, 2] - lower[:, 2]
    above = np.take_along_axis(rise, level.argmin(axis=1)[:, None], axis=1) > _MIN_RISE
    touches = np.hypot(level, rise).min() < _CONTACT or rise.max() > 0 > rise.min()
    return float(above.sum() / len(upper)) if touches and above.mean() > 0.6 else 0.0


def _stands_on(scene: Scene, number: int, upper: np.ndarray, lower: np.ndarray) -> bool:
    """What is under a thing is hidden. But if its foot is off the support, and meets another's top, that carries it."""
    track = scene.track(number)
    if (
        not (track and (plane := scene.plane_under(track)))
        or np.quantile(plane.heights(track.points.T), 0.01) < _FOOT
    ):
        return False
    bottom = np.quantile(upper[:, 2], 0.01)
    foot = upper[upper[:, 2] < bottom + _FOOT]
    beside = lower[(cdist(lower[:, :2], foot[:, :2]) < _FOOT).any(axis=1), 2]
    return bool(
        len(beside) > 3
        and abs(np.quantile(beside, 0.9) - bottom) < _FOOT / 2
        and np.ptp(upper[:, 2]) > 2 * _FOOT
    )


def _down_to_the_support(track: Track, scene: Scene) -> Track:
    """A view from above shows no underside, but a thing that stands on a surface reaches down to it."""
    plane, sighting = scene.plane_under(track), track.sighting
    if (
        not (plane and track.box)
        or track.box.pose.rotation[:, 2] @ scene.up < 0.999
        or "standing" in sighting.notes
    ):
        return track
    plane = plane.moved(track.pose.inverse)
    feet = sighting.points - np.outer(plane.heights(sighting.points.T), plane.normal)
    sighting.notes["standing"] = True
    box = box_along(np.vstack([sighting.points, feet[::4]]), plane.normal.astype(float))
    return replace(track, sighting=replace(sighting, box=box))
