"""Hand boxes for HAG-Net: from the detector, or from the people model's masks."""

from functools import cached_property

import numpy as np

from hag_model.contact.footage import ClipNetworks
from hag_model.contact.tracks import hands_in
from hag_model.models.hagnet.settings import FrameSettings
from hag_model.perception.hands import MAX_HANDS, HandDetector


class HandsFromMasks:
    def __init__(self, device: str) -> None:
        self._device = device

    def detect(self, rgb: np.ndarray) -> np.ndarray:
        """[hands, 4], the largest first: left, top, right, bottom in 0..1."""
        hands = sorted(hands_in(self._networks.people(rgb), 0), key=lambda hand: -hand.size)[:MAX_HANDS]
        boxes = [(*hand.pixels.min(axis=0), *hand.pixels.max(axis=0) + 1) for hand in hands]
        return np.reshape(boxes, (-1, 4)) / np.tile(rgb.shape[1::-1], 2)

    @cached_property
    def _networks(self) -> ClipNetworks:
        return ClipNetworks(self._device)


HandFinder = HandDetector | HandsFromMasks


def hand_finder(settings: FrameSettings, device: str) -> HandFinder:
    return HandDetector(settings.detector, device) if settings.detector else HandsFromMasks(device)
