"""The colours of an object, from its pixels."""

import cv2
import numpy as np

from hag_model.selection.vocabulary import COLOURS

# Degrees of hue at which each is purest. Between two of them, a pixel is some of both.
_HUES = {
    "red": (-12, 6),
    "orange": (19, 32),
    "yellow": (44, 64),
    "green": (80, 180),
    "blue": (202, 245),
    "purple": (265, 295),
    "pink": (318, 336),
}


def white_of(rgb: np.ndarray) -> np.ndarray:
    """RGB [3] of a white thing in this picture, from its brightest pixels. Their tint is trusted only so far."""
    pixels = rgb[:: 1 + len(rgb) // 100, :: 1 + len(rgb) // 100].reshape(-1, 3)
    darkest = pixels.min(axis=1)
    bright = pixels[darkest >= np.quantile(darkest, 0.97)].mean(axis=0) + 1
    return max(bright.max(), 110) * (bright / bright.max()).clip(min=0.82)


def colour_shares(pixels: np.ndarray, white: np.ndarray) -> np.ndarray:
    """[len(COLOURS)], of uint8 RGB `pixels` [N, 3]. `white` is `white_of` their picture."""
    hue, saturation, value = cv2.cvtColor(
        (pixels[None] / white).clip(max=1).astype(np.float32), cv2.COLOR_RGB2HSV
    )[0].T
    knots = [(degrees + turn, name) for turn in (0, 360) for name, span in _HUES.items() for degrees in span]
    hued = {
        name: np.interp(hue, [at for at, _ in knots], [float(of == name) for _, of in knots])
        for name in _HUES
    }
    vivid = _ramp(saturation, 0.14, 0.38) * _ramp(value * saturation, 0.04, 0.14)
    shares = {name: vivid * share for name, share in hued.items()}
    dull, pale = (
        1 - _ramp(value * saturation, 0.3, 0.55),
        (1 - _ramp(saturation, 0.4, 0.65)) * _ramp(value, 0.5, 0.8),
    )
    shares["brown"], shares["orange"] = shares["orange"] * dull, shares["orange"] * (1 - dull)
    shares["pink"], shares["red"] = shares["pink"] + shares["red"] * pale, shares["red"] * (1 - pale)
    dark, light = 1 - _ramp(value, 0.22, 0.42), _ramp(value, 0.5, 0.75)
    shares |= {
        "black": (1 - vivid) * dark,
        "white": (1 - vivid) * light,
        "grey": (1 - vivid) * (1 - dark - light),
    }
    return np.array([shares[name].mean() for name in COLOURS])


def _ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return ((values - low) / (high - low)).clip(0, 1)
