"""The part embedding that taught actions start from: the starter's own head, and everyday things as it sees them."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from hag_model.core.errors import HagError
from hag_model.core.storage import ASSETS
from hag_model.models.live.architecture import (
    architecture_of,
    head_rows,
    weights_under,
    with_actions,
    with_head,
)
from hag_model.models.live.head import Head
from hag_model.models.live.network import load_heads
from hag_model.models.model_file import ModelFile, read_model
from hag_model.training.loop import Batch

EVERYDAY = ASSETS / "everyday.safetensors"
EVERYDAY_STEP = 1 / 256  # of each stored int8
SET_ASIDE = 4  # one in this many everyday pictures is never trained on


@dataclass(frozen=True)
class PartEmbedding:
    head: Head
    centre: Tensor  # [channels]: of the head's embedding, and then of the backbone's features
    projection: Tensor  # [channels, D]: onto the leading principal components of each
    everyday: Tensor  # [N, D]: patches of many pictures
    pictures: Tensor  # [N]: the number of each one's picture
    known: Tensor  # [N, actions]: the starter's logits on each

    @torch.no_grad()
    def of(self, view: Batch) -> Batch:
        """An encoded view as `patches` [h, w, D], `detail` [4h, 4w, 16] and the starter's logits, `known`."""
        features, colours = (view[name].permute(2, 0, 1)[None] for name in ("features", "colours"))
        embedding = self.head.embed(features)
        patches = (torch.cat([embedding, features], 1)[0].permute(1, 2, 0) - self.centre) @ self.projection
        detail = self.head.detail(embedding, colours)
        maps = {"detail": detail, "known": self.head.logits(embedding, detail)}
        kept = {"patches": patches, "targets": view["targets"], "weights": view["weights"]}
        return kept | {name: values[0].permute(1, 2, 0) for name, values in maps.items()}


@cache
def part_embedding() -> PartEmbedding:
    head, stored = load_heads(read_model())[0], load_file(EVERYDAY)
    assert isinstance(head, Head)
    return PartEmbedding(
        head,
        stored["centre"],
        stored["projection"].float(),
        stored["patches"] * EVERYDAY_STEP,
        stored["pictures"],
        stored["known"].float(),
    )


def with_embedding(base: ModelFile | None) -> tuple[ModelFile, int]:
    """`base`, or an empty model, with a copy of the starter's head unless it has one; and that head's index."""
    starter = read_model()
    base, own = base or with_actions(starter, ()), architecture_of(starter.spec)
    heads, shared = architecture_of(base.spec).heads, head_rows(weights_under(starter, "heads.0."), [])
    if base.spec.backbone != starter.spec.backbone:
        raise HagError(f"Teaching needs a model on {starter.spec.backbone.name}. Teach without --base.")
    for index in range(len(heads)):
        theirs = weights_under(base, f"heads.{index}.")
        if all(np.array_equal(theirs.get(name, ()), value) for name, value in shared.items()):
            return base, index
    return with_head(base, (), own.heads[0].model_copy(update={"actions": 0, "taps": own.taps}), shared), len(
        heads
    )
