"""The direction in which a hand first moves a part, relative to the surface that the part stands on or sticks out of."""

import numpy as np

from hag_model.contact.camera_motion import warp_points
from hag_model.contact.footage import FPS, Footage
from hag_model.contact.parts import Part
from hag_model.contact.tracks import Hand, HandTrack
from hag_model.core.actions import LIFT, PULL, Motion
from hag_model.geometry.support import find_support, upright_up
from hag_model.geometry.transform import across

_FRAMES = 3 * FPS  # after the contact, in which the part must move
_HAND_SIZES, _METRES = 0.7, 0.05  # how far the hand goes before its direction is read
_RADIUS = 0.2  # metres around the part in which its surface is sought
_STILL_CAMERA = 0.15  # hand sizes; past this, depth cannot tell the hand's motion from the camera's


def first_motion(footage: Footage, track: HandTrack | None, frame: int, part: Part) -> Motion:
    """The nearest of the six directions along the surface's axes. A hand is too unsteady for a finer one."""
    hands = [hand for hand in (track.hands if track else ()) if frame <= hand.frame <= frame + _FRAMES]
    return _measured(footage, hands, part) or _as_filmed(footage, hands, part)


def _measured(footage: Footage, hands: list[Hand], part: Part) -> Motion | None:
    """From depth, if there is any and the camera stands still."""
    if not hands or (scene := footage.points(part.view.rest.frame)) is None:
        return None
    start = _place(footage, hands[0])
    for hand in hands[1:]:
        drift = (
            warp_points(hand.fingers, footage.camera.between(hand.frame, part.view.rest.frame)) - hand.fingers
        )
        if np.linalg.norm(drift) > _STILL_CAMERA * hand.size:
            return None
        if np.linalg.norm(shift := _place(footage, hand) - start) > _METRES:
            break
    else:
        return None
    points = scene[~footage.people[part.view.rest.frame].person][::7].T
    normal = find_support(points[:, np.linalg.norm(points.T - start, axis=1) < _RADIUS], start).normal
    up = upright_up(normal, pulls=not _is_loose(part))
    if normal @ up > 0.7:  # on a table, a thing is lifted unless it is pressed
        return LIFT if shift @ up > -0.5 * np.linalg.norm(shift) else (0.0, -1.0, 0.0)
    out = across(normal, up)
    along = np.array([out, up, np.cross(up, out)]) @ shift
    x, y, z = (np.sign(along) * (np.arange(3) == np.abs(along).argmax()) + 0.0).tolist()
    return x, y, z


def _place(footage: Footage, hand: Hand) -> np.ndarray:
    """[3]: the middle of the half of the hand that is nearest to the fingers; NaN if it has no depth."""
    distances, points = np.linalg.norm(hand.pixels - hand.fingers, axis=1), footage.points(hand.frame)
    columns, rows = hand.pixels[distances <= np.median(distances)].T
    seen = (
        np.empty((0, 3)) if points is None else points[rows, columns][np.isfinite(points[rows, columns, 2])]
    )
    return np.median(seen, axis=0) if len(seen) else np.full(3, np.nan)


def _as_filmed(footage: Footage, hands: list[Hand], part: Part) -> Motion:
    """One camera cannot see a pull. But a part of something fixed that does not go up the image comes out."""
    for hand in hands[1:]:
        shift = (
            warp_points(hand.fingers, footage.camera.between(hand.frame, hands[0].frame)) - hands[0].fingers
        )
        if np.linalg.norm(shift) > _HAND_SIZES * hand.size:
            if -shift[1] > 0.85 * np.linalg.norm(shift):
                return LIFT
            break
    return LIFT if _is_loose(part) else PULL


def _is_loose(part: Part) -> bool:
    """Whether the starter takes the part for one of a thing that can be picked up, and not for a pull."""
    maps = part.view.parts
    return bool(
        maps["pick_up"][part.whole].mean() + maps["pick_up"][part.mask].mean()
        > maps["open"][part.mask].mean() + 0.1
    )
