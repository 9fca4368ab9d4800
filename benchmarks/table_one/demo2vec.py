"""Demo2Vec (Fang et al., 2018): a demonstration is encoded, and says where on an image of its object to act.

A ConvLSTM reads the frames, and attention from their differences pools its states. Unlike the other methods, it is
shown a demonstration of each test image's object.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmarks.table_one.vgg import CHANNELS, Budget, Vgg
from hag_model.datasets.records import AnnotatedImage, DataSet, Demonstration
from hag_model.evaluation.scoring import Predictor
from hag_model.media.image import read_image, resize
from hag_model.models.hagnet.settings import FrameSettings
from hag_model.perception.hands import HandDetector
from hag_model.training.hagnet.clips import prepare_clip, read_picture
from hag_model.training.loop import Batch, fit

_FRAMES = FrameSettings(fps=5, hand_spans=None)


class ConvLstm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.reduce = nn.Sequential(nn.Conv2d(CHANNELS, width, 1), nn.GroupNorm(4, width))
        self.gates = nn.Conv2d(2 * width, 4 * width, 3, padding=1)

    def forward(self, frames: Tensor) -> Tensor:
        """[B, T, 512, h, w] -> the state after each, [B, T, width, h, w]."""
        inputs, states = [self.reduce(frame) for frame in frames.unbind(1)], []
        hidden = memory = torch.zeros_like(inputs[0])
        for frame in inputs:
            admit, forget, emit, new = self.gates(torch.cat([frame, hidden], 1)).chunk(4, 1)
            memory = forget.sigmoid() * memory + admit.sigmoid() * new.tanh()
            states.append(hidden := emit.sigmoid() * memory.tanh())
        return torch.stack(states, 1)


class Demo2Vec(nn.Module):
    def __init__(self, actions: int, width: int) -> None:
        super().__init__()
        self.appearance, self.motion = ConvLstm(width), ConvLstm(width)
        self.attention, self.classify = nn.Linear(2 * width, 1), nn.Linear(width, actions)
        self.image = nn.Sequential(nn.Conv2d(CHANNELS, width, 1), nn.GroupNorm(4, width), nn.ReLU())
        self.decoder = nn.Sequential(
            nn.ConvTranspose2d(2 * width, width, 4, 2, 1),
            nn.ReLU(),
            nn.ConvTranspose2d(width, width // 2, 4, 2, 1),
            nn.ReLU(),
            nn.Conv2d(width // 2, 1, 1),
        )

    def predict(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The log of each heatmap, as a distribution [B, 4h, 4w], and the actions' logits."""
        states, motion = (
            self.appearance(batch["frames"]).mean((3, 4)),
            self.motion(batch["changes"]).mean((3, 4)),
        )
        embedding = (self.attention(torch.cat([states, motion], 2)).softmax(1) * states).sum(1)
        image = self.image(batch["image"])
        logits = self.decoder(torch.cat([image, embedding[..., None, None].expand_as(image)], 1))[
            :, 0
        ].float()
        return logits.flatten(1).log_softmax(1).view_as(logits), self.classify(embedding)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        heat, logits = self.predict(batch)
        divergence = F.kl_div(
            heat.flatten(1), F.normalize(batch["truth"].flatten(1), p=1), reduction="batchmean"
        )
        return {"loss": divergence + F.cross_entropy(logits, batch["action"])}


def demonstrations_of(
    images: Sequence[AnnotatedImage], clips: Sequence[Demonstration]
) -> dict[tuple[str, str], list[Demonstration]]:
    """By an image's name and an action: the clips that name that image, or else its object if none names any."""
    by_object: dict[tuple[object, str], list[Demonstration]] = defaultdict(list)
    for clip in clips:
        by_object[
            clip.object_pictures[0].path if clip.object_pictures else clip.object_name, clip.action
        ].append(clip)
    return {
        (image.name, action): found
        for image in images
        for action in image.actions
        if (found := by_object.get((image.image, action)) or by_object.get((image.object_name, action)))
    }


def train_demo2vec(dataset: DataSet, budget: Budget) -> Predictor | None:
    """None where images have no demonstrations of their own, as in EPIC. One that lacks any gets a flat map."""
    vgg, images = Vgg(budget.side), {image.name: image for image in dataset.train_images}
    pairs = list(demonstrations_of(dataset.train_images, dataset.train_clips).items())
    if not (pairs and (shown := demonstrations_of(dataset.test_images, dataset.test_clips))):
        return None

    def inputs(image: AnnotatedImage, demonstration: Demonstration) -> Batch:
        clip = prepare_clip(demonstration, _FRAMES, HandDetector(), given={})  # no hands are needed
        places = np.linspace(0, len(clip) - 1, budget.frames + 1).round().astype(int)
        frames = np.array([resize(read_picture(clip.frame(place)), vgg.side, vgg.side) for place in places])
        changes = (np.diff(frames.astype(int), axis=0) // 2 + 128).astype(np.uint8)
        encoded = {
            "frames": torch.stack(list(map(vgg, frames[1:]))),
            "changes": torch.stack(list(map(vgg, changes))),
        }
        return encoded | {"image": vgg(read_image(image.image))}

    def sample(rng: np.random.Generator) -> Batch:
        (name, action), clips = pairs[rng.integers(len(pairs))]
        return inputs(images[name], clips[rng.integers(len(clips))]) | {
            "truth": torch.tensor(resize(images[name].truth(action), vgg.side // 4, vgg.side // 4)),
            "action": torch.tensor(dataset.actions.index(action)),
        }

    torch.manual_seed(budget.loop.seed)
    fit(
        network := Demo2Vec(len(dataset.actions), budget.width),
        sample,
        budget.loop,
        stage="Training Demo2Vec",
    )

    @torch.no_grad()
    def heatmap(image: AnnotatedImage, action: str) -> np.ndarray:
        batches = [inputs(image, clip) for clip in shown.get((image.name, action), ())]
        if not batches:
            return np.ones((vgg.side, vgg.side), np.float32)
        return network.predict(torch.utils.data.default_collate(batches))[0].exp().mean(0).numpy()

    return lambda image, actions: {action: heatmap(image, action) for action in actions}
