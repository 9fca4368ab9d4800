"""Learning one action from a few objects, as a probe on the part embedding.

Patches of everyday things are its negatives, so that a pot lid's knob does not teach people's heads too. Those
that resemble the part are left out, since a mug in another picture has a handle as well.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hag_model.grasping.settings import DEFAULT_SETTINGS
from hag_model.models.live.architecture import HeadShape, architecture_of, with_head
from hag_model.models.live.head import CELLS_PER_PATCH, Probe, soft_min
from hag_model.models.model_file import Action, ModelFile
from hag_model.training.live.embedding import SET_ASIDE, part_embedding, with_embedding
from hag_model.training.live.feature_store import FeatureStore
from hag_model.training.live.heads import encode_views, heatmap_losses
from hag_model.training.live.priors import Prior
from hag_model.training.loop import Batch, LoopSettings, fit
from hag_model.training.processes import processes
from hag_model.training.synthesis.views import TrainingView

PROBE_SHAPE = HeadShape(width=32, actions=1)
_MAX_VIEWS = 480  # held in memory
_LOOP = LoopSettings(steps=200, batch_size=16, learning_rate=1e-2, weight_decay=0.1, mixed_precision=False)
# Cosines with the part, over which an everyday patch ceases to be a negative. A prior keeps the rest dark.
_ALIKE, _ALIKE_WITH_PRIOR = (0.5, 0.65), (0.3, 0.45)
_HARDEST, _EVERYDAY_WEIGHT = 128, 0.1
_DROPOUT = 0.3
_SHIFTS = np.arange(2.25, -1.1, -0.25)  # log-odds. A part is fainter on other objects, so the bias is raised
_ALARMS_ALLOWED = 0.05  # as far as this share of the everyday pictures allows


@dataclass(frozen=True)
class TrainedProbe:
    model: ModelFile
    false_alarms: (
        float  # the share of the everyday pictures that were set aside on which it passes the threshold
    )


def encode_for_probes(
    store: FeatureStore,
    view: Callable[[np.random.Generator], TrainingView],
    base: ModelFile | None,
    seed: int,
) -> None:
    model, index = with_embedding(base)
    architecture = architecture_of(model.spec)
    encode_views(store, view, model, seed, architecture.taps_of(architecture.heads[index]))


def train_probe(
    stores: Sequence[FeatureStore], action: Action, base: ModelFile | None, seed: int = 0
) -> TrainedProbe:
    """`base`, or an empty model, with one more action. The stores are from `encode_for_probes`, with that base."""
    embedding, (model, index) = part_embedding(), with_embedding(base)
    places = [(store, number) for store in stores for number in range(len(store))]
    chosen = np.random.default_rng(seed).permutation(len(places))[:_MAX_VIEWS]
    views = [embedding.of(places[place][0].read(places[place][1])) for place in chosen]
    prior = Prior.best_for(views)
    unlike = _unlike(embedding.everyday, views, *(_ALIKE_WITH_PRIOR if prior.actions else _ALIKE))
    for view in views:
        view["prior"] = prior.logits(view.pop("known"))
    everyday = torch.cat([embedding.everyday, prior.logits(embedding.known)], 1)
    set_aside = embedding.pictures % SET_ASIDE == 0

    torch.manual_seed(seed)
    shape = PROBE_SHAPE.model_copy(update={"probes": index})
    probe = Probe(embedding.everyday.shape[1], shape)
    task = _ProbeTask(probe, everyday[~set_aside], unlike[~set_aside])
    batch_size = _LOOP.batch_size + -_LOOP.batch_size % processes().num_processes
    loop = _LOOP.model_copy(update={"seed": seed, "batch_size": batch_size})
    fit(task, lambda rng: views[rng.integers(len(views))], loop)

    probe.requires_grad_(False)
    negative = (unlike > 0.5) & ~prior.is_the_part(embedding.known)

    def alarms(among: Tensor) -> float:
        fires = task.logits_of(everyday).sigmoid() > DEFAULT_SETTINGS.threshold
        return len(embedding.pictures[fires & negative & among].unique()) / len(
            embedding.pictures[among].unique()
        )

    bias, learned = probe.coarse.get_parameter("bias"), probe.coarse.get_parameter("bias").item()
    for shift in _SHIFTS:
        bias.fill_(learned + shift)
        if alarms(~set_aside) <= _ALARMS_ALLOWED:
            break

    weights = probe.state_dict()  # the projection is folded into the hidden layer
    folded = weights["hidden.weight"][..., 0, 0] @ embedding.projection.T
    weights |= prior.weights(embedding) | {
        "hidden.weight": folded[..., None, None],
        "hidden.bias": weights["hidden.bias"] - folded @ embedding.centre,
    }
    trained = with_head(model, [action], shape, {name: value.numpy() for name, value in weights.items()})
    return TrainedProbe(trained, alarms(set_aside))


def _unlike(everyday: Tensor, views: Sequence[Batch], low: float, high: float) -> Tensor:
    """[N] in 0..1: how surely each everyday patch is not of the part's kind."""
    parts = []
    for view in views:
        shares = F.avg_pool2d(view["targets"].permute(2, 0, 1), CELLS_PER_PATCH)[0]
        if shares.max() > 0.2:
            parts.append((view["patches"] * shares[..., None] ** 2).sum((0, 1)))
    if not parts:
        return torch.ones(len(everyday))
    cosines = F.normalize(everyday) @ F.normalize(torch.stack(parts)).T
    nearest = cosines.topk(min(3, len(parts))).values.mean(1)
    return ((high - nearest) / (high - low)).clamp(0, 1)


class _ProbeTask(nn.Module):
    everyday: Tensor
    unlike: Tensor

    def __init__(self, probe: Probe, everyday: Tensor, unlike: Tensor) -> None:
        super().__init__()
        self.probe, self.dropout = probe, nn.Dropout2d(_DROPOUT)
        self.register_buffer("everyday", everyday, persistent=False)
        self.register_buffer("unlike", unlike, persistent=False)

    def logits_of(self, patches: Tensor) -> Tensor:
        """[N, D + 1], the last being the prior -> [N]."""
        return soft_min(
            self.probe.coarse_logits(patches[:, :-1].T[None, :, :, None]).flatten(), patches[:, -1]
        )

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        patches, detail, prior, targets, weights = (
            batch[name].permute(0, 3, 1, 2) for name in ("patches", "detail", "prior", "targets", "weights")
        )
        logits = self.probe(self.dropout(patches), detail, prior)
        cross_entropy, dice = heatmap_losses(logits, targets, weights)
        with torch.no_grad():
            hardest = (F.softplus(self.logits_of(self.everyday)) * self.unlike).topk(_HARDEST).indices
        alarms = (F.softplus(self.logits_of(self.everyday[hardest])) * self.unlike[hardest]).mean()
        return {"loss": cross_entropy + 0.1 * dice + _EVERYDAY_WEIGHT * alarms}
