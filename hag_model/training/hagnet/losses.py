"""The total loss (eq. 3), with both kinds of distillation (eq. 16 to 18, and 23)."""

import torch
import torch.nn.functional as F
from accelerate.utils import reduce
from torch import Tensor

from hag_model.models.hagnet.attention import attend, l2_pool
from hag_model.models.hagnet.heatmaps import eq19
from hag_model.models.hagnet.network import HagNet
from hag_model.training.hagnet.config import LossSettings


def total_loss(
    network: HagNet, video: Tensor, boxes: Tensor, objects: Tensor, actions: Tensor, settings: LossSettings
) -> dict[str, Tensor]:
    """The loss, its terms, and the video branch's accuracy.

    `video` is X [B, T, C, h, w] with `boxes` [B, T, hands, 4], and `actions` is [B]. `objects` is
    X [B, 1 or 2, C, h, w]: the object of each clip, then for a triplet another object.
    """
    video_logits = network.classifier(attend(video, boxes, network.settings.attention))  # eq. 1
    rows = torch.arange(len(actions), device=actions.device)
    best = video_logits.log_softmax(2)[rows, :, actions].argmax(1)  # eq. 16
    best_frame, average = l2_pool(video[rows, best]), l2_pool(video.mean(1))  # eq. 17

    branches = network.object_branch(objects.flatten(0, 1), actions.repeat_interleave(objects.shape[1]))
    pooled, object_logits = (values.unflatten(0, objects.shape[:2]) for values in branches)
    terms = {
        "video": F.cross_entropy(video_logits[:, -1], actions),
        "object": F.cross_entropy(object_logits[:, 0], actions),
        "distill": settings.best_frame * _distance(best_frame, pooled, settings)
        + settings.average * _distance(average, pooled, settings),
    }
    loss = (
        settings.video * terms["video"]
        + settings.distill * terms["distill"]
        + settings.object * terms["object"]
    )
    return {"loss": loss, **terms, "accuracy": (video_logits[:, -1].argmax(1) == actions).float().mean()}


def contact_loss(network: HagNet, objects: Tensor, parts: Tensor, actions: Tensor) -> Tensor:
    """The cross-entropy of eq. 19's map with the touched part, as distributions. X [B, C, h, w], and parts [B, h, w]."""
    maps = objects.detach().requires_grad_()
    scores = network.score(maps, actions)
    heat = eq19(maps, torch.autograd.grad(scores.sum(), maps, create_graph=True)[0]).flatten(1) + 1e-9
    wanted = F.normalize(parts.flatten(1), p=1)
    known = reduce(wanted.sum(), "mean")  # over the processes, so that it matters not how they share a batch
    return -(wanted * F.normalize(heat, p=1).clamp(min=1e-6).log()).sum() / known.clamp(min=1)


def _distance(target: Tensor, objects: Tensor, settings: LossSettings) -> Tensor:
    """From the video's [B, C] to the objects' [B, 1 or 2, C], as a mean over the batch."""
    if settings.distance == "norm":
        return (objects[:, 0] - target).norm(dim=1).mean()  # eq. 18
    if settings.unit_vectors:
        target, objects = F.normalize(target, dim=1), F.normalize(objects, dim=2)
    return F.triplet_margin_loss(target, objects[:, 0], objects[:, 1], settings.margin)  # eq. 23
