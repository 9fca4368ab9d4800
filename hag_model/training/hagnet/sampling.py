"""Training samples: a clip's keyframes and their hands, with its object at rest."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from hag_model.datasets.records import Picture
from hag_model.models.hagnet.attention import hand_masks
from hag_model.models.hagnet.backbone import PREPROCESSING
from hag_model.models.hagnet.settings import AttentionSettings
from hag_model.training.hagnet.clips import PreparedClip, read_picture
from hag_model.training.hagnet.config import HagNetConfig
from hag_model.training.hagnet.keyframes import BalancedClips, consecutive
from hag_model.training.hagnet.negatives import everyday_pictures
from hag_model.training.hagnet.prepare import Prepared
from hag_model.training.loop import Batch

_CROP = 224 / 256
_EVERYDAY = 4  # negatives with each sample, each made of two pictures
_UNDER_HANDS = AttentionSettings(grow=0.2, hole=1.0)
_HELD_BYTES = 512 * 1024**2  # of features in memory


class Samples:
    """`video` and `objects` are uint8 pixels [N, 224, 224, 3] when augmenting, and else X [N, C, h, w].

    With contacts, `part` [h, w] is the touched part of the first object; it is zero where that is unknown.
    With a score, `touched` [h, w] is that part or else where the hands were, `shows_part` says whether the object
    does, `everyday` is X of a few other pictures, and `dark` is X of one that the user has ruled out, or zeros.
    """

    def __init__(self, prepared: Prepared, config: HagNetConfig) -> None:
        self._prepared, self._config = prepared, config
        self._data = BalancedClips(prepared.training)
        self.actions = self._data.actions
        one = self._read_maps(prepared.training[0].frame(0))
        if config.score:
            pictures, set_aside = everyday_pictures(config.score.part_embedding)
            self._everyday = prepared.vocabulary(pictures[~set_aside])
        self._maps = lru_cache(_HELD_BYTES // one.nbytes)(self._read_maps)

    def __call__(self, rng: np.random.Generator) -> Batch:
        clip, action = self._data.draw(rng)
        frames = self._frames(clip, rng)
        owners = (
            [clip, self._another_object(clip, rng)] if self._config.loss.distance == "triplet" else [clip]
        )
        objects = [owner.object_pictures[rng.integers(len(owner.object_pictures))] for owner in owners]
        video, boxes = self._load([clip.frame(index) for index in frames], clip.boxes[frames], rng)
        at_rest = torch.cat([self._load([picture], np.zeros(4), rng)[0] for picture in objects])
        sample = {"video": video, "boxes": boxes, "objects": at_rest, "action": torch.tensor(action)}
        if self._config.contacts:
            sample["part"] = torch.zeros(at_rest.shape[2:])
            if contact := self._prepared.contacts.get(clip):
                maps, sample["part"] = contact.draw(rng, self._prepared.features)
                at_rest[0] = self._prepared.vocabulary(maps[None])[0]
        return sample | self._negatives(clip, sample, rng) if self._config.score else sample

    def _negatives(self, clip: PreparedClip, sample: Batch, rng: np.random.Generator) -> Batch:
        prepared, objects = self._prepared, sample["objects"]
        if clip in prepared.contacts:
            touched = sample["part"]
        else:  # an object's own picture has another frame of reference than the hands
            touched = hand_masks(sample["boxes"].flatten(0, 1), objects.shape[-1], _UNDER_HANDS)
            touched *= not clip.demonstration.object_pictures
        pairs = self._everyday[rng.integers(len(self._everyday), size=(_EVERYDAY, 2))]
        negatives = {
            "touched": touched,
            "shows_part": torch.tensor(clip not in prepared.contacts or bool(touched.sum() > 0.5)),
            "everyday": torch.cat(pairs.unbind(1), 2),
        }
        if prepared.dark:
            photos, negatives["dark"] = (
                prepared.dark.get(clip.demonstration.action),
                torch.zeros_like(objects[0]),
            )
            if photos:
                maps, weights = photos.draw(rng, prepared.features)
                negatives["dark"] = prepared.vocabulary(maps[None])[0] * weights
        return negatives

    def _frames(self, clip: PreparedClip, rng: np.random.Generator) -> list[int]:
        keyframes, count = self._prepared.keyframes[clip], self._config.network.clip_frames
        if self._config.keyframes.choice == "consecutive":
            return consecutive(len(keyframes), count, rng).tolist()
        return sorted(rng.choice(keyframes, count, replace=len(keyframes) < count).tolist())

    def _another_object(self, clip: PreparedClip, rng: np.random.Generator) -> PreparedClip:
        """A clip of another object; where objects have no names, or all have one, of another action."""
        ours = clip.demonstration
        for _ in range(100 if ours.object_name else 1):
            other = self._data.draw(rng)[0]
            if ours.object_name and other.demonstration.object_name != ours.object_name:
                return other
        while other.demonstration.action == ours.action and len(self.actions) > 1:
            other = self._data.draw(rng)[0]
        return other

    def _load(
        self, pictures: Sequence[Picture], boxes: np.ndarray, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        if not self._config.augment:
            return torch.stack([self._maps(picture) for picture in pictures]), torch.tensor(boxes)
        pixels, boxes = crop_and_flip([read_picture(picture) for picture in pictures], boxes, rng)
        return torch.from_numpy(pixels), torch.tensor(boxes, dtype=torch.float32)

    def _read_maps(self, picture: Picture) -> Tensor:
        return self._prepared.vocabulary(self._prepared.features.of([picture]))[0]


def crop_and_flip(
    frames: Sequence[np.ndarray], boxes: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """One random crop and flip of all the frames, [T, 224, 224, 3], and of `boxes` [..., 4] in 0..1."""
    corner = rng.uniform(0, 1 - _CROP, 2)
    crops = []
    for rgb in frames:
        left, top = np.floor(corner * rgb.shape[1::-1]).astype(int)
        right, bottom = np.ceil((corner + _CROP) * rgb.shape[1::-1]).astype(int)
        crops.append(PREPROCESSING.resize(rgb[top:bottom, left:right]))
    pixels, boxes = np.stack(crops), (boxes - np.tile(corner, 2)) / _CROP
    if rng.random() < 0.5:
        return pixels[:, :, ::-1].copy(), boxes[..., [2, 1, 0, 3]] * (-1, 1, -1, 1) + (1, 0, 1, 0)
    return pixels, boxes
