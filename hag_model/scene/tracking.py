"""Carrying a scene to the next frame, and applying what an observation has found meanwhile."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hag_model.geometry.transform import Transform, rigid
from hag_model.media.heatmap import KeepOut
from hag_model.scene.labelling import claim
from hag_model.scene.odometry import Odometry
from hag_model.scene.records import Presence, Scene, Track
from hag_model.scene.template import Agreement, Aligner
from hag_model.scene.view import View

_GOOD, _CLEARLY_BETTER = 0.22, 0.02  # costs
_MIN_SEEN = 0.3  # of a template, to be visible
_FOUND = 0.6  # of a template, to be believed at a new place
_MAX_SPEED, _MIN_SEARCH, _MAX_SEARCH = 0.5, 0.025, 0.07  # m / s, and metres
_COASTING = 2.5  # seconds for which a hidden object is taken to go on as it went
_STILL = np.zeros(3)


def first_scene(view: View) -> Scene:
    return Scene(view, Odometry.start(view), np.zeros(view.shape, np.int32), _nobody(view))


def advance(scene: Scene, view: View) -> Scene:
    odometry = scene.odometry.advanced(scene.view, view)
    motion = odometry.pose @ scene.odometry.pose.inverse
    keyframe = scene.keyframe if odometry.cuts == scene.odometry.cuts else None
    moved = _with_the_camera(
        replace(scene, view=view, odometry=odometry, keyframe=keyframe, observed=False), motion
    )
    return _followed(moved, elapsed=max(view.frame.time - scene.frame.time, 0))


def corrected(scene: Scene, before: Scene, after: Scene) -> Scene:
    """An observation made `after` out of `before`, which has meanwhile been carried on to `scene`."""
    if scene.odometry is before.odometry:
        return replace(after, view=scene.view)
    if scene.odometry.cuts != before.odometry.cuts:
        return replace(scene, next_id=after.next_id)
    motion = scene.odometry.pose @ before.odometry.pose.inverse
    carried = _with_the_camera(
        replace(after, view=scene.view, odometry=scene.odometry, observed=False), motion
    )

    def updated(found: Track, at_rest: Track) -> Track:
        then, now = before.track(found.id), scene.track(found.id)
        if not (then and now and then.presence is now.presence is Presence.VISIBLE):
            return at_rest
        return replace(
            found, pose=now.pose @ then.pose.inverse @ found.pose, velocity=now.velocity, seen_at=now.seen_at
        )

    return _followed(replace(carried, tracks=tuple(map(updated, after.tracks, carried.tracks))), elapsed=0)


def presence_of(agreement: Agreement) -> Presence:
    if agreement.seen >= _MIN_SEEN and agreement.missing < 0.5 * agreement.seen:
        return Presence.VISIBLE
    return Presence.HIDDEN if agreement.hidden > agreement.missing else Presence.LOST


def _with_the_camera(scene: Scene, motion: Transform) -> Scene:
    """Everything where it would be if the camera alone had moved."""
    tracks = (
        replace(one, pose=motion @ one.pose, velocity=motion.rotate(one.velocity)) for one in scene.tracks
    )
    up = motion.rotate(scene.up) if scene.frame.camera_pose is None else scene.view.camera.rotation[2]
    return replace(
        scene, tracks=tuple(tracks), surfaces=tuple(one.moved(motion) for one in scene.surfaces), up=up
    )


def _followed(scene: Scene, elapsed: float) -> Scene:
    """Each track aligned with the view. Those that fit where they were claim their pixels first, so a twin is safe."""
    view, labels = scene.view, np.zeros(scene.view.shape, np.int32)
    if scene.keyframe is None:
        unchecked = tuple(replace(one, presence=Presence.HIDDEN, velocity=_STILL) for one in scene.tracks)
        return replace(scene, tracks=unchecked, grid_labels=labels, keep_out=_nobody(view))
    aligner, tracks = Aligner(view, labels), {}
    for track in _best_fits_first(scene.tracks, aligner, elapsed):
        tracks[track.id] = track = _follow(track, aligner, scene, elapsed)
        if track.presence is Presence.VISIBLE:
            claim(labels, view, track)
    boxes = [one.box for one in tracks.values() if one.box and one.presence is Presence.VISIBLE]
    planes = [one.plane for one in scene.surfaces]
    keep_out = scene.keyframe.keep_out(view, scene.odometry.pose, labels, boxes, planes)
    if (under := labels[keep_out.robots]).any():
        counts = np.bincount(labels.ravel())
        covered = np.bincount(under, minlength=len(counts)) > counts / 2
        for number in (np.flatnonzero(covered[1:]) + 1).tolist():
            tracks[number], labels[labels == number] = replace(tracks[number], presence=Presence.HIDDEN), 0
        labels[keep_out.robots] = 0
    return replace(
        scene, tracks=tuple(tracks[one.id] for one in scene.tracks), grid_labels=labels, keep_out=keep_out
    )


def _best_fits_first(tracks: Iterable[Track], aligner: Aligner, elapsed: float) -> list[Track]:
    def order(track: Track) -> tuple[bool, bool, float]:
        cost = aligner.cost(track.sighting.template, _coasted(track, elapsed))
        return track.sighting.fixed, track.presence is not Presence.VISIBLE, cost

    return sorted(tracks, key=order)


def _follow(track: Track, aligner: Aligner, scene: Scene, elapsed: float) -> Track:
    template, still, now = track.sighting.template, track.pose.matrix, scene.frame.time
    coasted, unseen_for = _coasted(track, elapsed), abs(now - track.seen_at)
    pose, agreement = still, aligner.agreement(template, still)
    if track.presence is Presence.VISIBLE or agreement.seen >= _MIN_SEEN:
        found = aligner.refine(template, coasted)
        if aligner.cost(template, found) > _GOOD and agreement.missing > 0.15:
            radius = min(_MIN_SEARCH + _MAX_SPEED * unseen_for, _MAX_SEARCH)
            other = aligner.search(template, coasted, scene.up, radius)
            if (
                aligner.cost(template, other) < aligner.cost(template, found)
                and aligner.agreement(template, other).seen > _FOUND
            ):
                found = other
        margin = 0 if track.velocity.any() else _CLEARLY_BETTER
        if aligner.cost(template, found) < aligner.cost(template, still) - margin:
            there = aligner.agreement(template, found)
            pose, agreement = (found, there) if presence_of(there) is Presence.VISIBLE else (pose, agreement)
    presence = presence_of(agreement)
    if presence is Presence.VISIBLE:
        shift = Transform(pose).apply(track.sighting.centre) - track.centre
        velocity = (track.velocity + shift / elapsed) / 2 if elapsed and pose is not still else _STILL
        velocity = track.velocity if not elapsed else velocity
        return replace(track, pose=Transform(pose), presence=presence, velocity=velocity, seen_at=now)
    if (
        track.velocity.any()
        and unseen_for < _COASTING
        and presence_of(aligner.agreement(template, coasted)) is not Presence.LOST
    ):
        return replace(track, pose=Transform(coasted), presence=Presence.HIDDEN)
    return replace(track, presence=presence, velocity=_STILL)


def _coasted(track: Track, elapsed: float) -> np.ndarray:
    return rigid(track.pose.rotation, track.pose.matrix[:3, 3] + track.velocity * elapsed)


def _nobody(view: View) -> KeepOut:
    return KeepOut(np.zeros(view.shape, bool), np.zeros(view.shape, bool))
