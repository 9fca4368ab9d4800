"""What an object is and what colour it is. Its embedding is kept with it, so a second name is nearly free."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import cv2
import numpy as np
from scipy.special import expit, logsumexp, softmax

from hag_model.geometry.transform import unit
from hag_model.media.masks import area
from hag_model.perception.recognition import Recognizer, match_logits
from hag_model.scene.records import Scene, Track
from hag_model.scene.sighting import Appearance
from hag_model.selection.colours import colour_shares, white_of
from hag_model.selection.vocabulary import COLOURS, embedded, everyday_names

_NOTE = "recognition"
_SIDE, _CONTEXT = 224, 1.4  # a portrait's pixels, and its size over its object's
_BLUR = 20  # pixels, of all else in it
_STILL_ALIKE, _MORE_SHOWN = 0.85, 1.3  # a likeness, and a ratio of areas, within which an embedding is kept
# Cosines between two names, with the mean of all names taken away.
_SYNONYM, _AS_NEAR, _NO_RIVAL = 0.45, 0.05, 0.55
_WEIGHTS = np.array([0.13, 0.64, 3.1])  # of a name's own log-odds, its lead over the other names, and 1
_BY_PIXELS = 0.55  # their weight in a colour, against the network's
_OF_ITS_COLOUR = 0.45  # of its main colour's share


@dataclass(frozen=True, eq=False)
class Recognition:
    embedding: np.ndarray
    pixel_colours: np.ndarray  # [len(COLOURS)]
    appearance: Appearance  # when it was made
    shown: float  # and the area of the object that was in view, in square metres
    matches: dict[str, float] = field(default_factory=dict)  # by kind, in 0..1

    @cached_property
    def everyday(self) -> np.ndarray:
        return match_logits(self.embedding, embedded().names)

    @property
    def name(self) -> str:
        return everyday_names()[self.everyday.argmax()]

    @cached_property
    def colours(self) -> np.ndarray:
        """Shares [len(COLOURS)]. Pixels know the hue, and the network knows a white mug in the shade."""
        named = softmax(match_logits(self.embedding, embedded().colours))
        return _BY_PIXELS * self.pixel_colours + (1 - _BY_PIXELS) * named

    @property
    def colour(self) -> str:
        return COLOURS[self.colours.argmax()]

    def is_coloured(self, colours: tuple[str, ...]) -> bool:
        least = _OF_ITS_COLOUR * self.colours.max() / max(len(colours), 1) ** 2
        return all(self.colours[COLOURS.index(name)] >= least for name in colours)


def recognition_of(track: Track) -> Recognition | None:
    return track.sighting.notes.get(_NOTE)


def recognise(scene: Scene, track: Track, kinds: list[str], recognizer: Recognizer) -> None:
    """Notes with the track how well it matches each of `kinds`."""
    sighting = track.sighting
    if (known := recognition_of(track)) is None:
        shown = area(sighting.mask) * float(sighting.centre[2] / sighting.intrinsics.fx) ** 2
        known = sighting.earlier[0].get(_NOTE) if sighting.earlier else None
        if not (
            known
            and known.appearance.likeness(sighting.appearance) > _STILL_ALIKE
            and shown < _MORE_SHOWN * known.shown
        ):
            mask = sighting.mask_in_picture(sighting.picture.shape)
            white = white_of(scene.frame.rgb)
            pixels = sighting.picture[mask >= mask.max()]
            embedding = recognizer.embed_image(portrait(track, mask, scene.up if scene.view.cloud else None))
            known = Recognition(
                embedding,
                colour_shares(pixels[:: 1 + len(pixels) // 2000], white),
                sighting.appearance,
                shown,
            )
        sighting.notes[_NOTE] = known
    for kind in kinds:
        if kind not in known.matches:
            if len(known.matches) > 1000:
                known.matches.pop(next(iter(known.matches)))
            known.matches[kind] = float(expit(_WEIGHTS @ evidence(known, kind, recognizer)))


def evidence(known: Recognition, kind: str, recognizer: Recognizer) -> np.ndarray:
    """A name must fit by itself, and better than the names of other things: a carton with a banana on it is a carton."""
    text, narrower, rivals = _meaning(kind, recognizer)
    own = known.everyday[narrower].max(initial=float(match_logits(known.embedding, text)))
    return np.array([own, own - logsumexp(known.everyday[rivals]), 1])


@lru_cache(256)
def _meaning(kind: str, recognizer: Recognizer) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Its embedding; the everyday names that are of this kind; and those that rule it out."""
    names = everyday_names()
    text = embedded().names[names.index(kind)] if kind in names else recognizer.embed_name(kind)
    core = kind.partition(" of ")[0].partition(" with ")[0]
    narrower = np.array([f" {name}".endswith(f" {kind}") for name in names])  # a cereal box is a box
    wider = np.array([f" {core}".endswith(f" {name}") for name in names])
    middle = embedded().names.mean(axis=0)
    spread = embedded().names - middle
    cosines = spread @ unit(text - middle) / np.linalg.norm(spread, axis=1)
    if " " not in kind:  # a word's nearest names stand for it, as "mug" does for "Tasse"
        narrower |= cosines > max(_SYNONYM, cosines.max() - _AS_NEAR)
    return text, narrower, ~(narrower | wider) & (cosines < _NO_RIVAL)


def portrait(track: Track, mask: np.ndarray, up: np.ndarray | None) -> np.ndarray:
    """The object upright on a square, with its neighbours blurred away. A fixed part is known by what it is fixed to."""
    picture = track.sighting.picture
    if track.sighting.fixed or not mask.any():
        return picture
    lean = track.pose.inverse.rotate(up)[:2] if up is not None else np.zeros(2)
    degrees = np.degrees(np.arctan2(lean[0], -lean[1])) if np.hypot(*lean) > 0.25 else 0.0
    turn = cv2.getRotationMatrix2D((0, 0), float(degrees) * (abs(degrees) > 20), 1)[:, :2]
    places = np.argwhere(mask >= mask.max() / 2)[:, ::-1] @ turn.T
    low, high = places.min(axis=0), places.max(axis=0)
    scale = _SIDE / (_CONTEXT * (high - low).max() + 8)
    affine = np.column_stack([scale * turn, _SIDE / 2 - scale * (low + high) / 2])
    halo = np.ones((int(9 + 2 * scale) | 1,) * 2, np.uint8)
    own = cv2.blur(cv2.dilate(cv2.warpAffine(mask, affine, (_SIDE, _SIDE)), halo), (9, 9))[..., None]
    pixels = cv2.warpAffine(
        picture, affine, (_SIDE, _SIDE), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    around = np.dstack([pixels * (1 - own), 1 - own])
    around = cv2.GaussianBlur(around[::4, ::4], (0, 0), _BLUR / 4)
    backdrop = cv2.resize(around[..., :3] / (around[..., 3:] + 1e-4), (_SIDE, _SIDE))
    return (own * pixels + (1 - own) * backdrop).clip(0, 255).astype(np.uint8)
