"""Img2heatmap (Nagarajan et al., 2019): VGG-16, and its mirror image with a channel for each action."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmarks.table_one.vgg import CHANNELS, Budget, Vgg
from hag_model.datasets.records import AnnotatedImage, DataSet
from hag_model.evaluation.scoring import Predictor
from hag_model.media.image import read_image, resize
from hag_model.training.loop import Batch, fit

_BLOCKS = ((3, 1), (3, 1), (3, 2), (2, 4), (2, 8))  # convolutions, and by how much they are narrower


class Img2Heatmap(nn.Module):
    def __init__(self, actions: int, width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        channels = CHANNELS
        for count, narrower in _BLOCKS:
            layers += [nn.Upsample(scale_factor=2)] * bool(layers)
            for _ in range(count):
                own = width // narrower
                layers += [nn.Conv2d(channels, own, 3, padding=1), nn.GroupNorm(4, own), nn.ReLU()]
                channels = own
        self.decoder = nn.Sequential(*layers, last := nn.Conv2d(channels, actions, 1))
        nn.init.constant_(last.get_parameter("bias"), -3)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        logits, known = self.decoder(batch["features"]), batch["known"][..., None, None]
        return {"loss": F.binary_cross_entropy_with_logits(logits.float(), batch["truths"], known)}


def train_img2heatmap(dataset: DataSet, budget: Budget) -> Predictor:
    vgg, images, actions = Vgg(budget.side), dataset.train_images, dataset.actions

    def sample(rng: np.random.Generator) -> Batch:
        image, truths = (
            images[rng.integers(len(images))],
            np.zeros((len(actions), vgg.side, vgg.side), np.float32),
        )
        for action in image.actions:
            truths[actions.index(action)] = resize(image.truth(action), vgg.side, vgg.side)
        flip = np.s_[..., :: rng.choice([-1, 1])]
        return {
            "features": vgg(read_image(image.image).transpose(2, 0, 1)[flip].transpose(1, 2, 0).copy()),
            "truths": torch.tensor(truths[flip].copy()),
            "known": torch.tensor([float(image.exhaustive or one in image.actions) for one in actions]),
        }

    torch.manual_seed(budget.loop.seed)
    fit(network := Img2Heatmap(len(actions), budget.width), sample, budget.loop, stage="Training Img2heatmap")

    @torch.no_grad()
    def predict(image: AnnotatedImage, wanted: Sequence[str]) -> dict[str, np.ndarray]:
        maps = network.decoder(vgg(read_image(image.image))[None])[0].sigmoid().numpy()
        return {action: maps[actions.index(action)] for action in wanted}

    return predict
