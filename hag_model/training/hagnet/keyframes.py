"""The hand-related selection network, and the keyframes that it picks (section III-B)."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hag_model.core.storage import atomic_write
from hag_model.models.hagnet.network import ActionClassifier
from hag_model.training.hagnet.clips import PreparedClip, entry
from hag_model.training.hagnet.config import HagNetConfig, KeyframeSettings
from hag_model.training.hagnet.features import Features, PooledClips
from hag_model.training.loop import Batch, LoopSettings, fit
from hag_model.training.processes import processes, shared_map

_MAX_BOOST = 100


class BalancedClips:
    def __init__(self, clips: Sequence[PreparedClip]) -> None:
        self.clips = clips
        names, self._labels, counts = np.unique(
            [clip.demonstration.action for clip in clips], return_inverse=True, return_counts=True
        )
        self.actions: list[str] = names.tolist()
        self._cumulative = np.minimum(counts.max() / counts, _MAX_BOOST)[self._labels].cumsum()

    def draw(self, rng: np.random.Generator) -> tuple[PreparedClip, int]:
        """A clip, and the index of its action in `actions`."""
        index = int(self._cumulative.searchsorted(rng.uniform(0, self._cumulative[-1])))
        return self.clips[index], int(self._labels[index])


def consecutive(frames: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` indices in a row from a random start. A clip that is too short holds its last frame."""
    return np.minimum(rng.integers(max(frames - count, 0) + 1) + np.arange(count), frames - 1)


class SelectionNetwork(nn.Module):
    """A video branch of its own."""

    def __init__(self, channels: int, width: int, actions: int) -> None:
        super().__init__()
        self.classifier = ActionClassifier(channels, width, actions)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return {"loss": F.cross_entropy(self.classifier(batch["pooled"])[:, -1], batch["action"])}


def most_confident_frames(probabilities: Tensor, windows: Tensor, action: int, threshold: float) -> list[int]:
    """Each window's best frame for `action`, if the action is predicted there or is above `threshold`.

    `windows` [N, T] holds frame indices, and `probabilities` [N, T, actions] the output after each.
    """
    confidence, best = probabilities[..., action].max(dim=1)
    rows = torch.arange(len(windows))
    kept = (probabilities[rows, best].argmax(1) == action) | (confidence > threshold)
    return windows[rows, best][kept].unique().tolist()


def pick_keyframes(
    clips: Sequence[PreparedClip], features: Features, vocabulary: nn.Module, config: HagNetConfig
) -> list[list[int]]:
    """The frames of each clip that training may draw from; none if the selection network accepts none."""
    settings = config.keyframes
    if settings.choice == "consecutive":
        return [list(range(len(clip))) for clip in clips]
    if settings.choice == "random":
        count, seed = config.network.clip_frames, config.loop.seed
        return [sorted(set(_rng(clip, seed).integers(len(clip), size=count).tolist())) for clip in clips]

    attention = config.network.attention.model_copy(update={"enabled": settings.hand_attention, "hole": 1.0})
    pooled = PooledClips(features, vocabulary, attention)
    loop, width = config.loop.model_copy(update={"steps": settings.steps}), config.network.lstm_width
    labelled = [clip.identity for clip in clips]
    folder = entry(
        "keyframes", labelled, pooled.identity, settings, loop.model_dump(exclude={"workers"}), width
    )
    path = folder / "keyframes.json"
    if not path.is_file():
        keyframes = _select(BalancedClips(clips), pooled, settings, loop, width, folder)
        if processes().is_local_main_process:
            with atomic_write(path) as partial:
                partial.write_text(json.dumps(keyframes))
        return keyframes
    return json.loads(path.read_text())


def _select(
    data: BalancedClips,
    pooled: PooledClips,
    settings: KeyframeSettings,
    loop: LoopSettings,
    width: int,
    run: Path,
) -> list[list[int]]:
    channels = shared_map(lambda clip: pooled(clip).shape[1], data.clips, "Encoding frames")[0]

    def sample(rng: np.random.Generator) -> Batch:
        clip, action = data.draw(rng)
        frames = pooled(clip)
        return {
            "pooled": frames[consecutive(len(frames), settings.window, rng)],
            "action": torch.tensor(action),
        }

    torch.manual_seed(loop.seed)
    network = SelectionNetwork(channels, width, len(data.actions))
    fit(network, sample, loop, run, stage="Training the selection network")

    @torch.no_grad()
    def select(clip: PreparedClip) -> list[int]:
        rng, frames = _rng(clip, loop.seed), pooled(clip)
        windows = torch.tensor(
            np.array([consecutive(len(frames), settings.window, rng) for _ in range(settings.draws)])
        )
        action = data.actions.index(clip.demonstration.action)
        probabilities = network.classifier(frames[windows]).softmax(2)
        keyframes = most_confident_frames(probabilities, windows, action, settings.min_confidence)
        # The LSTM stays sure after the hand has left, but such a frame shows no interaction.
        with_hand = [frame for frame in keyframes if clip.has_hand[frame]]
        return with_hand if with_hand and settings.hand_attention else keyframes

    return shared_map(select, data.clips, "Picking keyframes")


def _rng(clip: PreparedClip, seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(clip.demonstration.name.encode(errors="replace"))])
