"""The live model's two servable halves: the encoder, which models share, and a model's heads."""

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from hag_model.core.errors import HagError
from hag_model.models.live.architecture import architecture_of, weights_under
from hag_model.models.live.encoder import Encoder
from hag_model.models.live.gate import Gate
from hag_model.models.live.head import Head, Probe, cell_colours
from hag_model.models.model_file import ModelFile
from hag_model.models.preprocessing import Preprocessing
from hag_model.models.servable import FLOATS, Servable, example_image

_ANY_IMAGE = (1, -1, -1, 3)


class LiveEncoder(Servable):
    shapes = (_ANY_IMAGE,)

    def __init__(self, trunk: ModelFile) -> None:
        """`trunk` is a model without heads, whose taps are the ones to give."""
        super().__init__()
        architecture, backbone, gate = architecture_of(trunk.spec), trunk.spec.backbone, None
        width, patch = backbone.width_and_patch()
        if architecture.gate:
            gate = load_weights(Gate(width, architecture.gate), weights_under(trunk, "gate."))
        self.encoder = Encoder(backbone, architecture.taps, trunk.spec.preprocessing, gate)
        self._ranges, self._size = backbone.int8_ranges, Preprocessing(patch=patch).working_size(640, 480)

    def example(self) -> tuple[Tensor]:
        return (example_image(*self._size),)

    def int8_ranges(self) -> dict[str, Tensor] | None:
        if not self._ranges.exists():
            return None
        return {f"encoder.{name}": limits for name, limits in load_file(self._ranges).items()}

    def forward(self, rgb: Tensor) -> Tensor:
        """uint8 [1, H, W, 3] -> [1, h, w, C]."""
        return self.encoder(rgb).permute(0, 2, 3, 1)


class LiveHeads(Servable):
    """Every head of each of `models`, on the features of an encoder that has all of their taps."""

    precisions = FLOATS
    min_cosine = -1.0  # a dark map has no direction

    def __init__(self, models: tuple[ModelFile, ...], taps: tuple[int, ...]) -> None:
        super().__init__()
        self._width, self._patch = models[0].spec.backbone.width_and_patch()
        self._taps, self._architectures = taps, [architecture_of(model.spec) for model in models]
        self.models = nn.ModuleList(load_heads(model) for model in models)
        self.shapes = ((1, -1, -1, self._width * len(taps)), _ANY_IMAGE)
        names = models[0].spec.action_names
        self._avoids = [
            (index, names.index(action.avoids))
            for index, action in enumerate(models[0].spec.actions)
            if action.avoids in names
        ]

    def example(self) -> tuple[Tensor, Tensor]:
        assert self.shapes
        return torch.ones(1, 3, 5, self.shapes[0][3]), example_image(5 * self._patch, 3 * self._patch)

    def forward(self, features: Tensor, rgb: Tensor) -> Tensor:
        """Features [1, h, w, C] of uint8 `rgb` [1, H, W, 3] -> probabilities [all the actions, 4h, 4w]."""
        features = features.permute(0, 3, 1, 2)
        colours, logits = cell_colours(rgb, features.shape[2:]), []
        for heads, architecture in zip(self.models, self._architectures, strict=True):
            embedded = {}
            for index, (head, shape) in enumerate(zip(heads.children(), architecture.heads, strict=True)):
                read = self._tapped(features, architecture.taps_of(shape))
                if isinstance(head, Head):
                    embedding = head.embed(read)
                    embedded[index] = (embedding, head.detail(embedding, colours))
                    logits += [head.logits(*embedded[index])] if shape.actions else []
                else:
                    embedding, detail = embedded[shape.probes or 0]
                    logits.append(head(torch.cat([embedding, read], 1), detail))
        maps = torch.cat(logits, 1)[0].sigmoid()
        for action, avoided in self._avoids:
            kept = maps[action : action + 1] * (
                1 - F.max_pool2d(maps[None, avoided : avoided + 1], 5, 1, 2)[0]
            )
            maps = torch.cat([maps[:action], kept, maps[action + 1 :]])
        return maps

    def _tapped(self, features: Tensor, taps: tuple[int, ...]) -> Tensor:
        blocks = dict(zip(self._taps, features.split(self._width, 1), strict=True))
        return features if taps == self._taps else torch.cat([blocks[tap] for tap in taps], 1)


def load_heads(model: ModelFile) -> nn.ModuleList:
    architecture, width = architecture_of(model.spec), model.spec.backbone.width_and_patch()[0]
    heads = nn.ModuleList()
    for shape in architecture.heads:
        channels = width * len(architecture.taps_of(shape))
        probed = None if shape.probes is None else architecture.heads[shape.probes]
        heads.append(Probe(probed.width + channels, shape) if probed else Head(channels, shape))
    return load_weights(heads, weights_under(model, "heads."))


def load_weights[Module: nn.Module](module: Module, weights: dict[str, np.ndarray]) -> Module:
    try:
        module.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    except RuntimeError:
        raise HagError("The model's weights do not fit its network. Copy or train it again.") from None
    return module
