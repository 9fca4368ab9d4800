"""Close-ups: a far part is clearer in one, and what only looks like a part from afar fades."""

import cv2
import numpy as np
from scipy.special import expit, logit

from hag_model.media.image import Roi, crop, resize, roi_window, shrink, square_around
from hag_model.media.masks import scale_mask
from hag_model.perception.regions import find_regions
from hag_model.runtime.grounder import Grounder, keep_out_of

WORTH_A_CLOSE_UP = 0.15  # the heat of a region
_SIDE, _FAR_SIDE = 280, 140  # pixels at which a close-up is seen, and the whole image from afar
_MOST_REGIONS = 4
_SURE, _LARGE = (
    0.75,
    0.2,
)  # the heat, and the share of the image's shorter side, of a part that counts from afar


def close_up(
    grounder: Grounder,
    picture: np.ndarray,
    actions: list[str],
    shape: tuple[int, ...],
    within: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each action's heat [n, h, w] in `picture`, and bool [h, w] of the people in it, at `shape`."""
    scale = _SIDE / max(picture.shape[:2])
    seen = grounder.predict(
        resize(picture, *(max(1, round(side * scale)) for side in picture.shape[1::-1])), actions, within
    )
    heat = np.array([resize(one, shape[1], shape[0]) for one in seen.heat[: len(actions)]])
    bodies = keep_out_of(seen.bodies)
    return heat * ~scale_mask(bodies.people | bodies.robots, shape), scale_mask(bodies.people, shape)


def combined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Two opinions of one heatmap, by the mean of their log-odds."""
    return expit(sum(logit(heat.clip(1e-3, 1 - 1e-3)) for heat in (first, second)) / 2)


def revise_regions(
    grounder: Grounder, rgb: np.ndarray, action: str, first: np.ndarray, roi: Roi | None
) -> tuple[np.ndarray, np.ndarray]:
    """`first` spans `rgb`, at a coarser size. Gives it revised by a close-up of each warm region, and their people."""
    heat, people, revised = first.copy(), np.zeros(first.shape, bool), np.zeros(first.shape, bool)
    scale = rgb.shape[1] / first.shape[1]
    for region in find_regions(first, WORTH_A_CLOSE_UP, _MOST_REGIONS):
        rows, columns = region.window
        if revised[rows, columns].all():
            continue
        box = np.array([columns.start, rows.start, columns.stop, rows.stop])
        square = square_around(box, first.shape, margin=3, min_side=max(first.shape) // 4)
        left, top, width, height = (round(scale * value) for value in square)
        window = roi_window(square, *first.shape[::-1])
        (close,), there = close_up(
            grounder, crop(rgb, (left, top, width, height)), [action], first[window].shape
        )
        heat[window] = np.where(revised[window], heat[window], combined(first[window], close))
        people[window] |= there
        revised[window] = True
    if roi is None:
        _add_large_parts(grounder, rgb, action, heat)
    return heat, people


def _add_large_parts(grounder: Grounder, rgb: np.ndarray, action: str, heat: np.ndarray) -> None:
    """A part that fills much of the view, as a lever does before a wrist camera, is clearer from afar."""
    far = cv2.resize(
        np.asarray(grounder.heatmaps(shrink(rgb, _FAR_SIDE), [action])[action]), heat.shape[::-1]
    )
    for region in find_regions(far, _SURE, _MOST_REGIONS):
        if max(far[region.window].shape) > _LARGE * min(heat.shape):
            heat[region.window] = np.maximum(heat[region.window], far[region.window])
