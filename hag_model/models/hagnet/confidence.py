"""Whether a heatmap points at anything.

Eq. 19 always has a peak, and a score that was trained without negatives cannot tell: it must name some action, and
the SEM is told the answer. So the backbone's own features under the peak are compared with examples.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

PART_EXAMPLES = 64  # for each action
EMPTY_EXAMPLES = 256
_TEMPERATURE = 0.04


class Confidence(nn.Module):
    """A nearest-neighbour vote between where an action was shown and where nothing happens."""

    centre: Tensor
    parts: Tensor
    empty: Tensor
    margin: Tensor

    def __init__(self, channels: int, actions: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(channels))
        self.register_buffer("parts", torch.zeros(actions, PART_EXAMPLES, channels))
        self.register_buffer("empty", torch.zeros(EMPTY_EXAMPLES, channels))
        self.register_buffer("margin", torch.tensor(0.1))  # similarity lead at which the confidence is 0.5

    def describe(self, backbone_maps: Tensor, heat: Tensor) -> Tensor:
        """The unit vector [C] of what lies under the peak: maps [C, h, w], heat [h, w] in 0..1."""
        return F.normalize(((backbone_maps - self.centre[:, None, None]) * heat**4).sum((1, 2)), dim=0)

    def forward(self, backbone_maps: Tensor, heat: Tensor, action: int) -> Tensor:
        """A scalar in 0..1."""
        seen = self.describe(backbone_maps, heat)
        lead = (self.parts[action] @ seen).max() - (self.empty @ seen).max()
        return ((lead - self.margin) / _TEMPERATURE).sigmoid()
