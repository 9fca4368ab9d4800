"""An image and actions in, heatmaps out, whichever model the file holds."""

import itertools
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from hag_model.core.actions import action_index
from hag_model.media.heatmap import Heatmap, KeepOut
from hag_model.media.image import Roi, check_rgb, roi_window
from hag_model.models.hagnet.settings import live_part
from hag_model.models.model_file import Action, ModelFile, ModelSpec, read_model
from hag_model.runtime.devices import pick_device
from hag_model.runtime.live_engine import LiveEngine, Prediction

PERSON_THRESHOLD, ROBOT_THRESHOLD = 0.25, 0.25  # a miss costs more than a lost grasp
_SERIALS = itertools.count()


class Engine(Protocol):
    device: str  # for people: "cpu (OpenVINO, int8)"

    def predict(
        self, rgb: np.ndarray, actions: Sequence[int], within: np.ndarray | None = None
    ) -> Prediction: ...


class Grounder:
    """A model ready to serve. It may be called from several threads, which take turns."""

    def __init__(self, spec: ModelSpec, engine: Engine) -> None:
        self.spec = spec
        self.serial = next(_SERIALS)  # tells its results from those of a model that it replaces
        self._engine = engine
        self._lock = threading.Lock()

    @classmethod
    def load(cls, model: str | Path | ModelFile | None = None, device: str = "auto") -> "Grounder":
        """Load a model file, or the starter, on `auto`, `cpu`, `cuda` or `cuda:N`."""
        device = pick_device(device)
        file = model if isinstance(model, ModelFile) else read_model(model)
        if file.spec.kind == "live":
            return cls(file.spec, LiveEngine(file, device))
        from hag_model.runtime.hagnet_engine import HagNetEngine, LiveHagNetEngine

        live = live_part(file)
        return cls(file.spec, LiveHagNetEngine(file, live, device) if live else HagNetEngine(file, device))

    @property
    def actions(self) -> tuple[str, ...]:
        return self.spec.action_names

    @property
    def device(self) -> str:
        """Where and how it runs, such as `cpu (OpenVINO, int8)`."""
        return self._engine.device

    @property
    def device_name(self) -> str:
        """As `load` takes it."""
        return self.device.partition(" ")[0]

    @property
    def judges_objects(self) -> bool:
        """Whether it says where on one object an action happens, as HAG-Net does, and not where in a scene."""
        return self.spec.kind == "hagnet"

    def action(self, name: str) -> Action:
        return self.spec.actions[action_index(name, self.actions)]

    def is_graspable(self, action: str) -> bool:
        return self.action(action).graspable

    def heatmaps(
        self, rgb: np.ndarray, actions: Sequence[str] | None = None, roi: Roi | None = None
    ) -> dict[str, Heatmap]:
        """For uint8 RGB [H, W, 3], a float32 [H, W] map in 0..1 under each of `actions` (default: all).

        The maps are zero on people and robots. With `roi`, the model sees that region alone, and they are
        zero outside it; people are still sought in the whole image.
        """
        maps, bodies = self._predict(rgb, actions, roi)
        window = roi_window(roi, rgb.shape[1], rgb.shape[0])
        if rgb[window].shape != rgb.shape:
            bodies = _pasted(bodies, self._predict(rgb, [], None)[1], window, rgb.shape)
        keep_out = keep_out_of(bodies)
        return {name: Heatmap.of(heat, keep_out) for name, heat in maps.items()}

    def raw_heatmaps(
        self, rgb: np.ndarray, actions: Sequence[str] | None = None, roi: Roi | None = None
    ) -> dict[str, np.ndarray]:
        """The model's own maps, which may be hot on people. They are for scoring it, never for a robot."""
        return self._predict(rgb, actions, roi)[0]

    def predict(
        self, rgb: np.ndarray, actions: Sequence[str], within: np.ndarray | None = None
    ) -> Prediction:
        """One pass, with every map at the network's own size. HAG-Net judges only what is `within` a bool mask."""
        indices = [action_index(name, self.actions) for name in actions]
        with self._lock:
            prediction = self._engine.predict(rgb, indices, within)
            return replace(prediction, shared_features=prediction.shared_features.copy())

    def _predict(
        self, rgb: np.ndarray, actions: Sequence[str] | None, roi: Roi | None
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The maps at the image's size, and `Prediction.bodies` of the region."""
        names = self.actions if actions is None else [actions] if isinstance(actions, str) else actions
        indices = [action_index(name, self.actions) for name in names]
        check_rgb(rgb)
        height, width = rgb.shape[:2]
        window = roi_window(roi, width, height)
        region = rgb[window]
        with self._lock:
            prediction = self._engine.predict(region, indices)
        maps = {name: np.zeros((height, width), np.float32) for name in names}
        for name, small in zip(names, prediction.heat, strict=False):
            cv2.resize(small, region.shape[1::-1], dst=maps[name][window], interpolation=cv2.INTER_LINEAR)
        return maps, prediction.bodies


def keep_out_of(bodies: np.ndarray) -> KeepOut:
    hands, people, robots = bodies
    return KeepOut(np.maximum(hands, people) > PERSON_THRESHOLD, robots > ROBOT_THRESHOLD)


def _pasted(
    close: np.ndarray, whole: np.ndarray, window: tuple[slice, slice], shape: tuple[int, ...]
) -> np.ndarray:
    """The greater of two views' maps [n, h, w], at twice the whole view's size. `close` spans `window`."""
    size = 2 * np.array(whole.shape[:0:-1])
    scale, corner = size / shape[1::-1], np.array([window[1].start, window[0].start])
    cell = (np.array([window[1].stop, window[0].stop]) - corner) * scale / close.shape[:0:-1]
    affine = np.column_stack([np.diag(cell), corner * scale + (cell - 1) / 2])
    return np.array(
        [
            np.maximum(cv2.resize(far, size.tolist()), cv2.warpAffine(near, affine, size.tolist()))
            for near, far in zip(close, whole, strict=True)
        ]
    )
