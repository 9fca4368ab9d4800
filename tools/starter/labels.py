"""A picture with a target for every channel that the starter and the people model have."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from hag_model.core.storage import atomic_write
from hag_model.datasets import umd
from hag_model.media.image import read_image, write_image
from hag_model.training.synthesis.views import TrainingView

ACTIONS = (*umd.ACTIONS, "open", "pick_up")
BODIES = ("hand", "person", "robot")
CHANNELS = (*ACTIONS, *BODIES)

# `pick_up` is hottest on a handle, so that the rest of an object is held only when its handle cannot be.
ON_HANDLE, ON_PLAIN_OBJECT, BESIDE_HANDLE = 1.0, 0.85, 0.55
_NOT_TO_HOLD = ("cut", "scoop", "pound", "support")


@dataclass
class Labelled:
    rgb: np.ndarray  # uint8 [H, W, 3]
    targets: np.ndarray  # float32 [CHANNELS, H, W] in 0..1
    known: np.ndarray  # bool [CHANNELS, H, W]
    cut_outs: np.ndarray  # uint8 [H, W]: a number on each thing that is whole, and may be pasted elsewhere

    @classmethod
    def blank(cls, rgb: np.ndarray, known: bool) -> "Labelled":
        shape = (len(CHANNELS), *rgb.shape[:2])
        return cls(rgb, np.zeros(shape, np.float32), np.full(shape, known), np.zeros(shape[1:], np.uint8))

    @classmethod
    def read(cls, path: Path, window: tuple[slice, slice] = np.s_[:, :]) -> "Labelled":
        with np.load(path) as stored:
            rgb, targets = read_image(path.with_suffix(".jpg"))[window], stored["targets"][(..., *window)]
            known = targets != 255
            return cls(rgb, targets * known * np.float32(1 / 200), known, stored["cut_outs"][window])

    def write(self, path: Path) -> None:
        write_image(path.with_suffix(".jpg"), self.rgb)
        targets = np.where(self.known, np.rint(200 * self.targets), 255).astype(np.uint8)
        with atomic_write(path) as partial:
            np.savez_compressed(partial, targets=targets, cut_outs=self.cut_outs)

    @property
    def view(self) -> TrainingView:
        return TrainingView(self.rgb, self.targets, self.known.astype(np.float32))

    def __getitem__(self, channel: str) -> np.ndarray:
        return self.targets[CHANNELS.index(channel)]

    def mark(self, where: np.ndarray, *channels: str) -> None:
        """These pixels are each of `channels`, and nothing else."""
        self.targets[:, where], self.known[:, where] = 0, True
        for channel in channels:
            self[channel][where] = 1

    def is_known(self, channel: str) -> np.ndarray:
        return self.known[CHANNELS.index(channel)]

    def set_known(self, where: np.ndarray | slice, known: bool, *channels: str) -> None:
        for channel in channels:
            self.known[CHANNELS.index(channel)][where] = known

    def mark_object(self, outline: np.ndarray, whole: bool = True) -> None:
        """Derive `pick_up` on an object whose parts are marked. Its edge is cold, to part it from neighbours."""
        handle = self["grasp"] * outline > 0.5
        heat = np.where(handle, ON_HANDLE, BESIDE_HANDLE if handle.any() else ON_PLAIN_OBJECT)
        for part in _NOT_TO_HOLD:
            heat[self[part] > 0.5] = 0
        self["pick_up"][cv2.dilate(outline.view(np.uint8), np.ones((5, 5), np.uint8)) > 0] = 0
        self["pick_up"][outline] = heat[outline]
        self.set_known(outline, True, "pick_up")
        if whole:
            self.cut_outs[outline] = self.cut_outs.max() + 1
