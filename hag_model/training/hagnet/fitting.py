"""Fitting the two branches to prepared clips (section III-C)."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from hag_model.core.progress import console
from hag_model.models.hagnet.model import HagNetModel
from hag_model.models.hagnet.network import HagNet
from hag_model.training.hagnet.classifying import classify
from hag_model.training.hagnet.config import HagNetConfig
from hag_model.training.hagnet.features import Features, PooledClips
from hag_model.training.hagnet.losses import contact_loss, total_loss
from hag_model.training.hagnet.negatives import score_loss
from hag_model.training.hagnet.pictures import sample_heatmaps
from hag_model.training.hagnet.prepare import Prepared
from hag_model.training.hagnet.sampling import Samples
from hag_model.training.loop import Batch, Validation, fit
from hag_model.training.processes import shared_map


class HagNetTask(nn.Module):
    def __init__(self, network: HagNet, features: Features, config: HagNetConfig) -> None:
        super().__init__()
        self.network = network
        self._features, self._config = features, config  # the backbone is no part of a checkpoint

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        video, objects = self._maps(batch["video"]), self._maps(batch["objects"])
        terms = total_loss(self.network, video, batch["boxes"], objects, batch["action"], self._config.loss)
        if (contacts := self._config.contacts) and contacts.loss:
            terms["contact"] = contact_loss(self.network, objects[:, 0], batch["part"], batch["action"])
            terms["loss"] = terms["loss"] + contacts.loss * terms["contact"]
        if score := self._config.score:
            terms["score"] = score_loss(self.network, objects[:, 0], batch)
            terms["loss"] = terms["loss"] + score.loss * terms["score"]
        return terms

    def _maps(self, inputs: Tensor) -> Tensor:
        if inputs.dtype != torch.uint8:
            return inputs
        maps = self.network.vocabulary(self._features.encode(inputs.flatten(0, 1)))
        return maps.unflatten(0, inputs.shape[:2])


def fit_hagnet(
    prepared: Prepared, config: HagNetConfig, run_dir: Path | None
) -> tuple[HagNetModel, list[str]]:
    """The trained model, whose confidence is not yet calibrated, and its actions."""
    samples = Samples(prepared, config)
    torch.manual_seed(config.loop.seed)
    features = prepared.features
    model = HagNetModel(
        features.channels, len(samples.actions), config.stored, not config.contacts, features.embedding
    )
    model.network.vocabulary.load_state_dict(prepared.vocabulary.state_dict())
    # Features are held by this process, which may also own a GPU: workers help only to decode pixels.
    loop = config.loop if config.augment else config.loop.model_copy(update={"workers": 0})
    task = HagNetTask(model.network, prepared.features, config)
    fit(
        task, samples, loop, run_dir, _validator(model, prepared, samples.actions, config), "Training HAG-Net"
    )
    return model.eval(), samples.actions


def _validator(
    model: HagNetModel, prepared: Prepared, actions: list[str], config: HagNetConfig
) -> Callable[[], Validation]:
    clips = [clip for clip in prepared.validation if clip.demonstration.action in actions]
    pooled = PooledClips(prepared.features, prepared.vocabulary, config.network.attention)
    if clips:
        shared_map(lambda clip: len(pooled(clip)), clips, "Encoding validation clips")

    def validate() -> Validation:
        pictures = {
            "heatmaps": sample_heatmaps(model, clips or prepared.training, actions, prepared.features)
        }
        if not clips:
            return Validation(pictures=pictures)
        right = [
            actions[classify(model.network, clip, pooled)] == clip.demonstration.action for clip in clips
        ]
        console.print(f"Validation: {sum(right)} of {len(right)} clips classified correctly.")
        accuracy = float(np.mean(right))
        return Validation(accuracy if config.keep_best else None, {"accuracy": accuracy}, pictures)

    return validate
