"""Depth images. Their units are defined here and nowhere else (REP 118)."""

from pathlib import Path

import numpy as np
from PIL import Image

from hag_model.core.errors import HagError
from hag_model.media.image import open_image

MILLIMETRE = 0.001
_SATURATED = 65535  # some cameras mark a hole so


def depth_in_metres(raw: np.ndarray, scale: float = MILLIMETRE) -> np.ndarray:
    """float32 metres [H, W], NaN where nothing was measured, from float metres or uint16 steps of `scale`."""
    _check(raw, "Depth")
    metres = raw.astype(np.float32)
    if raw.dtype.kind == "u":
        metres *= scale
        metres[(raw == 0) | (raw == _SATURATED)] = np.nan
    else:  # a driver may have turned that mark into metres
        metres[~((metres > 0) & (metres < np.inf)) | (np.abs(metres - _SATURATED * MILLIMETRE) < 1e-4)] = (
            np.nan
        )
    return metres


def depth_in_steps(metres: np.ndarray, scale: float = MILLIMETRE) -> np.ndarray:
    """uint16 [H, W], 0 where nothing was measured or the value does not fit."""
    steps = metres / scale
    return np.where(steps < _SATURATED - 0.5, steps, 0).round().astype(np.uint16)


def depth_values(image: Image.Image, source: object) -> np.ndarray:
    """An opened depth image as uint16 or float32 [H, W]."""
    raw = np.asarray(image)
    _check(raw, str(source))
    return raw


def read_depth(path: Path, scale: float = MILLIMETRE) -> np.ndarray:
    """Metres from a 16-bit PNG, or a float TIFF in metres."""
    with open_image(path) as image:
        return depth_in_metres(depth_values(image, path), scale)


def _check(raw: np.ndarray, subject: str) -> None:
    if raw.ndim != 2 or not (raw.dtype.kind == "f" or (raw.dtype.kind, raw.dtype.itemsize) == ("u", 2)):
        raise HagError(
            f"{subject} must be one channel of uint16 millimetres or float metres, not {raw.dtype} {raw.shape}."
        )
