"""SAM 2.1 (Ravi et al., 2024) at a smaller size than it was trained at, which is enough for a close-up."""

from typing import Any

import torch
import transformers
from torch import Tensor

from hag_model.models.backbones import SAM
from hag_model.models.open_vocabulary import ImageTower, load_pretrained
from hag_model.models.preprocessing import Preprocessing
from hag_model.models.servable import FLOATS, Servable, example_image, normalize_pixels


def _load_sam(side: int) -> Any:
    transformers.logging.set_verbosity_error()
    config: Any = transformers.Sam2Config.from_pretrained(SAM.folder())
    config.prompt_encoder_config.image_size = side
    config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
    # OpenVINO converts fused attention wrongly where there is one head, as in the first block.
    return load_pretrained("Sam2Model", SAM, config=config, attn_implementation="eager")


class SamEncoder(ImageTower):
    def __init__(self, side: int) -> None:
        super().__init__(side, side)
        self.sam = _load_sam(side)

    def forward(self, rgb: Tensor) -> tuple[Tensor, ...]:
        """uint8 [1, side, side, 3] -> features [1, h, w, C] at strides 4, 8 and 16."""
        scaling = Preprocessing()
        maps = self.sam.get_image_embeddings(normalize_pixels(rgb, scaling.mean, scaling.std))
        return tuple(level.permute(0, 2, 3, 1) for level in maps)


class SamDecoder(Servable):
    precisions = FLOATS

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side, self.sam = side, _load_sam(side)

    def example(self) -> tuple[Tensor, ...]:
        features = SamEncoder(self.side)(example_image(self.side, self.side))
        points = self.side * torch.tensor([[0.7, 0.67], [0, 0], [0, 0]])
        return *(level.detach().contiguous() for level in features), points, torch.tensor([1, -1, -1])

    def forward(
        self, fine: Tensor, middle: Tensor, coarse: Tensor, points: Tensor, labels: Tensor
    ) -> tuple[Tensor, Tensor]:
        """One prompt -> three readings of it: logits [3, side / 4, side / 4], and each one's predicted IoU.

        `points` is [3, 2] in pixels. A label is 1 on the thing, 2 and 3 at its box's corners, and -1 if unused.
        """
        found = self.sam(
            image_embeddings=[level.permute(0, 3, 1, 2) for level in (fine, middle, coarse)],
            input_points=points[None, None],
            input_labels=labels[None, None],
            multimask_output=True,
        )
        return found.pred_masks[0, 0], found.iou_scores[0, 0]
