"""A contact that the user names, by a point or a box and a time."""

from dataclasses import dataclass

import numpy as np

from hag_model.contact.camera_motion import warp_points
from hag_model.contact.close_up import SIDE, CloseUp, ReferenceFrame, peaks, reference_before, values_at
from hag_model.contact.footage import Footage
from hag_model.contact.motion import first_motion
from hag_model.contact.parts import Part
from hag_model.contact.search import Contact
from hag_model.contact.tracks import Hand, follow_hands
from hag_model.core.errors import HagError
from hag_model.media.masks import area, box_of, distance_inside, iou, piece_at, protrusions

_FIRST_LOOK = 0.45  # of the frame's longer side
_MARGIN = 1.6  # the close-up's side over the object's
_MIN_QUALITY = 0.6
_KNOWN_PARTS = ("handle", "cut", "scoop", "pound", "support")  # of the starter's


@dataclass(frozen=True)
class Mark:
    """A point (x, y) or a box (left, top, right, bottom), in pixels of the upright clip at its full size."""

    pixels: tuple[float, ...]
    time: float  # seconds

    def __str__(self) -> str:
        return f"{','.join(f'{value:.0f}' for value in self.pixels)}@{self.time:.2f}"


def marked_contact(footage: Footage, mark: Mark) -> Contact:
    """The part under the point, or in the box. If a hand hides it then, it is carried back."""
    corners, (width, height) = np.reshape(mark.pixels, (-1, 2)), footage.full_size
    if not (corners.mean(axis=0) < footage.full_size).all():
        raise HagError(f"{mark} is outside the clip, which is {width}x{height}.")
    frame = int(np.argmin([abs(one.time - mark.time) for one in footage.frames]))
    corners = corners * footage.shape[1] / width
    point, side = (
        corners.mean(axis=0),
        max(_FIRST_LOOK * max(footage.shape), 2 * np.ptp(corners, axis=0).max()),
    )
    fingertip = Hand(frame, point[None].astype(int), point, side / 6)
    if values_at(footage.people[frame].person, point[None])[0]:
        rest = reference_before(footage, fingertip)
    else:
        rest = ReferenceFrame(frame, footage.sharp_frame(frame), np.eye(3))

    wide = CloseUp(footage, fingertip, rest, np.append(warp_points(point, rest.from_hand), side))
    box = warp_points(box_of(_part_at(wide, corners).whole).reshape(2, 2), np.linalg.inv(wide.from_rest))
    square = np.append(box.mean(axis=0), max(_MARGIN * np.ptp(box, axis=0).max(), side / 4))
    part = _part_at(CloseUp(footage, fingertip, rest, square), corners)

    for track in follow_hands(footage):
        gaps = {
            hand.frame: np.linalg.norm(
                warp_points(hand.fingers, footage.camera.between(hand.frame, frame)) - point
            )
            / hand.size
            for hand in track.hands
            if hand.frame >= rest.frame
        }
        if near := [index for index, gap in gaps.items() if gap < min(1, min(gaps.values()) + 0.25)]:
            return Contact(near[0], point, part, first_motion(footage, track, near[0], part))
    return Contact(frame, point, part, first_motion(footage, None, frame, part))


def _part_at(view: CloseUp, corners: np.ndarray) -> Part:
    """SAM offers a detail, a part and a whole. The starter's idea of a part decides among them, or else size."""
    corners = warp_points(corners, view.from_frame(view.hand.frame)).clip(0, SIDE - 1)
    point, segmenter = corners.mean(axis=0), view.footage.networks.segmenter
    if len(corners) == 2:
        (left, top), (right, bottom) = np.rint(corners).astype(int)
        boxed = np.zeros((SIDE, SIDE), bool)
        boxed[top : bottom + 1, left : right + 1] = True
        outline = segmenter.in_boxes(view.rgb, corners.reshape(1, 4)).masks[0] & boxed
        mask = outline if area(outline) > 0.1 * area(boxed) else boxed
        point = peaks(distance_inside(mask), 1, 0)[0]
    segments = segmenter.at_points(view.rgb, point[None])
    offered = [
        piece_at(one, point)
        for one, quality in zip(segments.masks, segments.quality, strict=True)
        if quality > _MIN_QUALITY
    ]
    offered = [one for one in offered if 20 < area(one) < 0.8 * one.size]
    spot = np.hypot(*(np.indices((SIDE, SIDE))[::-1] - point[:, None, None])) < SIDE / 40
    whole = max(offered, key=area, default=spot)
    if len(corners) == 1:
        offered += [piece for piece in protrusions(whole) if values_at(piece, point[None])[0]]
        mask = min(offered, key=area, default=spot)
        heat = max((view.parts[name] for name in _KNOWN_PARTS), key=lambda one: one[spot].mean())
        if area(known := piece_at(heat > max(0.3, 0.5 * heat[spot].max()), point)):
            mask = max(offered, key=lambda one: iou(one, known), default=known)
            mask = mask if iou(mask, known) > 0.45 else known & whole if area(known & whole) else known
        elif area(body := piece_at(mask & (view.parts["handle"] < 0.5), point)):
            mask = body
    return Part(view, whole | mask | _object_of(view, mask), mask, point)


def _object_of(view: CloseUp, part: np.ndarray) -> np.ndarray:
    """The loose object that the starter sees the part on, as SAM outlines it; empty if there is none."""
    loose = (view.parts["pick_up"] + sum(view.parts[name] for name in _KNOWN_PARTS[1:]) > 0.3) | part
    around = piece_at(loose, np.argwhere(part)[0, ::-1])
    outline = view.footage.networks.segmenter.in_boxes(view.rgb, box_of(around)[None]).masks[0]
    return outline & (iou(outline, around) > 0.5)
