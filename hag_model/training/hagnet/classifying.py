"""The video branch's answer: which action a clip shows."""

from collections.abc import Sequence

import torch

from hag_model.core.errors import HagError
from hag_model.core.progress import track
from hag_model.datasets.records import Demonstration
from hag_model.models.hagnet.model import HagNetModel
from hag_model.models.hagnet.network import HagNet
from hag_model.models.hagnet.settings import live_part
from hag_model.models.live.architecture import channels_of
from hag_model.models.model_file import ModelFile
from hag_model.training.hagnet.clips import PreparedClip, try_to_prepare
from hag_model.training.hagnet.features import Features, PooledClips
from hag_model.training.hagnet.hands import hand_finder


def classify_clips(model: ModelFile, clips: Sequence[Demonstration], device: str) -> list[str]:
    """The predicted action of each clip, whose own label plays no part; empty if it cannot be read."""
    if live := live_part(model):
        hagnet = HagNetModel.from_file(model, channels_of(live.spec))
        features = Features(live, torch.device(device), keep=False, embedding=hagnet.embedding)
    else:
        features = Features(model.spec.backbone, torch.device(device), keep=False)
        hagnet = HagNetModel.from_file(model, features.channels)
    network, frames = hagnet.network, hagnet.settings.frames
    pooled = PooledClips(features, network.vocabulary, network.settings.attention)
    detector = hand_finder(frames, device)
    predicted = []
    for demonstration in track(clips, "Classifying clips"):
        clip = try_to_prepare(demonstration, frames, detector)
        predicted.append("" if clip is None else model.spec.action_names[classify(network, clip, pooled)])
    if clips and not any(predicted):
        raise HagError("None of the clips can be read.")
    return predicted


@torch.no_grad()
def classify(network: HagNet, clip: PreparedClip, pooled: PooledClips) -> int:
    """Keyframes need the label, so every run of T frames votes in their place."""
    frames = pooled(clip)
    if network.settings.attention.enabled and clip.has_hand.any():
        frames = frames[clip.has_hand]
    count = network.settings.clip_frames
    runs = torch.arange(max(len(frames) - count, 0) + 1)[:, None] + torch.arange(count)
    sequences = frames[runs.clamp(max=len(frames) - 1)].to(network.classifier.initial_state.device)
    return int(network.classifier(sequences)[:, -1].softmax(1).mean(0).argmax())
