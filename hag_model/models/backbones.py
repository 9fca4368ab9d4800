"""The pretrained networks: which ones, at which revision, and where their weights are."""

from pathlib import Path

from pydantic import Field
from safetensors import safe_open

from hag_model.core.hub import Pretrained
from hag_model.core.settings import Settings
from hag_model.core.storage import ASSETS

_WEIGHTS = "model.safetensors"


class Backbone(Settings):
    """A timm model, pinned to a revision of its repository on the Hugging Face hub."""

    name: str = Field(pattern=r"^\w[\w.]*$")
    revision: str = Field(pattern=r"^[0-9a-f]{40}$")

    @property
    def int8_ranges(self) -> Path:
        """The activation ranges that ship for it, if any do."""
        return ASSETS / f"int8-{self.revision[:12]}.safetensors"

    @property
    def pretrained(self) -> Pretrained:
        return Pretrained(f"timm/{self.name}", self.revision, (_WEIGHTS,))

    def weights(self) -> Path:
        return self.pretrained.folder() / _WEIGHTS

    def width_and_patch(self) -> tuple[int, int]:
        """A vision transformer's channels, and the side of its patches in pixels, as its weights have them."""
        with safe_open(self.weights(), framework="numpy") as file:
            width, _, patch, _ = file.get_slice("patch_embed.proj.weight").get_shape()
        return width, patch


DINOV2_SMALL = Backbone(
    name="vit_small_patch14_dinov2.lvd142m", revision="4610ca143709d58a633b6397a74412c2c3842454"
)
RESNET50 = Backbone(name="resnet50.tv_in1k", revision="78f3ecfdb38e06d9b8397f662e7ab8fee96026fa")
OWL_VIT = Pretrained(
    "google/owlvit-base-patch32",
    "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    ("config.json", "merges.txt", "vocab.json", _WEIGHTS),
)
SIGLIP = Pretrained(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    ("config.json", "tokenizer.json", _WEIGHTS),
)
SAM = Pretrained("facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5")
