"""The live model's frozen half: the first blocks of DINOv2."""

from typing import Any

import timm
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from hag_model.models.backbones import Backbone
from hag_model.models.live.gate import Gate, merge_patches
from hag_model.models.preprocessing import Preprocessing


class Encoder(nn.Module):
    """Patch features from each block in `taps`, counted from 1. The blocks after the last never run."""

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        backbone: Backbone,
        taps: tuple[int, ...],
        preprocessing: Preprocessing,
        gate: Gate | None = None,
    ) -> None:
        super().__init__()
        weights = {name: value.float() for name, value in load_file(backbone.weights()).items()}
        with torch.device("meta"):  # no random weights are ever made
            vit: Any = timm.create_model(backbone.name)
        vit.load_state_dict(weights, assign=True)
        self.taps, self.gate = taps, gate
        self.fixed_shapes = False  # whether merged patches are masked and not dropped: slower, but exportable
        self.patch: int = vit.patch_embed.patch_size[0]
        self.channels = vit.embed_dim * len(taps)
        self.embed = vit.patch_embed.proj
        self.blocks = vit.blocks[: max(taps)]
        self.class_token = nn.Parameter(vit.cls_token + vit.pos_embed[:, :1])
        grid = vit.pos_embed[:, 1:].unflatten(1, vit.patch_embed.grid_size)
        self.positions = nn.Parameter(grid.permute(0, 3, 1, 2).contiguous())
        self.register_buffer("mean", 255 * torch.tensor(preprocessing.mean).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(preprocessing.std).view(3, 1, 1))
        self.requires_grad_(False).eval()

    def forward(self, rgb: Tensor) -> Tensor:
        """uint8 [B, H, W, 3] -> [B, channels, H / 14, W / 14]. With a gate, B is 1."""
        patches = self.embed((rgb.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.std)
        batch, _, rows, columns = patches.shape
        patches = patches + F.interpolate(self.positions, (rows, columns), mode="bilinear")
        tokens = torch.cat([self.class_token.expand(batch, -1, -1), patches.flatten(2).transpose(1, 2)], 1)
        tapped, bias, sources = [], None, None
        for number, block in enumerate(self.blocks, start=1):
            tokens = block(tokens, attn_mask=bias)
            if number in self.taps:
                normed = self._normed(tokens)
                tapped.append(normed[:, 1:] if sources is None else normed.index_select(1, sources))
            if self.gate and number == self.gate.after:
                keep = (
                    self.gate(self._normed(tokens[:, 1:]).reshape(1, rows, columns, -1).permute(0, 3, 1, 2))
                    > 0
                )
                tokens, bias, sources = merge_patches(tokens, keep, self.fixed_shapes)
        return torch.cat(tapped, 2).transpose(1, 2).reshape(batch, self.channels, rows, columns)

    def _normed(self, tokens: Tensor) -> Tensor:
        return F.layer_norm(tokens, (self.embed.out_channels,))
