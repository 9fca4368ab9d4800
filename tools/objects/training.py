"""The objects model's losses, and its training."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn

from hag_model.models.objects.network import Dense, ObjectsNetwork, places
from hag_model.runtime.torch_network import autocast, half_precision
from hag_model.training.loop import Batch, LoopSettings, fit
from tools.objects.cores import CORES
from tools.objects.examples import UNKNOWN
from tools.objects.store import FEATURE_STEP, read_sample

_PHOTOS = 0.2  # of the samples
_COLOUR_ALONE = 0.15  # of the rendered ones
_OWN_SEEDS = 3  # of the network's choosing, where it is most wrong to seed


def train_objects(rendered: list[Path], photos: list[Path], steps: int, run_dir: Path) -> ObjectsNetwork:
    def sample(rng: np.random.Generator) -> Batch:
        paths = photos if rng.random() < _PHOTOS else rendered
        return read_sample(paths[rng.integers(len(paths))], rng, _COLOUR_ALONE)

    torch.manual_seed(0)
    task = _ObjectsTask(ObjectsNetwork().to(memory_format=torch.channels_last))
    loop = LoopSettings(
        steps=steps,
        batch_size=9,
        optimizer="muon",
        learning_rate=2.5e-3,
        weight_decay=0.05,
        checkpoint_every=250,
        workers=max(CORES - 2, 0),
    )
    fit(task, sample, loop, run_dir)
    return task.network


def save_weights(network: ObjectsNetwork, path: Path) -> None:
    weights = network.state_dict().items()
    save_file({name: value.half().contiguous() for name, value in weights if value.ndim}, path)


class _ObjectsTask(nn.Module):
    def __init__(self, network: ObjectsNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        device = batch["maps"].device
        half = half_precision(str(device))
        features, maps = (
            batch[name].permute(0, 3, 1, 2).to(half or torch.float32) for name in ("features", "maps")
        )
        with autocast(device, half):
            outputs = self.network(F.dropout2d(features * FEATURE_STEP, 0.1), maps / 127)
        dense = Dense(*(values.float() for values in outputs))

        with autocast(device, None):  # a mask's Gaussian is multiplied out, which needs fp32
            return self._losses(dense, batch)

    def _losses(self, dense: Dense, batch: Batch) -> dict[str, Tensor]:
        instances = batch["instances"][:, None]
        known = F.avg_pool2d((instances != UNKNOWN).float(), 2)
        on_object = F.avg_pool2d(((instances != UNKNOWN) & (instances > 0)).float(), 2)
        inside, coarse_known = batch["inside"][:, None] / 127, F.avg_pool2d(known, 2)
        wrong = dense.seedness.detach().sigmoid() * (1 - inside) * coarse_known * torch.rand_like(inside)
        seeds = torch.cat([batch["seeds"], wrong.flatten(1).topk(_OWN_SEEDS).indices], 1)
        owners = instances[:, 0, 2::4, 2::4].flatten(1).gather(1, seeds)
        real = ((owners > 0) & (owners != UNKNOWN)).float()
        quarters = [
            instances[..., row::2, column::2] == owners[..., None, None]
            for row in (0, 1)
            for column in (0, 1)
        ]
        truth = sum(quarter.view(torch.uint8) for quarter in quarters) * (real / 4)[..., None, None]

        masks = self.network.masks(dense, seeds)
        final, iou = _mask_loss(masks.final, truth)
        first, _ = _mask_loss(masks.first, F.avg_pool2d(truth, 2))
        centres = truth.flatten(2) @ places(truth).flatten(2).mT / (truth.sum((2, 3))[..., None] + 1e-3)
        voted = dense.votes[..., ::2, ::2].flatten(2).gather(2, seeds[:, None].expand(-1, 2, -1)).mT
        count = real.sum() + 1
        terms = {
            "final": 2 * (final * real).sum() / count,
            "first": (first * real).sum() / count,
            "votes": 0.5 * ((voted - centres).abs().sum(2) * real).sum() / count,
            "quality": F.binary_cross_entropy_with_logits(
                masks.quality, iou * real, (owners != UNKNOWN).float()
            ),
            "objectness": 3 * F.binary_cross_entropy_with_logits(dense.objectness, on_object, known),
            "seedness": 5 * F.binary_cross_entropy_with_logits(dense.seedness, inside, coarse_known),
        }
        return {"loss": torch.stack(list(terms.values())).sum(), **terms, "iou": (iou * real).sum() / count}


def _mask_loss(logits: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """[B, n] each: Dice with a cross-entropy that is scaled by the object's size; and the IoU."""
    chance, size = logits.sigmoid(), truth.sum((2, 3))
    dice = 1 - (2 * (chance * truth).sum((2, 3)) + 1) / (chance.sum((2, 3)) + size + 1)
    entropy = F.binary_cross_entropy_with_logits(logits, truth, reduction="none").sum((2, 3))
    drawn = (logits.detach() > 0).float()
    shared = (drawn * truth).sum((2, 3))
    iou = shared / (drawn.sum((2, 3)) + size - shared + 1e-3)
    return dice + 0.4 * entropy / (size + 0.02 * truth[0, 0].numel()), iou
