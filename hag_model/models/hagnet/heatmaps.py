"""From an action's gradient to its heatmap (section III-D and Table IV)."""

from collections.abc import Callable

import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor

from hag_model.models.hagnet.network import HagNet
from hag_model.models.hagnet.settings import HeatmapSettings, Method

_SPACE = (-2, -1)


def eq19(maps: Tensor, gradient: Tensor) -> Tensor:
    """The paper's Grad-CAM, whose gradient is not averaged. X and dY/dX [..., C, h, w] -> [..., h, w]."""
    return (gradient * maps).relu().sum(-3)


def xgradcam(maps: Tensor, gradient: Tensor) -> Tensor:
    weights = (_ratio(maps, maps.sum(_SPACE, keepdim=True)) * gradient).sum(_SPACE, keepdim=True)  # eq. 24
    return (weights * maps).relu().sum(0)  # eq. 25


def gradcam_plus_plus(maps: Tensor, gradient: Tensor) -> Tensor:
    """Y is exp of a score taken as locally linear, so Y's derivatives are powers of the score's gradient."""
    alpha = _ratio(torch.ones_like(maps), 2 + maps.sum(_SPACE, keepdim=True) * gradient)  # eq. 26
    weights = (alpha * gradient.relu()).sum(_SPACE, keepdim=True)  # eq. 27
    return (weights * maps).relu().sum(0)  # eq. 28


METHODS: dict[Method, Callable[[Tensor, Tensor], Tensor]] = {
    "eq19": eq19,
    "gradcam++": gradcam_plus_plus,
    "xgradcam": xgradcam,
}


def heatmap(network: HagNet, maps: Tensor, action: int, settings: HeatmapSettings) -> Tensor:
    """X [C, h, w] -> [h, w] on the CPU, with a peak of 1 unless it is 0 throughout."""
    with torch.inference_mode(False), torch.enable_grad():
        leaf = maps.detach().clone().requires_grad_()
        score = network.score(leaf[None], torch.tensor([action], device=maps.device))
        (gradient,) = torch.autograd.grad(score[0], leaf)
    heat = METHODS[settings.method](maps, gradient).cpu().numpy()
    smooth = torch.from_numpy(gaussian_filter(heat, settings.blur))
    raised = _ratio(smooth, smooth.max()) ** settings.power
    if settings.half is None:
        return raised
    knee = settings.half**settings.power
    return raised * (1 + knee) / (raised + knee)


def _ratio(numerator: Tensor, denominator: Tensor) -> Tensor:
    return torch.where(denominator != 0, numerator / denominator, 0)
