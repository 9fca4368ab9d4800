"""The pictures that `hag ground --out` saves."""

from dataclasses import dataclass
from pathlib import Path

import cv2

from hag_model.core.storage import file_name, refuse_overwrite
from hag_model.drawing.overlay import draw_answer
from hag_model.grasping import GraspSettings
from hag_model.media.image import write_image
from hag_model.pipeline.records import Answer, Query, describe_query


@dataclass(frozen=True)
class ResultsFolder:
    path: Path
    settings: GraspSettings
    overwrite: bool

    def save(self, name: str, query: Query, answer: Answer) -> None:
        """`overlays/<action>/<name>.jpg` and `heatmaps/<action>/<name>.png`, with any object after the action."""
        heatmap, folder = answer.heatmap, Path(*map(file_name, filter(None, (query.action, query.object))))
        overlay = draw_answer(answer, self.settings, describe_query(query.action, query.object))
        pictures = {
            self.path / "overlays" / folder / f"{name}.jpg": overlay,
            self.path / "heatmaps" / folder / f"{name}.png": cv2.convertScaleAbs(heatmap, alpha=255),
        }
        for path in pictures:
            refuse_overwrite(path, self.overwrite)
        for path, pixels in pictures.items():
            write_image(path, pixels)
