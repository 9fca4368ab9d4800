"""Training views from the labelled pictures: reframed, with objects, people and robots laid over them."""

from pathlib import Path

import cv2
import numpy as np

from hag_model.media.image import resize
from hag_model.training.synthesis.annotations import emphasis
from hag_model.training.synthesis.backgrounds import table_top
from hag_model.training.synthesis.pasting import CutOut, paste
from hag_model.training.synthesis.views import Framing, TrainingView, degrade, log_uniform, reframed
from tools.composited import draw_hand
from tools.starter.labels import ACTIONS, CHANNELS, Labelled

# How often each source is the picture under a view, and how often it gives an object or a body to lay over one.
_SHARES = {
    "tables": 16, "cabinets": 2, "umd": 4, "doors": 13, "oxford": 1, "demos": 5, "gloves": 2, "people": 1.5,
    "coco": 5, "imagenet": 7, "groceries": 3, "rooms": 3, "pots": 7, "mugs": 5, "cups": 2, "office": 2,
    "tools": 3, "utensils": 3, "droid": 9, "robots": 4, "bare": 2,
}  # fmt: skip
_OBJECTS = {
    "tables": 3, "umd": 3, "mugs": 5, "cups": 2, "pots": 3, "tools": 2, "utensils": 3, "coco": 1, "imagenet": 3,
    "groceries": 3, "office": 1, "robots": 1,
}  # fmt: skip
_BODIES = {"demos": 4, "gloves": 3, "people": 1, "oxford": 0.5, "groceries": 0.5, "arms": 4, "robots": 1}
OF_HANDLES = ("pots", "mugs", "cups", "tools", "utensils")  # whose pictures count thrice if one is marked
_GROUNDS = ("tables", "droid", "robots", "demos", "rooms", "office", "bare")  # on which things are pasted
_SIZES = {(448, 336): 10, (518, 294): 4, (224, 224): 5, (280, 280): 3}
_PERSON = CHANNELS.index("person")


class StarterViews:
    """A source's folder under a later one of `labels` replaces that under an earlier one."""

    def __init__(self, *labels: Path) -> None:
        self._paths = {
            folder.name: sorted(folder.glob("*.npz")) for root in labels for folder in root.iterdir()
        }

        for source in OF_HANDLES:
            self._paths[source] += 2 * [path for path in self._paths[source] if _has_handle(path)]

    def __call__(self, rng: np.random.Generator) -> TrainingView:
        source, size = _draw(_SHARES, rng), list(_SIZES)[rng.choice(len(_SIZES), p=_odds(_SIZES))]
        if source == "bare":
            view = TrainingView.negative(table_top(size, rng), len(CHANNELS))
        else:
            view = _reframed(
                _dressed(self._read(source, rng), rng), size, rng, upright=source in ("doors", "rooms")
            )
        if source == "bare" or rng.random() < (0.55 if source in _GROUNDS[1:] else 0.12):
            cut_outs = filter(None, (self._cut_out(rng) for _ in range(rng.integers(2, 8))))
            view = paste(view, list(cut_outs), rng, (22, 110))
        if rng.random() < 0.2:
            view = _laid_over(view, _reframed(_dressed(self._read(_draw(_BODIES, rng), rng), rng), size, rng))
        if rng.random() < 0.02:
            view = _with_drawn_arm(view, rng)
        if size[0] > 300 and rng.random() < 0.04:  # as a model with a square input sees a scene
            view = view.moved(lambda pixels: resize(pixels, 224, 224))
        view.weights[: len(ACTIONS)] *= emphasis(view.targets[: len(ACTIONS)])
        return TrainingView(degrade(view.rgb, rng), view.targets, view.weights)

    def _read(self, source: str, rng: np.random.Generator) -> Labelled:
        return Labelled.read(self._paths[source][rng.integers(len(self._paths[source]))])

    def _cut_out(self, rng: np.random.Generator) -> CutOut | None:
        source = _draw(_OBJECTS, rng)
        for _ in range(6):
            path = self._paths[source][rng.integers(len(self._paths[source]))]
            with np.load(path) as stored:
                numbers = stored["cut_outs"]
            outline = numbers == rng.integers(1, max(numbers.max(), 1) + 1)
            if outline.sum() > 500:
                left, top, width, height = cv2.boundingRect(outline.view(np.uint8))
                window = np.s_[max(top - 4, 0) : top + height + 4, max(left - 4, 0) : left + width + 4]
                return CutOut(Labelled.read(path, window).view, outline[window], scale=outline.sum() ** -0.5)
        return None


def _has_handle(path: Path) -> bool:
    with np.load(path) as stored:
        return bool((stored["targets"][CHANNELS.index("grasp")] == 200).any())


def _odds(shares: dict) -> np.ndarray:
    return np.array(list(shares.values())) / sum(shares.values())


def _draw(shares: dict, rng: np.random.Generator) -> str:
    return str(rng.choice(list(shares), p=_odds(shares)))


def _reframed(
    labelled: Labelled, size: tuple[int, int], rng: np.random.Generator, upright: bool = False
) -> TrainingView:
    """A large view shows about all of the picture. A small one is a closer look at something in it."""
    height, width = labelled.rgb.shape[:2]
    centre = np.array([width, height]) * rng.uniform(0.4, 0.6, 2)
    scale = np.sqrt(size[0] * size[1] / (width * height)) * log_uniform(rng, 0.85, 1.5)
    if size[0] < 300 and width > 300:
        marked = labelled.targets[rng.permutation(len(CHANNELS)), ::4, ::4] > 0.5
        places = next((np.argwhere(one) for one in marked if one.any()), None)
        centre = (
            rng.uniform(0, (width, height))
            if places is None or rng.random() < 0.3
            else 4.0 * np.flip(rng.choice(places))
        )
        scale = min(scale * log_uniform(rng, 0.9, 4), 3)
    framing = Framing(shift=0.15, tilt=7, any_angle=0 if upright else 0.15, hue_chance=0.15)
    view = reframed(labelled.view, size, rng, framing, centre, scale)
    return TrainingView(
        cv2.convertScaleAbs(view.rgb, alpha=log_uniform(rng, 0.45, 1)), view.targets, view.weights
    )


def _dressed(labelled: Labelled, rng: np.random.Generator) -> Labelled:
    """At times with gloves of any colour, other sleeves, or darker skin."""
    hand, person = labelled["hand"], labelled["person"]
    if not person.any() or (choice := rng.random()) < 0.35:
        return labelled
    if choice < 0.5:
        labelled.rgb = _blended(labelled.rgb, labelled.rgb * rng.uniform(0.22, 0.6) * (1, 0.85, 0.75), person)
        return labelled
    for mask, chance in ((person * (1 - hand), 0.5), (hand, 0.9)):
        if mask.any() and rng.random() < chance:
            shading = cv2.GaussianBlur(labelled.rgb.mean(axis=2), (0, 0), rng.uniform(0.3, 2.5))
            shading = (shading / (shading[mask > 0].mean() + 1)) ** rng.uniform(0.4, 1.1)
            colour = np.full(3, rng.choice([20, 35, 220])) if rng.random() < 0.45 else rng.uniform(15, 235, 3)
            labelled.rgb = _blended(labelled.rgb, shading[..., None] * colour, mask)
    return labelled


def _with_drawn_arm(view: TrainingView, rng: np.random.Generator) -> TrainingView:
    """As plain as a simulator's people, or an arm in a smooth sleeve and glove."""
    rgb, angle = view.rgb.copy(), rng.uniform(0, 2 * np.pi)
    place, outward = rng.uniform(0.15, 0.85, 2) * rgb.shape[1::-1], np.array([np.cos(angle), np.sin(angle)])
    length = log_uniform(rng, 40, 130)
    colour = (
        np.array([235, 185, 155]) * rng.uniform(0.3, 1) if rng.random() < 0.6 else rng.uniform(15, 235, 3)
    )
    arm = Labelled.blank(rgb, known=True)
    arm.mark(mask := draw_hand(rgb, place, outward, length, colour), "person")
    arm["hand"][mask & ((np.indices(mask.shape)[::-1].T - place) @ outward < 0.95 * length).T] = 1
    return _laid_over(view, arm.view)


def _blended(under: np.ndarray, over: np.ndarray, mask: np.ndarray) -> np.ndarray:
    alpha = cv2.GaussianBlur(mask, (0, 0), 0.8)
    return cv2.blendLinear(over.clip(0, 255).astype(np.uint8), under, alpha, 1 - alpha)


def _laid_over(view: TrainingView, other: TrainingView) -> TrainingView:
    """The people and robots of `other`, which still reach in from the picture's edges."""
    mask = other.targets[_PERSON:].max(axis=0)
    if not 0.002 < mask.mean() < 0.45:
        return view
    targets = view.targets + mask * (other.targets - view.targets)
    return TrainingView(
        _blended(view.rgb, other.rgb, mask), targets, view.weights + mask * (other.weights - view.weights)
    )
