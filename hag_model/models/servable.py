"""What the runtime needs to know of a network to compile it, and to choose its precision."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from hag_model.core.storage import ASSETS
from hag_model.media.image import read_image, resize

FLOATS = ("bf16", "fp16", "fp32")


class Servable(nn.Module):
    """A frozen network from tensors to a tensor or a tuple of them."""

    precisions: tuple[str, ...] = ("int8", *FLOATS)  # those worth trying
    min_cosine = 0.97  # with fp32's outputs, along their last axis, for a lower precision to be used
    shapes: tuple[tuple[int, ...], ...] | None = None  # of the inputs, with -1 where a size varies

    def example(self) -> tuple[Tensor, ...]:
        """Realistic inputs, on which the network is traced and its precision is checked."""
        raise NotImplementedError

    def calibration(self) -> Iterable[tuple[Tensor, ...]]:
        """Inputs on which int8's ranges are measured, unless `int8_ranges` gives them."""
        return [self.example()]

    def int8_ranges(self) -> dict[str, Tensor] | None:
        return None


def example_image(width: int, height: int, seed: int | None = None) -> Tensor:
    """uint8 [1, height, width, 3]: the bundled table, or with a seed a random crop of it in other colours."""
    rgb = read_image(ASSETS / "scene" / "color.png")
    if seed is not None:
        rng = np.random.default_rng(seed)
        top, left = rng.integers(0, 240, 2)
        rgb = rgb[
            top : top + rng.integers(120, 400), left : left + rng.integers(160, 500), rng.permutation(3)
        ]
    return torch.tensor(resize(np.ascontiguousarray(rgb), width, height))[None]


def normalize_pixels(rgb: Tensor, mean: tuple[float, ...], std: tuple[float, ...]) -> Tensor:
    """uint8 [B, H, W, 3] -> float32 [B, 3, H, W]."""
    shift, scale = (255 * torch.tensor(values, device=rgb.device).view(3, 1, 1) for values in (mean, std))
    return (rgb.permute(0, 3, 1, 2).float() - shift) / scale
