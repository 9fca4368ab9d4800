"""Serves a HAG-Net. Its heatmap is a gradient, so it stays in torch."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from hag_model.media.image import resize
from hag_model.models.hagnet.backbone import load_backbone
from hag_model.models.hagnet.model import HagNetModel
from hag_model.models.hagnet.winograd import WinogradConv
from hag_model.models.live.architecture import channels_of
from hag_model.models.model_file import ModelFile
from hag_model.models.servable import example_image
from hag_model.runtime.live_engine import LiveEngine, Prediction
from hag_model.runtime.networks import first_that_agrees, mean_cosine
from hag_model.runtime.torch_network import PRECISION_NAMES, autocast, half_precision

_UNCHECKED = 0.3  # the confidence of an action that no clip showed a contact of: under the threshold
_PROBED_ACTIONS = 2
_MIN_CORRELATION = 0.995  # of half precision's heatmaps with fp32's


class HagNetEngine:
    def __init__(self, model: ModelFile, device: str) -> None:
        self._device, self._preprocessing = torch.device(device), model.spec.preprocessing
        self._half: torch.dtype | None = None
        self._backbone = load_backbone(model.spec.backbone, model.spec.preprocessing)
        self._backbone.to(device, memory_format=torch.channels_last)
        self._model = HagNetModel.from_file(model, self._backbone.channels).to(device)
        self._people = LiveEngine(None, device)
        exact = self._model.network.projection.layers

        def probe() -> np.ndarray:
            maps = self._features(example_image(640, 480)[0].numpy())
            heat = self._model.heatmaps(maps, range(len(model.spec.actions))[:_PROBED_ACTIONS]).flatten(1)
            return (heat - heat.mean(1, keepdim=True)).numpy()

        def agrees(half: torch.dtype | None) -> bool:
            self._use(half, exact)
            return half is None or mean_cosine([probe()], [reference]) >= _MIN_CORRELATION

        half = half_precision(device)
        reference = probe() if half else np.zeros(0)
        first_that_agrees([half, None], agrees)
        self.device = f"{device} (torch, {PRECISION_NAMES[self._half]})"

    def predict(
        self, rgb: np.ndarray, actions: Sequence[int], within: np.ndarray | None = None
    ) -> Prediction:
        """One pass of the backbone, then one of the object branch and its gradient for each action."""
        people = self._people.predict(rgb, [])
        if not actions:
            return people
        maps = self._features(rgb)
        return replace(people, heat=self._model.ground(maps, actions, _on_patches(within, maps)).numpy())

    @torch.no_grad()
    def _features(self, rgb: np.ndarray) -> Tensor:
        with autocast(self._device, self._half):
            pixels = torch.tensor(self._preprocessing.resize(rgb), device=self._device)
            return self._backbone(pixels[None])[0].float().contiguous()

    def _use(self, half: torch.dtype | None, projection: nn.Sequential) -> None:
        """cuDNN has fast convolutions of its own, so only a CPU's are replaced."""
        self._half = half
        if str(self._device) == "cpu":
            layers = [
                WinogradConv(layer, half or torch.float32)
                if isinstance(layer, nn.Conv2d) and layer.kernel_size == (3, 3)
                else layer
                for layer in projection
            ]
            self._model.network.projection.layers = nn.Sequential(*layers)


class LiveHagNetEngine:
    """A HAG-Net on a live encoder, one pass of which gives its features, the people and any probes."""

    def __init__(self, model: ModelFile, live: ModelFile, device: str) -> None:
        self._live, self._device = LiveEngine(live, device), device
        self._model = HagNetModel.from_file(model, channels_of(live.spec)).to(device)
        known = live.spec.action_names
        self._probes = [known.index(name) if name in known else None for name in model.spec.action_names]
        self.device = self._live.device

    @torch.no_grad()
    def predict(
        self, rgb: np.ndarray, actions: Sequence[int], within: np.ndarray | None = None
    ) -> Prediction:
        seen = self._live.predict(rgb, [probe for probe in self._probes if probe is not None])
        if not actions:
            return seen
        maps = torch.tensor(seen.features, device=self._device).permute(2, 0, 1)
        if embedding := self._model.embedding:
            heats = self._model.ground(embedding(maps[None])[0], actions, _on_patches(within, maps))
            return replace(seen, heat=heats.numpy())
        return replace(seen, heat=self._with_probes(seen, maps, actions))

    def _with_probes(self, seen: Prediction, maps: Tensor, actions: Sequence[int]) -> np.ndarray:
        """Eq. 19's map times the probe's, scaled to peak as high as the probe does."""
        heats = []
        for action, heat in zip(actions, self._model.heatmaps(maps, actions).numpy(), strict=True):
            probe = self._probes[action]
            confidence = np.float32(_UNCHECKED) if probe is None else seen.heat[probe]
            product = confidence * cv2.resize(heat, seen.bodies.shape[:0:-1])
            heats.append(product * (confidence.max() / max(product.max(), 1e-12)))
        return np.array(heats)


def _on_patches(within: np.ndarray | None, maps: Tensor) -> Tensor | None:
    if within is None:
        return None
    return torch.tensor(resize(within.astype(np.float32), maps.shape[2], maps.shape[1]), device=maps.device)
