"""The frozen backbone's view of prepared pictures. What it has seen once is read back from disk."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hag_model.core.cache import content_digest, digest, file_identity
from hag_model.datasets.records import Picture
from hag_model.models.backbones import Backbone
from hag_model.models.hagnet.attention import attend
from hag_model.models.hagnet.backbone import PREPROCESSING, load_backbone
from hag_model.models.hagnet.embedding import PatchEmbedding
from hag_model.models.hagnet.settings import AttentionSettings
from hag_model.models.live.architecture import channels_of, with_actions
from hag_model.models.live.head import CELLS_PER_PATCH
from hag_model.models.model_file import ModelFile
from hag_model.runtime.live_engine import load_encoder
from hag_model.training.hagnet.clips import PreparedClip, entry, read_picture, save_array
from hag_model.training.live.feature_store import FeatureStore
from hag_model.training.processes import training_device

_BATCH = 16


class Features:
    """With `keep`, maps are cached: 0.2 MB a picture for DINOv2, and 3.2 MB for ResNet-50."""

    def __init__(
        self,
        source: Backbone | ModelFile,
        device: torch.device,
        keep: bool,
        embedding: PatchEmbedding | None = None,
    ) -> None:
        """`source` is a backbone, which runs in torch, or a live model, whose encoder runs as it is served."""
        self.identity: object = source
        self.device, self._keep, self.embedding = device, keep, embedding
        if isinstance(source, ModelFile):
            self.backbone, self.identity = source.spec.backbone, with_actions(source, ())
            encode = load_encoder(source, training_device())
            self._network = lambda rgb: torch.tensor(
                np.array([encode(one) for one in rgb.cpu().numpy()])
            ).movedim(3, 1)
            self.channels = channels_of(source.spec)
        else:
            self.backbone, self._network = source, (network := load_backbone(source).to(device))
            self.channels = network.channels
        if embedding:
            self.identity = self.identity, content_digest(embedding.projection.numpy().tobytes())
            self.channels = embedding.shape.components

    @torch.no_grad()
    def encode(self, rgb: Tensor) -> Tensor:
        """uint8 [B, 224, 224, 3] -> [B, C, h, w] on the device."""
        return self.embedded(self._network(rgb.to(self.device))).to(self.device)

    def embedded(self, maps: Tensor) -> Tensor:
        """A live encoder's [B, C, h, w] on the CPU, as this gives them."""
        return self.embedding(maps) if self.embedding else maps

    def of_view(self, store: FeatureStore, index: int, name: str) -> tuple[Tensor, Tensor]:
        """A stored view's features [C, h, w], and the mean in each patch [h, w] of its `targets` or `weights`."""
        view = store.read(index)
        maps, values = (view[key].permute(2, 0, 1) for key in ("features", name))
        return self.embedded(maps[None])[0], F.avg_pool2d(values.clamp(max=1), CELLS_PER_PATCH)[0]

    def of(self, pictures: Sequence[Picture]) -> Tensor:
        """[len(pictures), C, h, w] on the CPU, rounded to half precision whether or not it was cached."""
        paths = [
            entry("maps", self.identity, file_identity(picture.path), picture.box).with_suffix(".npy")
            for picture in pictures
        ]
        maps = {path: np.load(path) for path in paths if path.is_file()}
        if missing := {
            path: picture for path, picture in zip(paths, pictures, strict=True) if path not in maps
        }:
            rgb = np.stack([PREPROCESSING.resize(read_picture(picture)) for picture in missing.values()])
            for path, encoded in zip(missing, self.encode(torch.from_numpy(rgb)), strict=True):
                maps[path] = encoded.half().contiguous().cpu().numpy()
                if self._keep:
                    save_array(path, maps[path])
        return torch.from_numpy(np.stack([maps[path] for path in paths])).float()


class PooledClips:
    """M (eq. 7) for each frame of a clip. It is all that an LSTM needs, and small, so it is always cached."""

    def __init__(self, features: Features, vocabulary: nn.Module, attention: AttentionSettings) -> None:
        self._features, self._vocabulary, self._attention = features, vocabulary, attention
        words = [tensor.numpy().tobytes() for tensor in vocabulary.state_dict().values()]
        self.identity = digest(features.identity, getattr(vocabulary, "settings", None), words, attention)

    def __call__(self, clip: PreparedClip) -> Tensor:
        """[frames, C] on the CPU."""
        path = clip.folder / f"pooled-{self.identity}.npy"
        if not path.is_file():
            pooled = []
            for frames in torch.arange(len(clip)).split(_BATCH):
                maps = self._vocabulary(self._features.of([clip.frame(index) for index in frames.tolist()]))
                pooled.append(attend(maps, torch.tensor(clip.boxes)[frames], self._attention))
            save_array(path, torch.cat(pooled).numpy())
        return torch.from_numpy(np.load(path))
