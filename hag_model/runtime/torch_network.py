"""A network in torch: half precision on CUDA where that agrees with fp32, and the fp32 reference on a CPU."""

import numpy as np
import torch

from hag_model.models.servable import Servable
from hag_model.runtime.compiled import cpu_precisions
from hag_model.runtime.devices import REHEARSAL
from hag_model.runtime.networks import first_that_agrees, mean_cosine

PRECISION_NAMES = {None: "fp32", torch.bfloat16: "bf16", torch.float16: "fp16"}


class TorchNetwork:
    def __init__(self, network: Servable, device: str) -> None:
        self._device, self._network = torch.device(device), network.to(device)
        self._half: torch.dtype | None = None
        if device != "cpu" and "fp16" in network.precisions:
            inputs = [tensor.numpy() for tensor in network.example()]
            reference = self(*inputs)

            def agrees(half: torch.dtype | None) -> bool:
                self._half = half
                return mean_cosine(self(*inputs), reference) >= network.min_cosine

            first_that_agrees([torch.float16, None], agrees)
        self.device = f"{device} (torch, {PRECISION_NAMES[self._half]})"

    @torch.inference_mode()
    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        with autocast(self._device, self._half):
            outputs = self._network(*(torch.tensor(array, device=self._device) for array in inputs))
        return [
            output.float().cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])
        ]


def half_precision(device: str) -> torch.dtype | None:
    """The 16-bit type with the widest range that the device has instructions for, if any."""
    if device.startswith("cuda"):
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if device == REHEARSAL or "bf16" in cpu_precisions() else None


def autocast(device: torch.device, dtype: torch.dtype | None) -> torch.autocast:
    """With None, it changes nothing."""
    return torch.autocast(device.type, dtype, enabled=dtype is not None)
