"""A live model as one ONNX file, for TensorRT and other runtimes."""

import json
import warnings
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hag_model.core.storage import atomic_write
from hag_model.media.image import resize_steps
from hag_model.media.masks import MASK_LEVEL
from hag_model.models.model_file import PEOPLE, ModelFile, read_model
from hag_model.runtime.grounder import PERSON_THRESHOLD, ROBOT_THRESHOLD
from hag_model.runtime.live_engine import live_recipes


class _CameraToHeatmaps(nn.Module):
    """What `Grounder.heatmaps` does, for one size of image."""

    def __init__(self, model: ModelFile, size: tuple[int, int]) -> None:
        super().__init__()
        self.encoder, self.heads = (recipe.build() for recipe in live_recipes((model, read_model(PEOPLE))))
        self.encoder.get_submodule("encoder").fixed_shapes = True  # type: ignore[assignment]
        self.steps = resize_steps(size, model.spec.preprocessing.working_size(*size))

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        pixels = rgb.float().permute(0, 3, 1, 2)  # TensorRT allows uint8 only before a cast
        for width, height in self.steps:
            pixels = F.interpolate(pixels, (height, width), mode="bilinear").round()
        pixels = pixels.permute(0, 2, 3, 1)
        maps = self.heads(self.encoder(pixels), pixels)[None]
        people = (maps[:, -3:-1].amax(1, keepdim=True) > PERSON_THRESHOLD).float()
        either = people.maximum((maps[:, -1:] > ROBOT_THRESHOLD).float())
        heat, people, either = (
            F.interpolate(small, rgb.shape[1:3], mode="bilinear") for small in (maps[:, :-3], people, either)
        )
        return heat * (either <= MASK_LEVEL), people[:, 0] > MASK_LEVEL


def export_onnx(model: ModelFile, size: tuple[int, int], path: Path) -> None:
    """`rgb`, uint8 [1, H, W, 3] at `size` (width, height) -> `heatmaps` [1, actions, H, W], `people` [1, H, W]."""
    example = torch.zeros(1, size[1], size[0], 3, dtype=torch.uint8)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            _CameraToHeatmaps(model, size).eval(),
            (example,),
            input_names=["rgb"],
            output_names=["heatmaps", "people"],
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    program.model.metadata_props.update(
        actions=json.dumps(model.spec.action_names),
        graspable=json.dumps([action.graspable for action in model.spec.actions]),
    )
    with atomic_write(path) as partial:
        program.save(partial, external_data=False)
