"""SmoothQuant (Xiao et al., 2023) on linear layers. The layers are marked, and OpenVINO makes the kernels."""

from collections.abc import Iterable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# Without VNNI, x86 adds pairs of products in 16 bits; 7-bit weights cannot overflow them.
_WEIGHT_LEVELS = 63
_HEADROOM = 1.15  # clipping costs more than a coarser step
_SMOOTHING = 0.4  # SmoothQuant's alpha: how much of the activations' range moves into the weights
_MIN_WEIGHTS = 100_000  # a smaller layer is not worth its error
_FAKE_QUANTIZE = (
    torch.ops.aten.fake_quantize_per_tensor_affine_cachemask.default
)  # the form that OpenVINO reads


@torch.library.register_fake("aten::fake_quantize_per_tensor_affine_cachemask", allow_override=True)
def _shapes_of_fake_quantize(x: Tensor, *_: float) -> tuple[Tensor, Tensor]:
    """torch.export needs this, and has none."""
    return torch.empty_like(x), torch.empty_like(x, dtype=torch.bool)


def measure_ranges(network: nn.Module, inputs: Iterable[tuple[Tensor, ...]]) -> dict[str, Tensor]:
    """For each linear layer, [2, inputs]: the mean over the calls of each input's lowest and highest value."""
    seen: dict[str, list[Tensor]] = {}

    def record(name: str, _: nn.Module, values: tuple[Tensor]) -> None:
        seen.setdefault(name, []).append(torch.stack(values[0].flatten(0, -2).aminmax(dim=0)))

    hooks = [
        layer.register_forward_pre_hook(partial(record, name))
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear) and layer.weight.numel() >= _MIN_WEIGHTS and "head" not in name
    ]
    for arguments in inputs:
        network(*arguments)
    for hook in hooks:
        hook.remove()
    return {name: torch.stack(ranges).mean(0) for name, ranges in seen.items()}


def quantize(network: nn.Module, ranges: dict[str, Tensor], as_convolutions: bool = False) -> None:
    """Replace the linear layers that have a range, in place.

    With AVX2 alone, OpenVINO has a fast int8 kernel for convolutions, and none for products.
    """
    for name, layer in list(network.named_modules()):
        if name in ranges and isinstance(layer, nn.Linear):
            parent, _, child = name.rpartition(".")
            setattr(network.get_submodule(parent), child, _Int8Linear(layer, ranges[name], as_convolutions))


class _Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear, input_range: Tensor, as_convolution: bool) -> None:
        super().__init__()
        reach = input_range.abs().amax(0).clamp(min=1e-3)
        smoothing = reach**_SMOOTHING / linear.weight.abs().amax(0).clamp(min=1e-5) ** (1 - _SMOOTHING)
        low, high = (_HEADROOM * input_range / smoothing).aminmax()
        self.input_step = float(high - low) / 255
        self.input_zero = round(-float(low) / self.input_step)
        self.gain = 1 / smoothing
        weight = linear.weight * smoothing
        if as_convolution:
            weight = weight[..., None, None]
        self.weight_step = weight.abs().amax(1, keepdim=True).clamp(min=1e-8) / _WEIGHT_LEVELS
        self.weight = (weight / self.weight_step).round().to(torch.int8)
        self.bias = linear.bias

    def forward(self, x: Tensor) -> Tensor:
        x, _ = _FAKE_QUANTIZE(x * self.gain, self.input_step, self.input_zero, 0, 255)
        weight = self.weight.float() * self.weight_step
        if weight.ndim == 2:
            return F.linear(x, weight, self.bias)
        pixels = x.reshape(-1, weight.shape[1], 1, 1)  # an image for each token, which needs no transposing
        return F.conv2d(pixels, weight, self.bias).reshape(*x.shape[:-1], len(weight))
