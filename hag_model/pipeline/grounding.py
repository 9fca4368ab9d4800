"""An action's heat on one object. It is cached with the object, and moves with it."""

from dataclasses import dataclass

import cv2
import numpy as np

from hag_model.media.image import resize
from hag_model.media.masks import area, grown, outlines_of
from hag_model.perception.close_ups import WORTH_A_CLOSE_UP, close_up, combined
from hag_model.perception.regions import Region, find_regions
from hag_model.pipeline.records import PICK_UP
from hag_model.runtime.grounder import Grounder
from hag_model.scene.observer import BESIDE_A_PERSON, Wanted
from hag_model.scene.records import Scene, Track

_CELLS = 140  # along the longer side of an object's map, at most
_ATTACHED = 0.15  # of an object's size: how far past its mask a part that touches it may reach
_AROUND = 12  # cells past its mask that HAG-Net still sees
_ANYWHERE = 0.45  # the heat of `pick_up` on any of an object that is not a danger
_MOST_REGIONS, _MIN_CELLS = 4, 4


@dataclass(frozen=True, eq=False)
class Grounded:
    """Maps span the square of the object's sighting."""

    heat: np.ndarray
    regions: list[Region]
    people: np.ndarray | None  # bool: any whom its close-up showed


def ground(
    scene: Scene, track: Track, wanted: list[Wanted], grounder: Grounder, selected: bool, threshold: float
) -> Grounded:
    """The first heatmap picks out the objects that are worth a close-up. One that was asked for always is,
    and HAG-Net sees every object so, without its neighbours.

    `wanted` is the action's heatmap, and then that of any part which it avoids.
    """
    sighting, action = track.sighting, grounder.action(wanted[0].action)
    scale = min(_CELLS / max(sighting.square[2:]), 1)
    width, height = (max(1, round(side * scale)) for side in sighting.square[2:])
    own = sighting.mask_in_picture((height, width)) > 0.25
    names = [one.action for one in wanted]
    maps, people = np.array([resize(sighting.notes[one], width, height) for one in wanted]), None
    revised = action.second_look and (maps[0] * grown(own, 2)).max() > WORTH_A_CLOSE_UP
    alone, others = selected or grounder.judges_objects, _others(scene, track, own.shape)
    if not sighting.fixed and (alone or revised):
        close, people = close_up(
            grounder, sighting.picture, names, (height, width), grown(own, _AROUND) & ~others
        )
        maps = np.array([close[0] if alone else combined(maps[0], close[0]), *np.maximum(maps, close)[1:]])
        sighting.notes[BESIDE_A_PERSON] = sighting.notes.get(BESIDE_A_PERSON) or people.any()
    if action.name == PICK_UP:  # whatever has no better part is taken anywhere, but for its blade
        safe = ~grown(maps[1] > threshold / 2, 3) if len(maps) > 1 else True
        heat = np.maximum(maps[0], max(_ANYWHERE, 1.1 * threshold) * safe) * own
    elif grounder.judges_objects:  # its map is coarse, so warmth beside the mask is no sign of a missed part
        heat = maps[0] * (grown(own, 2) & ~others)
    else:
        heat = maps[0] * _with_attached_parts(own, maps[0], others)
    if wanted[0].roi:
        heat = heat * (resize(sighting.notes[wanted[0]], width, height) > 0)
    heat = heat.astype(np.float32)
    regions = [
        one for one in find_regions(heat, threshold, _MOST_REGIONS) if area(one.mask) >= _MIN_CELLS * scale**2
    ]
    return Grounded(heat, _as_one(regions, heat >= threshold) if action.name == PICK_UP else regions, people)


def to_grid(scene: Scene, track: Track, shape: tuple[int, ...]) -> np.ndarray:
    """[2, 3]: the pixels of one of the track's maps, to those of the scene's grid."""
    return (track.sighting.affine(track.pose, scene.view.intrinsics) @ track.sighting.from_picture(shape))[:2]


def on_grid(scene: Scene, track: Track, values: np.ndarray) -> np.ndarray:
    """One of the track's maps as float32, where the object is now, and not on any other."""
    placed = cv2.warpAffine(
        values.astype(np.float32), to_grid(scene, track, values.shape), scene.view.shape[::-1]
    )
    return placed * ((scene.grid_labels == 0) | (scene.grid_labels == track.id))


def paint(canvas: np.ndarray, scene: Scene, track: Track, heat: np.ndarray) -> None:
    """Adds it to a heatmap of the image's size."""
    affine = to_grid(scene, track, heat.shape) * scene.view.step
    corners = (
        np.array([(0, 0, 1), (heat.shape[1], 0, 1), (0, heat.shape[0], 1), (*heat.shape[::-1], 1)]) @ affine.T
    )
    (left, top), (right, bottom) = np.clip(
        [corners.min(axis=0), corners.max(axis=0)], 0, canvas.shape[::-1]
    ).astype(int)
    if right > left and bottom > top:
        affine[:, 2] -= left, top
        window = canvas[top:bottom, left:right]
        np.maximum(window, cv2.warpAffine(heat, affine, window.shape[::-1]), out=window)


def _others(scene: Scene, track: Track, shape: tuple[int, ...]) -> np.ndarray:
    others = ((scene.grid_labels != 0) & (scene.grid_labels != track.id)).view(np.uint8)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(others, to_grid(scene, track, shape), shape[::-1], flags=flags).view(bool)


def _with_attached_parts(own: np.ndarray, heat: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A mask may miss a thin handle, so a warm piece that lies close beside it, and on nothing else, is its own."""
    count, labels = cv2.connectedComponents(((heat > WORTH_A_CLOSE_UP) & ~own & ~others).view(np.uint8))
    near, kept = (
        grown(own, max(1, round(_ATTACHED * max(cv2.boundingRect(own.view(np.uint8))[2:])))),
        own.copy(),
    )
    for piece in (labels == label for label in range(1, count)):
        around = grown(piece, 1)
        if near[piece].mean() > 0.8 and area(around & own) > area(around & others):
            kept |= piece
    return kept


def _as_one(regions: list[Region], warm: np.ndarray) -> list[Region]:
    """All of an object's warm pieces, as one region that is outlined by the largest."""
    if len(regions) < 2:
        return regions
    return [Region(regions[0].score, regions[0].centre, outlines_of(warm)[0], np.s_[0:, 0:], warm)]
