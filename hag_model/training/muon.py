"""Muon (Jordan et al., 2024): momentum that is orthogonalised for each weight matrix, and AdamW for the rest."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _SQUARES = 0.93, 0.99
_QUINTIC = (3.4445, -4.775, 2.0315)  # Newton-Schulz coefficients, which take each singular value to about 1
_MIN_SIDE = 16


class Muon(torch.optim.Optimizer):
    """Steps are scaled to the size of AdamW's (Liu et al., 2025), so one learning rate serves both."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in (one for one in group["params"] if one.grad is not None):
            state = self.state[weight]
            if not state:
                state.update(
                    step=torch.zeros(()), mean=torch.zeros_like(weight), square=torch.zeros_like(weight)
                )
            state["step"] += 1
            mean = state["mean"].lerp_(weight.grad, 1 - _MOMENTUM)
            if weight.ndim > 1 and min(len(weight), weight[0].numel()) >= _MIN_SIDE:
                matrix = weight.grad.lerp(mean, _MOMENTUM).flatten(1)
                update = 0.2 * max(matrix.shape) ** 0.5 * _orthogonalised(matrix).view(weight.shape)
                weight.mul_(1 - group["lr"] * group["weight_decay"])
            else:
                square = state["square"].lerp_(weight.grad.square(), 1 - _SQUARES)
                update = mean / ((square / (1 - _SQUARES ** state["step"].item())).sqrt() + 1e-8)
            weight.sub_(update, alpha=group["lr"])


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T.contiguous()
    (a, b, c), x = _QUINTIC, matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = a * x + (b * gram + c * gram @ gram) @ x
    return x
