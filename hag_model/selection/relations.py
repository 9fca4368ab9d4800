"""Ranks and relations, from geometry. Left and right are the image's, as the camera sees them."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial.distance import cdist

from hag_model.geometry.transform import across
from hag_model.media.masks import area
from hag_model.scene.records import Scene, Track

NEED_DEPTH = {
    "nearest",
    "farthest",
    "highest",
    "lowest",
    "tallest",
    "shortest",
    "on",
    "in",
    "under",
    "in front of",
    "behind",
}
_TIE = 0.01  # metres, at a metre from the camera
_NEXT_TO = 0.12  # metres between two objects, or their own size if that is more
_AS_NEAR = 0.03  # metres farther than the nearest neighbour, within which another is as near


def ranked_first(rank: str, tracks: Sequence[Track], scene: Scene) -> list[Track]:
    """The one that is most so, with any that tie with it."""
    if rank == "middle":
        places = np.array([_rightness(one, scene) for one in tracks])
        values = -np.abs(places - (np.median(places) if len(tracks) > 1 else 0))
    else:
        measure, sign = _MEASURES[rank]
        values = sign * np.array([measure(one, scene) for one in tracks])
    tie = _TIE / 4 if rank in ("biggest", "smallest") else _TIE
    return [tracks[index] for index in np.argsort(-values) if values[index] > values.max() - tie]


def related(
    relation: str, tracks: Sequence[Track], anchors: Sequence[Track], scene: Scene, plural: bool
) -> list[Track]:
    """Those that stand in that relation to any of the `anchors`."""
    if relation in _TESTS:
        return [
            one
            for one in tracks
            if any(one is not other and _TESTS[relation](one, other, scene) for other in anchors)
        ]
    gaps = {
        one: min(gap(one, other) for other in anchors if other is not one)
        for one in tracks
        if [one] != list(anchors)
    }
    if relation == "farthest from":
        return [one for one in gaps if gaps[one] > max(gaps.values()) - _TIE]
    if relation == "next to":
        gaps = {
            one: value for one, value in gaps.items() if value < max(_NEXT_TO, *map(_extent, [one, *anchors]))
        }
    slack = np.inf if plural and relation == "next to" else _AS_NEAR if relation == "next to" else _TIE
    return [one for one in sorted(gaps, key=gaps.__getitem__) if gaps[one] <= min(gaps.values()) + slack]


def gap(first: Track, second: Track) -> float:
    return float(cdist(_surface(first), _surface(second)).min())


def _surface(track: Track) -> np.ndarray:
    return track.pose.apply(track.sighting.template.points[:100])


def _rightness(track: Track, scene: Scene) -> float:
    return float(track.centre[0] / max(track.centre[2], 0.01))


def _farness(track: Track, scene: Scene) -> float:
    return float(np.linalg.norm(track.centre))


def _extent(track: Track) -> float:
    return float(np.ptp(track.sighting.template.points, axis=0).max())


def _bulk(track: Track, scene: Scene) -> float:
    """A length: the side of a cube of its box's volume, or without depth of a square of its area."""
    if track.box:
        return float(np.maximum(track.box.size, 0.01).prod() ** (1 / 3))
    return float(np.sqrt(area(track.sighting.mask)) * track.sighting.centre[2] / track.sighting.intrinsics.fx)


def _is_in(track: Track, other: Track, scene: Scene) -> bool:
    return (
        other.id in track.rests_on
        and (track.points @ scene.up).min() < np.quantile(other.points @ scene.up, 0.95) - 0.008
    )


def _is_behind(track: Track, other: Track, scene: Scene) -> bool:
    offset = track.centre - other.centre
    ahead = across(other.centre, scene.up)
    return bool(offset @ ahead > 0.7 * abs(offset @ np.cross(ahead, scene.up)))


Measure = Callable[[Track, Scene], float]
_MEASURES: dict[str, tuple[Measure, int]] = {
    name: (measure, sign)
    for names, measure in {
        ("right", "left"): _rightness,
        ("farthest", "nearest"): _farness,
        ("biggest", "smallest"): _bulk,
        ("highest", "lowest"): lambda track, scene: float(track.centre @ scene.up),
        ("tallest", "shortest"): lambda track, scene: float(np.ptp(_surface(track) @ scene.up)),
    }.items()
    for name, sign in zip(names, (1, -1), strict=True)
}
_TESTS: dict[str, Callable[[Track, Track, Scene], bool]] = {
    "on": lambda one, other, _: other.id in one.rests_on,
    "in": _is_in,
    "under": lambda one, other, _: one.id in other.rests_on,
    "left of": lambda one, other, scene: _rightness(one, scene) < _rightness(other, scene) - 2 * _TIE,
    "right of": lambda one, other, scene: _rightness(one, scene) > _rightness(other, scene) + 2 * _TIE,
    "behind": _is_behind,
    "in front of": lambda one, other, scene: _is_behind(other, one, scene),
}
