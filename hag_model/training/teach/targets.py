"""What one contact has to teach: the part to light up, and what must stay dark."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hag_model.contact.camera_motion import warp_mask
from hag_model.contact.footage import FPS
from hag_model.contact.search import Contact
from hag_model.contact.tracks import hands_in
from hag_model.media.masks import area, dilated, distance_inside
from hag_model.training.synthesis.pasting import CutOut
from hag_model.training.synthesis.views import TrainingView

_ALIKE = 0.45  # cosine between centred features
_UNSURE = 0.025  # of the object's length: the band around the part where its outline may be wrong
_ATTACHED = 0.25  # of that length: the band in which a look-alike is a piece that the outline missed
_PART_WEIGHT = 3  # one object shows few of the looks that a part can have, so missing it costs more
_AT_NECK = 0.3
_LONG = 2.0  # a tool's length over its width
_PEOPLE = 3  # frames that show the hand at work


@dataclass(frozen=True)
class TrainingTarget:
    scene: TrainingView  # the frame in which the part lies uncovered
    centre: tuple[float, float]  # of the object, in the scene
    length: float  # its longer extent, in the scene's pixels
    cut_out: CutOut  # pasted at a scale of 1, it is one pixel long
    people: list[
        tuple[TrainingView, tuple[float, float]]
    ]  # frames, known on the person alone, and a hand's place
    later: list[
        tuple[np.ndarray, np.ndarray]
    ]  # for checking alone: close-ups from other frames, and the part's mask
    bystanders: list[tuple[np.ndarray, np.ndarray]]  # likewise: other frames, and the person's mask

    @property
    def is_all_part(self) -> bool:
        """Pasted, a handle without its tool would teach that anything slim is one, blades included."""
        return area(self.cut_out.view.targets[0] > 0) > 0.8 * area(self.cut_out.silhouette)

    @cached_property
    def is_tool(self) -> bool:
        """Long, with a head beside the part."""
        width, length = np.linalg.eigvalsh(np.cov(np.nonzero(self.cut_out.silhouette)))
        return bool(length > _LONG**2 * width) and not self.is_all_part


def target_from(contact: Contact) -> TrainingTarget:
    part, view = contact.part, contact.part.view
    centre, radius = cv2.minEnclosingCircle(cv2.findNonZero(part.whole.view(np.uint8)))
    sure = part.mask | ~dilated(part.mask, 2 * radius * _UNSURE)
    weights = sure * np.where(part.whole, _PART_WEIGHT, 1)  # what the part is told from counts as much
    cut_out = CutOut(_view(view.rgb, _target(part.mask, part.whole), weights), part.whole, 1 / (2 * radius))

    scene, to_scene = view.rest.scene, np.linalg.inv(view.from_scene)
    mask, whole, unsure = (warp_mask(m, to_scene, scene.shape) for m in (part.mask, part.whole, ~sure))
    people = view.footage.people
    own = dilated(whole, 2 * radius * to_scene[0, 0] * _ATTACHED)
    known = ~unsure & (own | ~look_alikes(view.footage.networks.features(scene), whole))
    x, y, _ = to_scene @ (*centre, 1)

    negatives, bystanders = [], []
    for turn, frame in enumerate(np.linspace(contact.frame, len(people) - 1, 2 * _PEOPLE - 1).astype(int)):
        rgb = view.footage.frames[frame].rgb
        person = distance_inside(people[frame].person) > 3  # its edge may be the object that it holds
        if turn % 2 == 0:
            negative = _view(rgb, np.zeros_like(person), person)
            negatives += [(negative, tuple(hand.fingers)) for hand in hands_in(people[frame], frame)]
        elif person.any():
            bystanders.append((rgb, person))
    return TrainingTarget(
        _view(scene, _target(mask, whole), known),
        (x, y),
        2 * radius * to_scene[0, 0],
        cut_out,
        negatives,
        _later_close_ups(contact),
        bystanders,
    )


def _later_close_ups(contact: Contact) -> list[tuple[np.ndarray, np.ndarray]]:
    """The last frames before the contact in which the part lies uncovered, but for its own."""
    view, mask, found = contact.part.view, contact.part.mask, []
    chain = view.footage.camera.back_from(view.hand.frame, view.hand.fingers)
    for frame in reversed(range(view.hand.frame - 1)):
        to_view = view.from_rest @ chain[view.rest.frame] @ np.linalg.inv(chain[frame])
        covered = warp_mask(view.footage.people[frame].person, to_view, mask.shape, outside=True)
        if frame != view.rest.frame and covered[mask].mean() < 0.1 and abs(frame - view.rest.frame) <= FPS:
            sharp = view.footage.sharp_frame(frame)
            shrunk = np.diag([*[view.footage.shape[1] / sharp.shape[1]] * 2, 1])
            found.append(
                (
                    cv2.warpPerspective(sharp, to_view @ shrunk, mask.shape, borderMode=cv2.BORDER_REPLICATE),
                    mask,
                )
            )
        if len(found) == 2:
            break
    return found


def look_alikes(features: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Where the scene resembles the object `whole`. A second mug's handle must not be taught as no handle."""
    features = features - features.mean(axis=(0, 1))
    features /= np.linalg.norm(features, axis=2, keepdims=True) + 1e-6
    share = cv2.resize(whole.astype(np.float32), features.shape[1::-1], interpolation=cv2.INTER_AREA)
    likeness = (features @ features[share >= 0.5 * share.max()].T).max(axis=2)
    alike = cv2.dilate(((likeness > _ALIKE) & (share == 0)).view(np.uint8), np.ones((3, 3), np.uint8))
    return cv2.resize(alike, whole.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0


def _target(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """1 on the part, tapering where it joins the rest, so that a handle peaks away from its neck."""
    rest = whole & ~dilated(part, 2)
    rest = distance_inside(rest) > 0.3 * distance_inside(rest).max()  # without slivers along the part
    away = cv2.distanceTransform((~rest).view(np.uint8), cv2.DIST_L2, 5).clip(max=max(part.shape)) * part
    return part * np.interp(away, (0, 0.6 * away.max()), (_AT_NECK, 1))


def _view(rgb: np.ndarray, part: np.ndarray, known: np.ndarray) -> TrainingView:
    return TrainingView(
        rgb, part[None].astype(np.float32), np.where(part > 0, _PART_WEIGHT, known)[None].astype(np.float32)
    )
