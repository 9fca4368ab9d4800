"""Many training views from a few targets. Everything in them comes from the clips, or is made up."""

from collections.abc import Sequence

import numpy as np

from hag_model.media.masks import box_of
from hag_model.models.preprocessing import Preprocessing
from hag_model.training.synthesis.backgrounds import clutter, table_top
from hag_model.training.synthesis.pasting import paste
from hag_model.training.synthesis.views import Framing, TrainingView, degrade, log_uniform, reframed
from hag_model.training.teach.dark_photos import DarkPhoto
from hag_model.training.teach.restyling import restyled
from hag_model.training.teach.targets import TrainingTarget

DARK_VIEWS = 24  # for each photo
_SIDE = 224
_LENGTHS = (50.0, 215.0)  # of the object in a view, in pixels
_FAR = 26.0  # and in the few views that show it as a camera over a whole table does


class TargetViews:
    def __init__(self, targets: Sequence[TrainingTarget]) -> None:
        self._targets = targets

    def __call__(self, rng: np.random.Generator) -> TrainingView:
        target = self._targets[int(rng.integers(len(self._targets)))]
        length = log_uniform(rng, *((_FAR, _LENGTHS[0]) if rng.random() < 0.15 else _LENGTHS))
        choice = rng.random()
        if choice < 0.1:
            view = _in_place(target, _as_filmed(target) * log_uniform(rng, 0.8, 1.25), rng)
        elif choice < 0.3 or (choice < 0.9 and target.is_all_part):
            view = _in_place(target, length, rng)
        elif choice < 0.9 or not target.people:
            view = _pasted(target, length, rng)
        else:
            view = _person(target, rng)
        return TrainingView(degrade(view.rgb, rng), view.targets, view.weights)


class DarkViews:
    """Photos on which the action must not happen, from as far and as near as a model may see them."""

    def __init__(self, photos: Sequence[DarkPhoto]) -> None:
        self._photos = photos

    def __call__(self, rng: np.random.Generator) -> TrainingView:
        photo = self._photos[int(rng.integers(len(self._photos)))]
        height, width = photo.view.rgb.shape[:2]
        low, high = box_of(photo.view.weights[0] > 0).reshape(2, 2)
        zoom = log_uniform(rng, 0.5, 3 if photo.box else 1.4)
        centre = low + (high - low) * rng.uniform(0.2, 0.8, 2)
        return _crop(
            photo.view, tuple(centre), zoom * Preprocessing().working_size(width, height)[0] / width, rng
        )


def _as_filmed(target: TrainingTarget) -> float:
    """The object's length when the model is shown the clip's whole frame."""
    height, width = target.scene.rgb.shape[:2]
    return min(target.length * Preprocessing().working_size(width, height)[0] / width, _LENGTHS[1])


def _in_place(target: TrainingTarget, length: float, rng: np.random.Generator) -> TrainingView:
    return _crop(target.scene, target.centre, length / target.length, rng)


def _pasted(target: TrainingTarget, length: float, rng: np.random.Generator) -> TrainingView:
    if rng.random() < 0.5:
        ground = TrainingView.negative(table_top((_SIDE, _SIDE), rng), 1)
    else:
        height, width = target.scene.rgb.shape[:2]
        somewhere = (rng.uniform(0, width), rng.uniform(0, height))
        ground = _crop(target.scene, somewhere, log_uniform(rng, 400, 1200) / max(width, height), rng)
    ground = paste(ground, [clutter((), 1, rng) for _ in range(rng.integers(3))], rng, (20, 85))
    return paste(
        ground,
        [restyled(target, rng) for _ in range(1 if length > 90 else 2)],
        rng,
        (length, length),
    )


def _person(target: TrainingTarget, rng: np.random.Generator) -> TrainingView:
    frame, hand = target.people[rng.integers(len(target.people))]
    return _crop(frame, hand, log_uniform(rng, 0.6, 1.5), rng)


def _crop(
    view: TrainingView, centre: tuple[float, float], scale: float, rng: np.random.Generator
) -> TrainingView:
    return reframed(view, (_SIDE, _SIDE), rng, Framing(shift=0.12, any_angle=0.4), centre, scale)
