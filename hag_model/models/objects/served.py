"""The objects model as it is served: it picks its own seeds."""

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

from hag_model.models.objects.network import ObjectsNetwork
from hag_model.models.objects.shapes import FEATURES, MAPS, OBJECTS, PIXELS_PER_PATCH, SEEDS
from hag_model.models.servable import Servable


class ServedObjects(Servable):
    precisions = ("fp32",)  # a mask's Gaussian is multiplied out, which 16 bits cannot hold
    min_cosine = -1.0  # seeds that nearly tie come in another order
    shapes = ((1, -1, -1, FEATURES), (1, -1, -1, MAPS))

    def __init__(self, weights_digest: str) -> None:
        """The digest only names the compiled file."""
        super().__init__()
        self.network = ObjectsNetwork()
        self.network.load_state_dict(
            load_file(OBJECTS), strict=False
        )  # it lacks the norms' counts of batches

    def example(self) -> tuple[Tensor, Tensor]:
        side = 12 * PIXELS_PER_PATCH
        return torch.ones(1, 12, 12, FEATURES), torch.linspace(-1, 1, side * side * MAPS).view(
            1, side, side, MAPS
        )

    def forward(self, features: Tensor, maps: Tensor) -> tuple[Tensor, ...]:
        """For h by w patches: logits [SEEDS, 4h, 4w] and each mask's estimated IoU; its seed's strength and flat
        place on a grid of 2h by 2w; and logits [4h, 4w] of being on any object.
        """
        dense = self.network(features.permute(0, 3, 1, 2), maps.permute(0, 3, 1, 2))
        strength = dense.seedness.sigmoid()
        peaks = strength * (strength >= F.max_pool2d(strength, 3, 1, 1))
        best = peaks.flatten(1).topk(SEEDS)
        masks = self.network.masks(dense, best.indices)
        return (
            masks.final[0],
            masks.quality[0].sigmoid(),
            best.values[0],
            best.indices[0].float(),
            dense.objectness[0, 0],
        )
