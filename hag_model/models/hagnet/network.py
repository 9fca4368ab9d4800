"""HAG-Net's two branches (figure 4), from the frozen features on."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hag_model.core.errors import HagError
from hag_model.models.hagnet.attention import l2_pool
from hag_model.models.hagnet.settings import NetworkSettings, ProjectionSettings
from hag_model.models.hagnet.vocabulary import Vocabulary

_EPSILON = 1e-5


class SemanticEnhancement(nn.Module):
    """Gates each group of channels, at each position, by its likeness to the image's mean and the action."""

    def __init__(self, channels: int, actions: int, groups: int) -> None:
        super().__init__()
        if channels % groups:
            raise HagError(f"sem_groups ({groups}) must divide the {channels} channels of the features.")
        self.embed = nn.Linear(actions, channels)
        self.gamma = nn.Parameter(torch.zeros(groups, 1))
        self.beta = nn.Parameter(torch.ones(groups, 1))

    def forward(self, maps: Tensor, actions: Tensor) -> Tensor:
        """X [B, C, h, w] and action indices [B] -> [B, C, h, w]."""
        grouped = maps.flatten(2).unflatten(1, (len(self.gamma), -1))  # [B, G, C / G, hw]
        action_weights = self.embed(F.one_hot(actions, self.embed.in_features).float()).softmax(1)  # eq. 8
        semantic = grouped.mean(3) + action_weights.view(grouped.shape[:3])  # eq. 9
        correlation = (semantic[:, :, None] @ grouped)[:, :, 0].float()  # eq. 10
        std, mean = torch.std_mean(correlation, dim=2, correction=0, keepdim=True)  # eq. 12, 13
        gate = self.gamma * (correlation - mean) / (std + _EPSILON) + self.beta  # eq. 11, 14
        return (grouped * gate.sigmoid()[:, :, None]).reshape(maps.shape)  # eq. 15


class ActionClassifier(nn.Module):
    """The LSTM of eq. 1, with a learned initial state, and the classifier on it."""

    def __init__(self, channels: int, width: int, actions: int) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(channels, width)  # cuDNN's LSTM has no gradient in eval mode, as eq. 19 needs
        self.initial_state = nn.Parameter(torch.zeros(2, 1, width))
        self.classify = nn.Linear(width, actions)

    def forward(self, pooled: Tensor) -> Tensor:
        """[B, T, C] -> the logits after each frame, [B, T, actions]."""
        hidden, memory = self.initial_state.repeat(1, len(pooled), 1)
        states = []
        for frame in pooled.unbind(1):
            hidden, memory = self.cell(frame, (hidden, memory))
            states.append(hidden)
        return self.classify(torch.stack(states, 1))


class Projection(nn.Module):
    """Proj: the features of an object at rest -> those that it would have in use."""

    def __init__(self, channels: int, settings: ProjectionSettings) -> None:
        super().__init__()
        width = settings.width or channels
        first = nn.Conv2d(channels, width, settings.kernel, padding="same", bias=False)
        second = nn.Conv2d(width, channels, settings.kernel, padding="same", bias=False)
        self.residual = settings.residual
        if settings.residual:
            nn.init.zeros_(second.weight)
            self.layers = nn.Sequential(first, nn.ReLU(), second)
        else:
            self.layers = nn.Sequential(
                first, nn.BatchNorm2d(width), nn.ReLU(), second, nn.BatchNorm2d(channels)
            )

    def forward(self, maps: Tensor) -> Tensor:
        return (maps + self.layers(maps) if self.residual else self.layers(maps)).relu()


class HagNet(nn.Module):
    """`vocabulary` turns the backbone's maps into X. The video branch is `classifier(attend(X, boxes))`."""

    def __init__(self, channels: int, actions: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.settings = settings
        self.vocabulary = Vocabulary(channels, settings.vocabulary) if settings.vocabulary else nn.Identity()
        if settings.vocabulary:
            channels = settings.vocabulary.books * settings.vocabulary.words
        self.classifier = ActionClassifier(channels, settings.lstm_width, actions)
        self.projection = Projection(channels, settings.projection)
        self.sem = SemanticEnhancement(channels, actions, settings.sem_groups) if settings.sem else None

    def object_branch(self, maps: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """X [B, C, h, w] and action indices [B] -> L2P of the projected features [B, C], and logits."""
        pooled = l2_pool(self.projection(self.sem(maps, actions) if self.sem else maps))  # eq. 2
        return pooled, self.classifier(pooled[:, None])[:, 0]

    def score(self, maps: Tensor, actions: Tensor) -> Tensor:
        """Y [B]: the object branch's logit of the action that it is asked about."""
        return self.object_branch(maps, actions)[1].gather(1, actions[:, None])[:, 0]
