"""Matching what the networks outline on a keyframe with the objects that are tracked, by place and appearance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from hag_model.geometry.transform import unit
from hag_model.media.masks import area, grown
from hag_model.scene.labelling import claim
from hag_model.scene.records import Presence, Scene, Track
from hag_model.scene.sighting import Appearance, Sighting, measured_pixels
from hag_model.scene.template import Agreement, Aligner

_ALIKE, _TWINS = 0.6, 0.8  # likenesses: enough at the same place, and enough anywhere
_SAME_PLACE = 0.5  # of an object's size
_PATIENCE = 2  # observations for which a track that still fits outlives the networks' disagreement
_GONE, _FITS = 0.5, 0.15  # of a template that is missing
_PARTLY_HIDDEN = 0.2  # of a template
_APART = 0.04  # metres
_MAX_HIDDEN = 64
_SAME_SIDE, _SAME_RANGE = 0.975, 1.3  # a cosine and a ratio, between two views of an object


@dataclass(frozen=True, eq=False)
class Detection:
    mask: np.ndarray  # bool [h, w]
    appearance: Appearance
    fixed: bool


def associate(scene: Scene, detections: Sequence[Detection], is_current: Callable[[Track], bool]) -> Scene:
    """The scene with its tracks corrected. A sighting that is not `is_current` lacks something, and is made again."""
    aligner = Aligner(scene.view, np.zeros(scene.view.shape, np.int32))
    agreements = {one.id: aligner.agreement(one.sighting.template, one.pose.matrix) for one in scene.tracks}
    masks = _masks(scene, agreements)
    upheld = {one.id: one for one in _upheld(scene, detections, masks, agreements, is_current)}
    taken = np.any([np.zeros(scene.view.shape, bool), *(masks[number] for number in upheld)], axis=0)
    detections = [
        replace(one, mask=one.mask & ~grown(taken, 1))
        for one in detections
        if area(one.mask & taken) < 0.4 * area(one.mask) and (one.mask & ~grown(taken, 1)).any()
    ]
    matches = _matches(scene, [one for one in scene.tracks if one.id not in upheld], detections, masks)

    tracks, gone, next_id = list(upheld.values()), dict(scene.gone), scene.next_id
    labels = np.where(taken, scene.grid_labels, 0)
    for detection in sorted(detections, key=lambda one: one.fixed):
        old = matches.get(detection)
        if (
            old
            and is_current(old)
            and old in scene.visible
            and _unchanged(old, detection, masks[old.id], agreements[old.id])
        ):
            tracks.append(replace(old, doubts=0))
        else:
            sighting = Sighting.of(
                scene.view, detection.mask, detection.appearance, scene.up, detection.fixed
            )
            tracks.append(Track(old.id if old else next_id, sighting, scene.frame.time))
            if old and old in scene.visible:
                sighting = replace(sighting, earlier=(old.sighting.notes, old.pose))
                tracks[-1] = replace(tracks[-1], sighting=sighting, velocity=old.velocity)
            next_id += old is None
        labels[detection.mask & (labels == 0)] = tracks[-1].id

    known, hidden = {one.id for one in tracks}, []
    for track in (one for one in scene.tracks if one.id not in known):
        agreement = agreements[track.id]
        covered = agreement.hidden > agreement.seen or _on_a_body(scene, masks.get(track.id))
        if agreement.missing < _GONE and covered:
            hidden.append(replace(track, presence=Presence.HIDDEN))
        else:
            gone[track.id] = track.box and tuple(track.box.size.tolist())
    hidden.sort(key=lambda one: -one.seen_at)
    gone |= {one.id: None for one in hidden[_MAX_HIDDEN:]}
    ordered = tuple(sorted([*tracks, *hidden[:_MAX_HIDDEN]], key=lambda one: one.id))
    return replace(
        scene, tracks=ordered, grid_labels=labels, gone=dict(list(gone.items())[-256:]), next_id=next_id
    )


def _masks(scene: Scene, agreements: dict[int, Agreement]) -> dict[int, np.ndarray]:
    """Each track's pixels, with the little that still shows of one that counts as hidden."""
    masks = {one.id: scene.grid_labels == one.id for one in scene.visible}
    for track in scene.tracks:
        if track.id not in masks and agreements[track.id].seen > agreements[track.id].missing:
            claim(labels := scene.grid_labels.copy(), scene.view, track)
            masks[track.id] = labels == track.id
    return masks


def _on_a_body(scene: Scene, mask: np.ndarray | None) -> bool:
    """What is taken for a person or a robot may be an object beside one, so it is hidden and not gone."""
    return mask is not None and area(mask & (scene.keep_out.people | scene.keep_out.robots)) >= 0.5 * area(
        mask
    )


def _upheld(
    scene: Scene,
    detections: Sequence[Detection],
    masks: dict[int, np.ndarray],
    agreements: dict[int, Agreement],
    is_current: Callable[[Track], bool],
) -> list[Track]:
    """Tracks that still fit the view, though the networks see less of them, miss them, split them or join them."""
    fitting = [
        one
        for one in scene.tracks
        if one.id in masks and agreements[one.id].missing < _FITS and not _on_a_body(scene, masks[one.id])
    ]
    joined = set()
    for detection in detections:
        within = [
            one.id for one in fitting if area(masks[one.id] & detection.mask) > 0.6 * area(masks[one.id])
        ]
        if len(within) > 1 and sum(area(masks[one] & detection.mask) for one in within) > 0.75 * area(
            detection.mask
        ):
            joined.update(within)
    upheld = []
    for track in fitting:
        mask = masks[track.id]
        best = max((one.mask for one in detections), key=lambda other: area(mask & other), default=~mask)
        outlined = area(mask & best) > 0.6 * area(mask)
        shows_more = outlined and area(best) > min(
            area(track.sighting.mask), 1.5 * area(grown(mask, 2) & best)
        )
        partly_hidden = agreements[track.id].hidden > _PARTLY_HIDDEN and is_current(track)
        if (
            track.id in joined
            or (partly_hidden and not shows_more)
            or (outlined and _spills(scene, track, best & ~grown(mask, 2)))
        ):
            upheld.append(track)
        elif not outlined and track.doubts < _PATIENCE and track in scene.visible:
            upheld.append(replace(track, doubts=track.doubts + 1))
    return upheld


def _spills(scene: Scene, track: Track, more: np.ndarray) -> bool:
    """Whether much `more` is outlined with it that does not touch it, such as what is passing in front."""
    view, more = scene.view, more & (scene.view.depth > 0)
    if not len(track.points) or area(more) < 0.2 * area(track.sighting.mask):
        return False
    points = (view.rays[:, more] * view.depth[more]).T[:: 1 + area(more) // 200]
    return bool(np.quantile(cdist(points, track.points).min(axis=1), 0.1) > _APART)


def _matches(
    scene: Scene, tracks: Sequence[Track], detections: Sequence[Detection], masks: dict[int, np.ndarray]
) -> dict[Detection, Track]:
    """The surest pairs first."""
    pairs = []
    for detection in detections:
        # An outline may spill from a thing over what lies well behind it.
        own = measured_pixels(scene.view, detection.mask)
        own = own if area(own) > 0.5 * area(detection.mask) else detection.mask
        for track in (one for one in tracks if one.sighting.fixed == detection.fixed):
            likeness, mask = track.sighting.appearance.likeness(detection.appearance), masks.get(track.id)
            if mask is not None:  # its colours and shape have been checked there
                least = min(area(mask), area(own)) if track in scene.visible else area(own)
                if (shared := area(mask & own)) > 0.5 * least:
                    pairs.append((2 + shared / area(mask | own), detection, track))
            if track in scene.visible:
                continue
            if likeness > _ALIKE and _at_its_place(scene, track, detection):
                pairs.append((1 + likeness, detection, track))
            elif likeness > _TWINS and _may_have_moved(scene, track, detection, detections):
                pairs.append((likeness, detection, track))
    matches: dict[Detection, Track] = {}
    for _, detection, track in sorted(pairs, key=lambda pair: -pair[0]):
        if detection not in matches and track not in matches.values():
            matches[detection] = track
    return matches


def _at_its_place(scene: Scene, track: Track, detection: Detection) -> bool:
    """Whether most of what is outlined lies on the surface that the track predicts."""
    view, own = scene.view, measured_pixels(scene.view, detection.mask)
    if not own.any():
        own, depth = detection.mask, np.full(view.shape, track.centre[2])
    else:
        depth = view.depth
    points = (view.rays[:, own] * depth[own]).T[:: 1 + area(own) // 100]
    predicted = track.pose.apply(track.sighting.template.points)
    breadth = 4 * np.sqrt(np.linalg.eigvalsh(np.cov(predicted.T, ddof=0)).clip(min=0)[1])
    gaps = np.linalg.norm(points[:, None] - predicted, axis=2).min(axis=1)
    return bool(np.median(gaps) < max(_SAME_PLACE * breadth / 2, 0.008))


def _may_have_moved(
    scene: Scene, track: Track, detection: Detection, detections: Sequence[Detection]
) -> bool:
    """It has no twin that it could be taken for, and is not something that was only hidden behind it."""
    others = [one.sighting.appearance for one in scene.tracks if one is not track]
    others += [one.appearance for one in detections if one is not detection]
    if any(track.sighting.appearance.likeness(other) > _TWINS for other in others):
        return False
    unseen = scene.keep_out.unseen
    return unseen is None or area(grown(unseen, 3) & detection.mask) > 0.3 * area(detection.mask)


def _unchanged(track: Track, detection: Detection, mask: np.ndarray, agreement: Agreement) -> bool:
    """Whether its sighting shows as much of it as this view does, from much the same side."""
    then, now = track.sighting.centre, track.centre
    same_side = unit(track.pose.rotate(then)) @ unit(now) > _SAME_SIDE
    same_range = 1 / _SAME_RANGE < np.linalg.norm(now) / np.linalg.norm(then) < _SAME_RANGE
    covers = area(grown(mask, 2) & detection.mask) > 0.9 * area(detection.mask)
    is_covered = area(grown(detection.mask, 2) & mask) > 0.85 * area(mask)
    return bool(same_side and same_range and covers and is_covered and agreement.missing < 0.1)
