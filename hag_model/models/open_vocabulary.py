"""The towers of OWL-ViT (Minderer et al., 2022), which finds boxes, and SigLIP 2 (Tschannen et al., 2025)."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor

from hag_model.core.hub import Pretrained
from hag_model.models.backbones import OWL_VIT, SIGLIP
from hag_model.models.int8 import measure_ranges
from hag_model.models.prompts import owl_tokens, siglip_words
from hag_model.models.servable import FLOATS, Servable, example_image, normalize_pixels

_CLIP_MEAN, _CLIP_STD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
_CALIBRATION_IMAGES = 8
_MASSIVE = 100  # times the median channel


def load_pretrained(kind: str, pretrained: Pretrained, **options: Any) -> Any:
    """One of transformers' models, by its class's name."""
    transformers.logging.set_verbosity_error()  # each file holds more than the part that is wanted
    transformers.logging.disable_progress_bar()
    return getattr(transformers, kind).from_pretrained(pretrained.folder(), **options).float().eval()


class ImageTower(Servable):
    min_cosine = 0.98

    def __init__(self, width: int, height: int) -> None:
        super().__init__()
        self.size = (width, height)

    def example(self) -> tuple[Tensor]:
        return (example_image(*self.size),)

    def calibration(self) -> Iterator[tuple[Tensor]]:
        return ((example_image(*self.size, seed),) for seed in range(_CALIBRATION_IMAGES))


class OwlImage(ImageTower):
    def __init__(self, width: int, height: int) -> None:
        super().__init__(width, height)
        self.owl = load_pretrained("OwlViTForObjectDetection", OWL_VIT)
        del self.owl.owlvit.text_model

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        """uint8 [1, H, W, 3] -> for each patch, its box [N, 4] as cx, cy, w, h in 0..1, and weights [N, 513].

        The weights times a text's unit vector with a 1 appended is the logit that the box shows that text.
        """
        pixels = normalize_pixels(rgb, _CLIP_MEAN, _CLIP_STD)
        grid, _ = self.owl.image_embedder(pixels, interpolate_pos_encoding=True)
        tokens, head = grid.flatten(1, 2), self.owl.class_head
        weights = torch.cat([F.normalize(head.dense0(tokens), dim=2), head.logit_shift(tokens)], 2)
        boxes = self.owl.box_predictor(tokens, grid, interpolate_pos_encoding=True)
        return boxes[0], (weights * (F.elu(head.logit_scale(tokens)) + 1))[0]


class OwlText(Servable):
    precisions, min_cosine = FLOATS, 0.999

    def __init__(self) -> None:
        super().__init__()
        owl = load_pretrained("OwlViTForObjectDetection", OWL_VIT).owlvit
        self.text, self.projection = owl.text_model, owl.text_projection

    def example(self) -> tuple[Tensor]:
        return (torch.tensor(owl_tokens("a photo of a red mug")),)

    def forward(self, tokens: Tensor) -> Tensor:
        """int64 [1, 16] -> a unit vector [512]."""
        x = self.text.embeddings(tokens)
        causal = torch.full((1, 1, x.shape[1], x.shape[1]), -1e4, device=x.device).triu(1)
        x = self.text.final_layer_norm(self.text.encoder(x, attention_mask=causal).last_hidden_state)
        return F.normalize(self.projection(x[0, tokens[0].argmax()]), dim=0)  # at the end-of-text token


class SiglipImage(ImageTower):
    def __init__(self, width: int, height: int) -> None:
        super().__init__(width, height)
        self.vision = load_pretrained("SiglipModel", SIGLIP).vision_model

    def forward(self, rgb: Tensor) -> Tensor:
        """uint8 [1, H, W, 3] -> a unit vector [768]."""
        pixels = normalize_pixels(rgb, (0.5,) * 3, (0.5,) * 3)
        return F.normalize(self.vision(pixels, interpolate_pos_encoding=self.size != (224, 224))[1])[0]

    def int8_ranges(self) -> dict[str, Tensor]:
        """A few layers have massive activations (Sun et al., 2024), which 8 bits cannot hold beside the rest."""
        reaches = {
            name: (span, span.abs().amax(0))
            for name, span in measure_ranges(self, self.calibration()).items()
        }
        return {
            name: span for name, (span, reach) in reaches.items() if reach.max() < _MASSIVE * reach.median()
        }


class SiglipText(Servable):
    precisions, min_cosine = FLOATS, 0.999

    def __init__(self) -> None:
        super().__init__()
        self.text = load_pretrained("SiglipModel", SIGLIP).text_model
        self.positions = self.text.embeddings.position_embedding.weight
        del self.text.embeddings  # most of the weights, of which a name needs a few rows

    def example(self) -> tuple[Tensor]:
        return (torch.tensor(siglip_words("a photo of a red mug")),)

    def forward(self, words: Tensor) -> Tensor:
        """Each token's embedding [1, 64, 768] -> a unit vector [768]."""
        x = self.text.encoder(words + self.positions).last_hidden_state
        return F.normalize(self.text.head(self.text.final_layer_norm(x)[:, -1]))[0]
