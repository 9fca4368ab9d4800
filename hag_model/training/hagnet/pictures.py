"""What preparation and training show of their work."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hag_model.core.storage import atomic_write
from hag_model.drawing.sheets import box_tile, contact_tile, heat_tile, sheet
from hag_model.media.image import write_image
from hag_model.models.hagnet.model import HagNetModel
from hag_model.training.hagnet.clips import PreparedClip, read_picture
from hag_model.training.hagnet.features import Features
from hag_model.training.hagnet.prepare import Prepared
from hag_model.training.teach.inputs import review_paths

SHEET, LEFT_OUT, REVIEW = "keyframes.jpg", "left_out.txt", "review"
_CLIPS, _FRAMES, _HEATMAPS = 48, 10, 8


def write_report(prepared: Prepared, folder: Path) -> None:
    """The sheet has a row a clip, with its object, then its frames and their hands, keyframes outlined.
    The list names each clip that is not used, and why. Each clip's contact has a picture of its own."""
    rows = []
    for clip in _spread(prepared.training, _CLIPS):
        keyframes = prepared.keyframes[clip]
        shown = _spread(keyframes, _FRAMES // 2)
        shown += _spread([index for index in range(len(clip)) if index not in shown], _FRAMES - len(shown))
        tiles = [
            box_tile(read_picture(clip.frame(index)), clip.boxes[index], index in keyframes)
            for index in sorted(shown)
        ]
        if contact := prepared.contacts.get(clip):
            rgb, part = contact.close_up()
            at_rest = contact_tile(rgb, part, part.astype(np.float32), missed=False)
        else:
            at_rest = box_tile(read_picture(clip.object_pictures[0]), np.zeros((0, 4)), False)
        rows.append((clip.demonstration.name, [at_rest, *tiles]))
    write_image(folder / SHEET, sheet(rows))
    drawn = [one for one in (*prepared.contacts.values(), *prepared.unclear) if one.review.is_file()]
    paths = review_paths([one.demonstration.clip for one in drawn], folder / REVIEW)
    for contact, path in zip(drawn, paths, strict=True):
        with atomic_write(path) as partial:
            shutil.copyfile(contact.review, partial)
    with atomic_write(folder / LEFT_OUT) as partial:
        lines = [f"{name}: {reason}\n" for name, reason in prepared.left_out.items()]
        partial.write_text("".join(lines), encoding="utf-8", errors="replace")


def sample_heatmaps(
    model: HagNetModel, clips: Sequence[PreparedClip], actions: Sequence[str], features: Features
) -> np.ndarray:
    """uint8 RGB: a few clips' objects, each under the heatmap of its action."""
    rows = []
    for clip in _spread(clips, _HEATMAPS):
        picture, action = clip.object_pictures[0], clip.demonstration.action
        heat = model.heatmaps(features.of([picture])[0].to(features.device), [actions.index(action)])[0]
        rows.append(sheet([(action, [heat_tile(read_picture(picture), heat.numpy())])]))
    return np.hstack(rows)


def _spread[Item](items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` of `items`, evenly spaced."""
    return [items[round(index)] for index in np.linspace(0, len(items) - 1, min(count, len(items)))]
