"""Photos on which an action must not happen: what `--not` names."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hag_model.core.cache import file_identity
from hag_model.core.errors import HagError
from hag_model.grasping.settings import DEFAULT_SETTINGS
from hag_model.media.image import read_image, shrink
from hag_model.runtime.grounder import Grounder
from hag_model.training.synthesis.views import TrainingView

_SIDE = 1280
_BOX_WEIGHT = 7  # a box has few pixels beside those of the parts
_BOXED = re.compile(r"(.+)@(\d+),(\d+),(\d+),(\d+)")


@dataclass(frozen=True)
class DarkPhoto:
    path: Path
    box: tuple[int, ...] = ()  # left, top, right, bottom in its pixels, if only that must stay dark

    @classmethod
    def parse(cls, text: str) -> "DarkPhoto":
        """From `PHOTO` or `PHOTO@L,T,R,B`."""
        match = None if Path(text).exists() else _BOXED.fullmatch(text)
        photo = cls(Path(match[1]), tuple(map(int, match.groups()[1:]))) if match else cls(Path(text))
        if not photo.view.weights.any():
            raise HagError(f"The box in {text} holds none of the photo. Write PHOTO@LEFT,TOP,RIGHT,BOTTOM.")
        return photo

    @property
    def identity(self) -> tuple[object, ...]:
        return file_identity(self.path), self.box

    @cached_property
    def view(self) -> TrainingView:
        """It has weight only where it must stay dark."""
        full = read_image(self.path)
        view = TrainingView.negative(shrink(full, _SIDE), 1)
        if self.box:
            left, top, right, bottom = (round(at * len(view.rgb) / len(full)) for at in self.box)
            view.weights[:] = 0
            view.weights[:, top:bottom, left:right] = _BOX_WEIGHT
        return view

    def lights_up(self, grounder: Grounder, action: str) -> bool:
        heat = grounder.raw_heatmaps(self.view.rgb, [action])[action]
        return bool(heat[self.view.weights[0] > 0].max() >= DEFAULT_SETTINGS.threshold)
