"""Contact sheets: rows of small pictures under labels."""

from collections.abc import Sequence

import cv2
import numpy as np

from hag_model.drawing.overlay import blend_heat
from hag_model.media.image import resize

_TILE, _LABEL, _LETTER = 144, 18, 7  # pixels
_BOX, _OUTLINE = (40, 255, 90), (255, 210, 0)


def box_tile(rgb: np.ndarray, boxes: np.ndarray, outlined: bool) -> np.ndarray:
    """`boxes` is [N, 4]: left, top, right, bottom in sides of the image. Empty ones are not drawn."""
    tile = resize(rgb, _TILE, _TILE)
    for left, top, right, bottom in (boxes * _TILE).round().astype(int).tolist():
        if right > left:
            cv2.rectangle(tile, (left, top), (right, bottom), _BOX)
    if outlined:
        cv2.rectangle(tile, (1, 1), (_TILE - 2, _TILE - 2), _OUTLINE, 3)
    return tile


def heat_tile(rgb: np.ndarray, heatmap: np.ndarray) -> np.ndarray:
    return blend_heat(resize(rgb, _TILE, _TILE), resize(heatmap, _TILE, _TILE))


def contact_tile(rgb: np.ndarray, part: np.ndarray, heatmap: np.ndarray, missed: bool) -> np.ndarray:
    outlines = cv2.findContours(
        (resize(part.astype(np.float32), _TILE, _TILE) > 0.2).view(np.uint8),
        cv2.RETR_LIST,
        cv2.CHAIN_APPROX_SIMPLE,
    )[0]
    tile = cv2.drawContours(heat_tile(rgb, heatmap), outlines, -1, (255, 255, 255))
    return box_tile(tile, np.zeros((0, 4)), outlined=missed)


def captioned(tile: np.ndarray, caption: str) -> np.ndarray:
    tile[-_LABEL:] //= 3
    _write(tile[-_LABEL:], caption)
    return tile


def sheet(rows: Sequence[tuple[str, Sequence[np.ndarray]]], legend: str = "") -> np.ndarray:
    """uint8 RGB, from (label, tiles) for each row."""
    width = max(_TILE * max(len(tiles) for _, tiles in rows), _LETTER * len(legend))
    canvas, foot = (
        np.zeros((len(rows), _LABEL + _TILE, width, 3), np.uint8),
        np.zeros((_LABEL, width, 3), np.uint8),
    )
    for strip, (label, tiles) in zip(canvas, rows, strict=True):
        strip[_LABEL:, : _TILE * len(tiles)] = np.hstack(tiles)
        _write(strip, label)
    _write(foot, legend)
    return np.concatenate([*canvas, foot] if legend else list(canvas))


def _write(strip: np.ndarray, label: str) -> None:
    text = label.encode(errors="replace").decode()  # a file's name need not be valid Unicode
    cv2.putText(strip, text, (3, _LABEL - 5), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255, 255, 255), 1, cv2.LINE_AA)
