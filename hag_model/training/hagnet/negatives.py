"""Teaching the object branch's score to say whether an object affords an action at all.

The SEM is told the action, so a score that has seen only objects which afford it learns to read that input. It must
also see things that do not: the rest of each object, everyday pictures, and any photos that the user names.
"""

from collections.abc import Sequence
from functools import cache

import torch
import torch.nn.functional as F
from scipy.special import logit
from torch import Tensor

from hag_model.grasping.settings import DEFAULT_SETTINGS
from hag_model.models.hagnet.embedding import PatchEmbedding
from hag_model.models.hagnet.model import HagNetModel
from hag_model.models.hagnet.network import HagNet
from hag_model.models.hagnet.settings import EmbeddingShape
from hag_model.training.hagnet.contacts import ClipContact
from hag_model.training.live.embedding import SET_ASIDE, part_embedding
from hag_model.training.live.priors import Prior
from hag_model.training.loop import Batch

_SPARSE = 2.0  # an everyday picture keeps few of its patches, so each counts for the square of this many
_TRUSTED = 0.75  # of the everyday pictures in a batch; those that score highest may well show the part
_ALARMS_ALLOWED = 0.025  # of the everyday pictures in which the starter does not see the same part
_MAY_SHOW_THE_PART = 0.125  # of them, where no contact says which part that is
_MISSES_ALLOWED = 0.4  # of its own training views, even if that takes more false alarms
_TYPICAL, _LEAST_LEAD = 0.95, 0.3  # a confidence, and log-odds
_PICTURES_A_TABLE = 2  # it has about as many things on it as they have
_VIEWS_FOR_PRIOR = 8  # of each contact


@cache
def patch_embedding(with_parts: bool) -> PatchEmbedding:
    source = part_embedding()
    width = source.head.reduce.out_channels
    rows = slice(0 if with_parts else width, None)
    projection = source.projection[rows][:, _components(with_parts)]
    shape = EmbeddingShape(
        width=width * with_parts, blocks=len(source.head.blocks), components=projection.shape[1]
    )
    embedding = PatchEmbedding(source.head.reduce.in_channels, shape)
    trunk = {f"trunk.{name}": value for name, value in source.head.state_dict().items()}
    embedding.load_state_dict(trunk | {"centre": source.centre[rows], "projection": projection}, strict=False)
    return embedding.eval()


def everyday_pictures(with_parts: bool) -> tuple[Tensor, Tensor]:
    """Each as a column of embedded patches [N, D, patches, 1]; and bool [N], those that are never trained on."""
    source = part_embedding()
    count = len(source.pictures.unique())
    columns = source.everyday[:, _components(with_parts)].unflatten(0, (count, -1)).transpose(1, 2)[..., None]
    return columns, torch.arange(count) % SET_ASIDE == 0


def score_loss(network: HagNet, objects: Tensor, batch: Batch) -> Tensor:
    """Binary cross-entropy. `objects` is X [B, C, h, w], and the batch is as `Samples` describes it."""
    actions, touched = batch["action"], F.max_pool2d(batch["touched"][:, None], 3, 1, 1) > 0.05
    shows_part, is_known = batch["shows_part"].float(), touched.flatten(1).any(1)
    everyday = network.score(
        _SPARSE * batch["everyday"].flatten(0, 1), actions.repeat_interleave(batch["everyday"].shape[1])
    ).unflatten(0, batch["everyday"].shape[:2])
    # Within each sample, so that the loss does not depend on how processes share a batch.
    trusted = everyday.sort().values[:, : round(_TRUSTED * everyday.shape[1])]
    negatives = (
        F.softplus(trusted).mean(1) + F.softplus(network.score(objects * ~touched, actions)) * is_known
    )
    if "dark" in batch:
        negatives = negatives + F.softplus(network.score(batch["dark"], actions)) * batch["dark"].any(
            (1, 2, 3)
        )
    return (F.softplus(-network.score(objects, actions)) * shows_part + negatives / 2).mean()


@torch.no_grad()
def calibrate_score(
    model: HagNetModel, action: int, objects: Sequence[Tensor], contacts: Sequence[ClipContact]
) -> float:
    """Few everyday pictures are to pass the threshold. A typical one is to be dark, and a typical object bright.

    `objects` are embedded features [C, h, w]. Gives the share of tables with a false alarm, from pictures set aside.
    """
    assert model.embedding
    network, source = model.network, part_embedding()
    pictures, set_aside = everyday_pictures(bool(model.embedding.trunk))
    prior = Prior.best_for(
        [source.of(one.views.read(index)) for one in contacts for index in range(_VIEWS_FOR_PRIOR)]
    )
    seen = prior.logits(source.known).view(len(pictures), -1).amax(1) > prior.lead
    others = ~seen if prior.actions else torch.ones_like(seen)
    pictures, set_aside = pictures[others], set_aside[others]
    everyday, own = (
        network.score(maps, torch.full((len(maps),), action))
        for maps in (
            _SPARSE * network.vocabulary(pictures),
            network.vocabulary(torch.stack(list(objects))),
        )
    )
    low = everyday[~set_aside].quantile(1 - (_ALARMS_ALLOWED if contacts else _MAY_SHOW_THE_PART))
    low = low.minimum(own.quantile(_MISSES_ALLOWED)) if contacts else low
    threshold = logit(DEFAULT_SETTINGS.threshold)
    gain = torch.maximum(
        (logit(_TYPICAL) - threshold) / (own.median() - low).clamp(min=_LEAST_LEAD),
        (threshold - logit(1 - _TYPICAL)) / (low - everyday.median()).clamp(min=_LEAST_LEAD),
    )
    model.calibration[action] = torch.stack([gain, threshold - gain * low])
    return 1 - float((everyday[set_aside] <= low).float().mean()) ** _PICTURES_A_TABLE


def _components(with_parts: bool) -> Tensor:
    """bool [D]. The projection keeps the part embedding's components apart from the features'."""
    source = part_embedding()
    return source.projection[source.head.reduce.out_channels :].any(0) | with_parts
