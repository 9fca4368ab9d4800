"""A picture with its objects numbered, as it is kept between the stages."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from hag_model.core.storage import atomic_write
from hag_model.media.image import read_image

UNKNOWN = 255  # in `instances`: a pixel that may be on an object, though on none of those numbered


@dataclass(frozen=True)
class Example:
    rgb: np.ndarray  # uint8 [H, W, 3]
    instances: np.ndarray  # uint8 [H, W]: 0 on what is no object
    depth: np.ndarray | None = None  # float32 metres [H, W], exact
    focal: float = 0.0  # pixels

    def write(self, path: Path) -> None:
        Image.fromarray(self.rgb).save(jpeg := io.BytesIO(), "jpeg", quality=93)
        steps = np.zeros(0) if self.depth is None else (self.depth * 1e4).clip(max=65535).astype(np.uint16)
        colour = np.frombuffer(jpeg.getvalue(), np.uint8)
        with atomic_write(path, durable=False) as partial:
            np.savez_compressed(partial, rgb=colour, instances=self.instances, depth=steps, focal=self.focal)

    @classmethod
    def read(cls, path: Path) -> "Example":
        with np.load(path) as file:
            depth = steps / np.float32(1e4) if (steps := file["depth"]).size else None
            return cls(read_image(file["rgb"].tobytes()), file["instances"], depth, float(file["focal"]))
