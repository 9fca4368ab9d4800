"""A frozen layer that puts a live encoder's features where the bundled everyday patches lie."""

import torch
from torch import Tensor, nn

from hag_model.models.hagnet.settings import EmbeddingShape
from hag_model.models.live.head import Trunk


class PatchEmbedding(nn.Module):
    """The leading principal components of the starter's part embedding, if it has a width, and of the features."""

    centre: Tensor
    projection: Tensor

    def __init__(self, channels: int, shape: EmbeddingShape) -> None:
        super().__init__()
        self.shape, self.trunk = shape, Trunk(channels, shape.width, shape.blocks) if shape.width else None
        self.register_buffer("centre", torch.zeros(shape.width + channels))
        self.register_buffer("projection", torch.zeros(shape.width + channels, shape.components))
        self.requires_grad_(False)

    def forward(self, features: Tensor) -> Tensor:
        """[B, channels, h, w] -> [B, components, h, w]."""
        stacked = torch.cat([self.trunk.embed(features), features], 1) if self.trunk else features
        return ((stacked.movedim(1, -1) - self.centre) @ self.projection).movedim(-1, 1)
