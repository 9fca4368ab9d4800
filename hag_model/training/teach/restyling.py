"""Other objects of a target's kind, made from its one cut-out."""

from collections.abc import Callable

import cv2
import numpy as np

from hag_model.training.synthesis.pasting import CutOut
from hag_model.training.synthesis.views import TrainingView, log_uniform
from hag_model.training.teach.targets import TrainingTarget


def restyled(target: TrainingTarget, rng: np.random.Generator) -> CutOut:
    """Other proportions and shade, and at times a part of another colour."""
    cut_out = target.cut_out
    if target.is_tool and rng.random() < 0.6:
        cut_out = with_slimmer_head(cut_out, log_uniform(rng, 0.7, 1.5), log_uniform(rng, 0.3, 1))
    view = cut_out.view
    rgb = _repainted(view.rgb, rng)
    if rng.random() < 0.3:
        rgb = np.where(view.targets[0, ..., None] > 0, _repainted(view.rgb, rng), rgb)
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 180), 1)[:, :2]
    linear = turn.T @ np.diag([1, log_uniform(rng, 0.4, 1)]) @ turn
    size = np.array(rgb.shape[1::-1])
    affine = np.column_stack([linear, size / 2 - linear @ size / 2])
    painted = CutOut(TrainingView(rgb, view.targets, view.weights), cut_out.silhouette, cut_out.scale)
    return _moved(painted, lambda pixels: cv2.warpAffine(pixels, affine, size.tolist()))


def with_slimmer_head(tool: CutOut, handle_width: float, head_width: float) -> CutOut:
    """Each end's width is multiplied by its own factor, so that being slim is no sign of a handle."""
    part = tool.view.targets[0] > 0
    handle, head = (np.argwhere(mask).mean(axis=0) for mask in (part, tool.silhouette & ~part))
    axis = head - handle
    pixels = np.moveaxis(np.indices(part.shape), 0, 2)
    along = (pixels - handle) @ axis / (axis @ axis + 1e-6)  # 0 at the handle, 1 at the head
    spine = handle + along[..., None] * axis
    widths = np.interp(along, (0.2, 0.7), (handle_width, head_width))
    rows, columns = np.moveaxis(spine + (pixels - spine) / widths[..., None], 2, 0).astype(np.float32)
    return _moved(tool, lambda pixels: cv2.remap(pixels, columns, rows, cv2.INTER_LINEAR))


def _moved(cut_out: CutOut, move: Callable[[np.ndarray], np.ndarray]) -> CutOut:
    return CutOut(cut_out.view.moved(move), move(cut_out.silhouette * np.uint8(255)) > 0, cut_out.scale)


def _repainted(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As it was, or the same shading in a random colour between black and white."""
    if rng.random() < 0.8:
        return rgb
    grey = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)
    shading = np.linspace(0, 1, 256) ** rng.uniform(0.5, 1.5)
    colour = 255 * log_uniform(rng, 0.12, 1.3) * (1 - rng.random() * rng.random(3))
    return (shading[:, None] * colour).clip(0, 255).astype(np.uint8)[grey]
