"""A U-Net whose middle is the frozen backbone, and a mask for each of many seeds at once.

A seed's mask is a dynamic convolution (CondInst, Tian et al., 2020) times a Gaussian around the centre that each
pixel votes for (Neven et al., 2019). It is drawn twice, the second time from the features under the first
(K-Net, Zhang et al., 2021), and comes with an estimate of its own IoU, as SAM's masks do.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hag_model.models.objects.shapes import EMBEDDING, FEATURES, MAPS

_FINE, _MIDDLE, _COARSE = 32, 64, 160  # channels at 4, 2 and 1 cells along a patch
_QUERY = 128
_UNIT = 32  # fine cells: the length in which places, offsets and spreads are given


class Dense(NamedTuple):
    """For a grid of h by w patches."""

    embedding: Tensor  # [B, EMBEDDING, 4h, 4w]
    votes: Tensor  # [B, 2, 4h, 4w]: x and y of the centre of each cell's object
    objectness: Tensor  # logits [B, 1, 4h, 4w]
    seedness: Tensor  # logits [B, 1, 2h, 2w]: how deep inside its object a cell lies
    context: Tensor  # [B, _MIDDLE, 2h, 2w]


class Masks(NamedTuple):
    first: Tensor  # logits [B, seeds, 2h, 2w]
    final: Tensor  # logits [B, seeds, 4h, 4w]
    quality: Tensor  # logits [B, seeds] of the final mask's IoU with its object


class ObjectsNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_conv(MAPS, _FINE, 4, stride=2), _conv(_FINE, _FINE))
        self.down = nn.Sequential(_conv(_FINE, _MIDDLE, 4, stride=2), _conv(_MIDDLE, _MIDDLE))
        self.to_patches = _conv(_MIDDLE, _COARSE, 2, stride=2)
        self.reduce = nn.Conv2d(FEATURES, _COARSE, 1)
        self.blocks = nn.Sequential(*(_Block(_COARSE) for _ in range(4)))
        self.to_middle, self.middle = nn.Conv2d(_COARSE, 4 * _MIDDLE, 1), _Residual(_MIDDLE)
        self.to_fine, self.fine = nn.Conv2d(_MIDDLE, 4 * _FINE, 1), _conv(_FINE, _FINE)
        self.dense, self.seedness = nn.Conv2d(_FINE, EMBEDDING + 1, 1), nn.Conv2d(_MIDDLE, 1, 3, padding=1)
        self.offsets = nn.Conv2d(_FINE, 2, 1)
        self.first = _mlp(_MIDDLE + EMBEDDING, EMBEDDING + 4)
        self.second = _mlp(2 * (_MIDDLE + EMBEDDING) + 4, EMBEDDING + 4)
        self.judge = _mlp(3 * (_MIDDLE + EMBEDDING) + 8, 1)
        nn.init.zeros_(self.offsets.weight)

    def forward(self, features: Tensor, maps: Tensor) -> Dense:
        """The backbone's `features` [B, FEATURES, h, w], and colour and geometry as `maps` [B, MAPS, 8h, 8w]."""
        fine = self.stem(maps)
        middle = self.down(fine)
        coarse = self.blocks(self.to_patches(middle) + self.reduce(features))
        middle = self.middle(middle + F.pixel_shuffle(self.to_middle(coarse), 2))
        fine = self.fine(fine + F.pixel_shuffle(self.to_fine(middle), 2))
        embedding, objectness = self.dense(fine).split([EMBEDDING, 1], 1)
        return Dense(embedding, places(fine) + self.offsets(fine), objectness, self.seedness(middle), middle)

    def masks(self, dense: Dense, seeds: Tensor) -> Masks:
        """`seeds` [B, n] are flat indices into the grid of `seedness`."""
        embedding, votes, objectness = (F.avg_pool2d(values, 2) for values in dense[:3])
        cells = torch.cat([dense.context, embedding, votes], 1).flatten(2).transpose(1, 2)
        seed = cells.gather(1, seeds[..., None].expand(-1, -1, cells.shape[2]))
        first = _draw(self.first(seed[..., :-2]), seed[..., -2:], embedding, votes, objectness)

        under, centre, shape = _pooled(first, cells)
        kernel = self.second(torch.cat([seed[..., :-2], under, shape], 2))
        final = _draw(kernel, centre, *dense[:3])

        under_final, _, final_shape = _pooled(F.avg_pool2d(final.detach(), 2), cells)
        quality = self.judge(torch.cat([seed[..., :-2], under, under_final, shape, final_shape], 2))
        return Masks(first, final, quality[..., 0])


def places(grid: Tensor) -> Tensor:
    """[1, 2, h, w]: x and y of each fine cell, from the image's middle."""
    ones = torch.ones_like(grid[:1, :1], dtype=torch.float32)
    x, y = ones.cumsum(3), ones.cumsum(2)
    return torch.cat([x - x.mean(), y - y.mean()], 1) / _UNIT


def _draw(kernel: Tensor, centre: Tensor, embedding: Tensor, votes: Tensor, objectness: Tensor) -> Tensor:
    """Logits [B, n, h, w], as one product: the Gaussian's square is multiplied out."""
    weights, bias, gain, sharpness = kernel.split([EMBEDDING, 1, 1, 2], 2)
    sharpness = 4 * F.softplus(sharpness)
    bias = 2 + bias - (sharpness * centre**2).sum(2, keepdim=True)
    left = torch.cat([weights, gain + 0.5, 2 * sharpness * centre, -sharpness], 2)
    right = torch.cat([embedding, F.logsigmoid(objectness), votes, votes**2], 1)
    return (left @ right.flatten(2) + bias).reshape(*kernel.shape[:2], *embedding.shape[2:])


def _pooled(logits: Tensor, cells: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Under each mask: the mean features, the mean vote, and [B, n, 4] of its area, crispness and votes' spread."""
    weights = logits.detach().flatten(2).sigmoid()
    total = weights.sum(2, keepdim=True) + 1e-3
    mean = weights @ torch.cat([cells, cells[..., -2:].detach() ** 2], 2) / total
    centre = mean[..., -4:-2]
    spread = (mean[..., -2:] - centre.detach() ** 2).clamp(min=1e-4).sqrt()
    crispness = weights.square().sum(2, keepdim=True) / total
    return mean[..., :-4], centre, torch.cat([total.log() / 3 - 1, 8 * crispness - 6, 4 * spread], 2)


def _conv(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, stride, padding=(side - stride) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _mlp(inputs: int, outputs: int) -> nn.Sequential:
    layers = nn.Linear(inputs, _QUERY), nn.Linear(_QUERY, _QUERY), nn.Linear(_QUERY, outputs)
    return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(_conv(width, width), _conv(width, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


class _Block(nn.Module):
    """A ConvNeXt block (Liu et al., 2022)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(width, width, 7, padding=3, groups=width, bias=False),
            nn.BatchNorm2d(width),
            nn.Conv2d(width, 2 * width, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(2 * width, width, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)
