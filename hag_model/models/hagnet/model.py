"""A whole HAG-Net but for its backbone, to and from a model file."""

from collections.abc import Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hag_model.core.errors import HagError
from hag_model.models.backbones import Backbone
from hag_model.models.hagnet.backbone import PREPROCESSING
from hag_model.models.hagnet.confidence import Confidence
from hag_model.models.hagnet.embedding import PatchEmbedding
from hag_model.models.hagnet.heatmaps import heatmap
from hag_model.models.hagnet.network import HagNet
from hag_model.models.hagnet.settings import ModelSettings, stored_network
from hag_model.models.model_file import Action, ModelFile, ModelSpec

_CLOSE_UP = 20  # patches across the largest picture of one object
_OBJECT = 12  # and across one in a wider view


class HagNetModel(nn.Module):
    """Its confidence is its own score if it has an `embedding`; else a vote; or without `votes`, a live model's."""

    calibration: Tensor  # [actions, 2]: the gain and the offset that turn each score into log-odds

    def __init__(
        self,
        channels: int,
        actions: int,
        settings: ModelSettings,
        votes: bool = True,
        embedding: PatchEmbedding | None = None,
    ) -> None:
        super().__init__()
        self.settings, self.embedding = settings, embedding
        self.network = HagNet(
            embedding.shape.components if embedding else channels, actions, settings.network
        )
        if embedding:
            self.register_buffer("calibration", torch.tensor([[1.0, 0.0]]).repeat(actions, 1))
        elif votes:
            self.confidence = Confidence(channels, actions)

    @torch.no_grad()
    def heatmaps(self, features: Tensor, actions: Sequence[int], within: Tensor | None = None) -> Tensor:
        """One image's [C, h, w], already embedded, -> a map on the CPU for each action, with a peak of 1.

        `within` [h, w] weighs each patch, in 0..1.
        """
        maps = self._words(features, within, self.settings.heatmap.upsample)[0]
        return torch.stack([heatmap(self.network, maps, action, self.settings.heatmap) for action in actions])

    @torch.no_grad()
    def ground(self, features: Tensor, actions: Sequence[int], within: Tensor | None = None) -> Tensor:
        """As `heatmaps`, but each peak is the confidence that the action's part is in view."""
        heats, asked = self.heatmaps(features, actions, within), torch.tensor(actions, device=features.device)
        if self.embedding:
            words = self._words(features, within, 1)[0]
            maps = torch.stack([_around_peak(words, heat) for heat in heats])
            gain, offset = self.calibration[asked].T
            confidences = (gain * self.network.score(maps, asked) + offset).sigmoid()
        else:
            coarse = F.adaptive_avg_pool2d(heats, (features.shape[1], features.shape[2])).to(features.device)
            confidences = torch.stack(
                [self.confidence(features, *pair) for pair in zip(coarse, asked, strict=True)]
            )
        return heats * confidences.cpu()[:, None, None]

    def _words(self, features: Tensor, within: Tensor | None, upsample: int) -> Tensor:
        """X [1, C, h, w] times `upsample`, whose L2 pool does not grow with that."""
        finer = partial(F.interpolate, scale_factor=upsample, mode="bilinear")
        maps = self.network.vocabulary(finer(features[None])) / upsample
        return maps if within is None else maps * finer(within[None, None])

    def to_file(
        self, actions: Sequence[Action], backbone: Backbone, live: ModelFile | None = None, **findings: object
    ) -> ModelFile:
        """`findings` are fields of `StoredNetwork`."""
        network = self.settings.model_dump() | findings | ({"live": live.spec.model_dump()} if live else {})
        network |= {"embedding": self.embedding.shape.model_dump()} if self.embedding else {}
        preprocessing = live.spec.preprocessing if live else PREPROCESSING
        spec = ModelSpec(
            kind="hagnet",
            actions=tuple(actions),
            backbone=backbone,
            preprocessing=preprocessing,
            network=network,
        )
        weights = {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}
        return ModelFile(
            spec, weights | {f"live.{name}": value for name, value in (live.weights if live else {}).items()}
        )

    @classmethod
    def from_file(cls, file: ModelFile, channels: int) -> "HagNetModel":
        """Frozen and in eval mode. `channels` is that of the file's backbone."""
        settings = stored_network(file.spec)
        with torch.device("meta"):
            embedding = PatchEmbedding(channels, settings.embedding) if settings.embedding else None
            model = cls(channels, len(file.spec.actions), settings, settings.live is None, embedding)
        own = {
            name: torch.tensor(array) for name, array in file.weights.items() if not name.startswith("live.")
        }
        try:
            model.load_state_dict(own, assign=True)
        except RuntimeError:
            raise HagError(
                "The model's weights do not fit its description. Copy or train it again."
            ) from None
        return model.requires_grad_(False).eval()


def _around_peak(maps: Tensor, heat: Tensor) -> Tensor:
    """The score judges one object, so of X [C, h, w] of a wider view it is given the square around the peak."""
    if max(maps.shape[1:]) <= _CLOSE_UP:
        return maps
    for axis, peak in enumerate(torch.unravel_index(heat.argmax(), heat.shape), start=1):
        side, middle = min(_OBJECT, maps.shape[axis]), int(peak) * maps.shape[axis] // heat.shape[axis - 1]
        maps = maps.narrow(axis, min(max(middle - side // 2, 0), maps.shape[axis] - side), side)
    return maps
