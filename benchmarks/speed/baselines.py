"""What the product is timed against. Their heads are untrained, which changes no timing."""

from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.speed.inputs import frame
from benchmarks.speed.timing import Work
from hag_model.core.settings import read_yaml
from hag_model.models.backbones import RESNET50
from hag_model.models.model_file import Action, ModelFile

if TYPE_CHECKING:
    from hag_model.models.hagnet.model import HagNetModel

_PAPER = Path(__file__).parents[2] / "config" / "hagnet_opra.yaml"
_ACTIONS = 7


def paper_hagnet() -> "HagNetModel":
    from hag_model.models.hagnet.model import HagNetModel
    from hag_model.models.hagnet.settings import ModelSettings

    settings = {key: value for key, value in read_yaml(_PAPER).items() if key in ModelSettings.model_fields}
    return HagNetModel(2048, _ACTIONS, ModelSettings.model_validate(settings)).eval()


def paper_hagnet_file() -> ModelFile:
    return paper_hagnet().to_file([Action(name=f"a{n}", graspable=False) for n in range(_ACTIONS)], RESNET50)


def plain_hagnet() -> Work:
    """The paper's procedure: eager fp32, one action a pass, and autograd with the weights' gradients."""
    import torch

    from hag_model.models.hagnet.backbone import load_backbone
    from hag_model.models.hagnet.heatmaps import eq19

    backbone, network, rgb = load_backbone(RESNET50), paper_hagnet().network, frame(224, 224)[0]

    def work() -> object:
        maps = backbone(torch.tensor(rgb)[None]).requires_grad_()
        network.zero_grad()
        network.object_branch(maps, torch.tensor([0]))[1][0, 0].backward()
        return eq19(maps[0].detach(), maps.grad[0])

    return work


def eager_vit() -> Work:
    """ViT-S/16 in fp32 with two 3x3 convolutions on top: the shape of LOCATE."""
    import timm
    import torch
    from torch import nn

    vit = timm.create_model("vit_small_patch16_224", num_classes=0, global_pool="").eval()
    layers = [layer for _ in range(2) for layer in (nn.Conv2d(384, 384, 3, padding=1), nn.ReLU())]
    head, rgb = nn.Sequential(*layers, nn.Conv2d(384, _ACTIONS, 1)), frame(224, 224)[0]

    @torch.inference_mode()
    def work() -> object:
        tokens = vit(torch.tensor(rgb).permute(2, 0, 1)[None] / 255)[:, 1:]
        maps = head(tokens.transpose(1, 2).unflatten(2, (14, 14)))
        return nn.functional.interpolate(maps[:, :1], (224, 224), mode="bilinear")

    return work
