"""The frozen VGG-16 that both supervised baselines start from, and how large they are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import timm
import torch
from safetensors.torch import load_file
from torch import Tensor

from hag_model.core.cache import content_digest
from hag_model.media.image import resize
from hag_model.models.backbones import Backbone
from hag_model.models.preprocessing import Preprocessing
from hag_model.models.servable import normalize_pixels
from hag_model.training.hagnet.clips import entry, save_array
from hag_model.training.loop import LoopSettings
from hag_model.training.processes import processes

VGG16 = Backbone(name="vgg16.tv_in1k", revision="b8d8aa2dd860af9233c8c67385a8097fd6c35d3f")
CHANNELS = 512


@dataclass(frozen=True)
class Budget:
    side: int  # pixels
    width: int  # channels of the widest trained layer
    frames: int  # of a demonstration
    loop: LoopSettings


FULL = Budget(224, CHANNELS, 8, LoopSettings(steps=10_000, batch_size=16, learning_rate=1e-4))
QUICK = Budget(128, 64, 3, LoopSettings(steps=300, batch_size=8, learning_rate=2e-3))


class Vgg:
    def __init__(self, side: int) -> None:
        self.side = side

    @torch.no_grad()
    def __call__(self, rgb: np.ndarray) -> Tensor:
        """uint8 [H, W, 3] -> the last convolution's [512, side / 16, side / 16], kept in the cache."""
        pixels = resize(rgb, self.side, self.side)
        path = entry("vgg", VGG16, content_digest(pixels.tobytes())).with_suffix(".npy")
        if not path.is_file():
            scaling = Preprocessing()
            batch = normalize_pixels(
                torch.tensor(pixels, device=processes().device)[None], scaling.mean, scaling.std
            )
            save_array(path, self._layers(batch)[0].half().contiguous().cpu().numpy())
        return torch.from_numpy(np.load(path)).float()

    @cached_property
    def _layers(self) -> Any:
        network: Any = timm.create_model(VGG16.name)
        network.load_state_dict(load_file(VGG16.weights()))
        return network.features[:-1].eval().to(processes().device)
