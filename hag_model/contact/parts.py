"""From a held thing to the part of it that the fingers are on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

import cv2
import numpy as np

from hag_model.contact.camera_motion import warp_mask, warp_points
from hag_model.contact.close_up import SIDE, CloseUp, peaks
from hag_model.contact.objects import ObjectMask, whole_of
from hag_model.media.masks import (
    area,
    box_of,
    components,
    dilated,
    distance_inside,
    iou,
    protrusions,
    smoothness,
)

_MARGIN = 1.5  # the close-up's side over the thing's
_MAX_WIDTH = 0.65  # hand sizes; fingers do not close around anything wider
_FULL_GRIP = 0.15  # squared hand sizes
_LEAST_GRIP = 0.15  # of the grip on the whole thing
_BEYOND_HAND = 0.1  # of the firmest grip
_SAME_THING = 0.25  # IoU of SAM's outline with the coarse one
_HANDLE, _PROMPTS = 0.4, 4  # the starter's heat; and the points of each kind that SAM is given
_PIECE_QUALITY = 0.7  # of a protrusion or a handle, beside SAM's own estimates
_AS_HANDLE = 0.6  # what a piece gains by looking like a handle
_MIN_FIT = 0.35
_WRAPPED, _LABEL = 0.4, 0.2  # of the thing
_COMPACT = 2.0  # its length over its width


@dataclass(frozen=True)
class Part:
    """Masks and the point are in the close-up."""

    view: CloseUp
    whole: np.ndarray
    mask: np.ndarray
    point: np.ndarray  # [2]: the heart of the contact


def touched_part(wide: CloseUp, things: Sequence[ObjectMask]) -> Part:
    """A handle or knob of the first of `things` if the fingers are on one, else the surface under them."""
    held = things[0]
    whole = whole_of(held, things)
    left, top, width, height = cv2.boundingRect(whole.view(np.uint8))
    centre = warp_points(np.array([left + width / 2, top + height / 2]), np.linalg.inv(wide.from_rest))
    side = max(_MARGIN * max(width, height), 2 * wide.hand_size) / wide.from_rest[0, 0]
    view = CloseUp(wide.footage, wide.hand, wide.rest, np.append(centre, side))
    closer = partial(warp_mask, homography=view.from_rest @ np.linalg.inv(wide.from_rest), shape=(SIDE, SIDE))
    whole, grip = closer(whole), view.grip(held.hand)

    segmenter, handle = view.footage.networks.segmenter, view.parts["handle"]
    outline = segmenter.in_boxes(view.rgb, box_of(whole)[None]).masks[0]
    whole = np.any(components(outline), axis=0) if iou(outline, whole) > _SAME_THING else whole
    pieces = [*protrusions(whole), *components((handle > _HANDLE) & dilated(whole, 0.15 * view.hand_size))]
    apart = min(0.25 * view.hand_size, 0.2 * area(whole) ** 0.5)
    points = [peaks(grip * distance_inside(whole).clip(max=apart / 2), _PROMPTS, apart)]
    points += [peaks(distance_inside(piece), 1, 0) for piece in pieces[:_PROMPTS]]
    segments = segmenter.at_points(view.rgb, np.vstack(points))
    candidates = [(piece, _PIECE_QUALITY) for piece in pieces]
    candidates += [(m, q * smoothness(m)) for m, q in zip(segments.masks, segments.quality, strict=True)]
    candidates = [
        (mask, quality * (1 + _AS_HANDLE * (handle[mask].mean() - 0.5)))
        for mask, quality in candidates
        if area(mask)
    ]
    fit, mask = max(
        _fits(candidates, whole, grip, view.hand_size), key=lambda pair: pair[0], default=(0, whole)
    )
    is_piece = fit >= _MIN_FIT and not _is_label(mask, whole, handle)
    mask = _stem(mask, grip) if is_piece else components(whole & (grip >= 0.4 * grip[whole].max()))[0]
    point = peaks((grip + 1e-6) * np.sqrt(distance_inside(mask)), 1, 0)[0]
    if not is_piece:
        mask = _wrapped(mask, whole)
    return Part(view, whole | mask, mask, point)


def _is_label(piece: np.ndarray, whole: np.ndarray, handle: np.ndarray) -> bool:
    """Large, wholly within the thing's outline, and nothing like a handle."""
    inside = not area(dilated(piece, 3) & ~whole)
    return inside and area(piece) > _LABEL * area(whole) and handle[piece].mean() < 0.1


def _stem(piece: np.ndarray, grip: np.ndarray) -> np.ndarray:
    """The piece, without a head of its own that the fingers are not on, such as a ladle's bowl."""
    stems = (stem for stem in protrusions(piece) if area(stem) > 0.2 * area(piece))
    return next((stem for stem in stems if grip[stem].sum() > 0.7 * grip[piece].sum()), piece)


def _wrapped(touched: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """A hand that covers much of a compact thing holds its body, and could do so from any side."""
    if (
        area(touched) < _WRAPPED * area(whole)
        or area(whole) > _COMPACT * (2 * distance_inside(whole).max()) ** 2
    ):
        return touched
    return touched | reduce(lambda body, handle: body & ~handle, protrusions(whole), whole)


def _fits(
    candidates: Sequence[tuple[np.ndarray, float]], whole: np.ndarray, grip: np.ndarray, hand_size: float
) -> list[tuple[float, np.ndarray]]:
    """Each slim piece of the whole, with how well it matches the fingers' place, in 0..1."""
    near = dilated(whole, 0.15 * hand_size)
    total, firmest = grip[whole].sum() + 1e-9, grip[whole].max() + 1e-9
    fits = []
    for mask, quality in candidates:
        if area(mask & near) <= 0.75 * area(mask) or grip[mask].sum() < _LEAST_GRIP * total:
            continue
        mask = components(mask)[0]
        # However slim, a thing that reaches far out of the hand may be a blade at that end.
        sticks_out = area(mask & (grip < _BEYOND_HAND * firmest)) > 0.25 * area(mask)
        is_whole_tool = area(mask) > 0.7 * area(whole) and (sticks_out or area(whole) > 0.3 * hand_size**2)
        if 2 * distance_inside(mask).max() < _MAX_WIDTH * hand_size and not is_whole_tool:
            share = min(grip[mask].sum() / min(total, _FULL_GRIP * hand_size**2), 1)
            # A long handle is not all covered, but the fingers are on nothing else.
            cover = min(max(grip[mask].mean() / firmest, 0.6 * (grip[mask].sum() / total) ** 2), 1)
            fits.append((float(quality * np.sqrt(share * cover)), mask))
    return fits
