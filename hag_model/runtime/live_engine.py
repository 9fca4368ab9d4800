"""A live model and the people model, on one pass of the backbone. With a warm cache, a CPU needs no torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hag_model.models.live.architecture import Architecture, architecture_of, with_actions
from hag_model.models.model_file import PEOPLE, ModelFile, ModelSpec, read_model
from hag_model.models.objects.shapes import TAPS
from hag_model.models.preprocessing import Preprocessing
from hag_model.runtime.networks import Recipe, load_networks

_NETWORKS = "hag_model.models.live.network"


@dataclass(frozen=True)
class Prediction:
    """float32 maps in 0..1 that span the image, each at a size of its own."""

    heat: np.ndarray  # [actions, h, w]
    bodies: np.ndarray  # [3, h, w]: hands, people and robots
    # [rows, columns, channels], valid until the engine's next call: at the model's own taps, and at the people model's
    features: np.ndarray
    shared_features: np.ndarray


class LiveEngine:
    """With no `model`, it finds people and robots alone."""

    def __init__(self, model: ModelFile | None, device: str) -> None:
        models = _sharing_a_pass(model)
        self.preprocessing, self._actions = (
            models[0].spec.preprocessing,
            len(model.spec.actions) if model else 0,
        )
        self._encoder, self._heads = load_networks(live_recipes(models), device)
        self._people = LiveEngine(None, device) if models == (model,) else None
        self._taps = architecture_of(models[0].spec).taps, _taps(models)
        self.device = self._encoder.device

    def predict(
        self, rgb: np.ndarray, actions: Sequence[int], within: np.ndarray | None = None
    ) -> Prediction:
        """`rgb` is uint8 [H, W, 3], of any size. Each place is judged by itself, so `within` changes nothing."""
        pixels = self.preprocessing.resize(rgb)[None]
        (features,) = self._encoder(pixels)
        (maps,) = self._heads(features, pixels)
        heat, own = maps[list(actions)], _tapped(features[0], *self._taps)
        if self._people:
            return replace(self._people.predict(rgb, []), heat=heat, features=own)
        return Prediction(heat, maps[self._actions :].copy(), own, _tapped(features[0], TAPS, self._taps[1]))


def live_recipes(models: tuple[ModelFile, ...]) -> tuple[Recipe, Recipe]:
    """The encoder of the first of `models`, with every tap that any of them reads, and all their heads."""
    return _encoder_recipe(models[0], _taps(models)), Recipe(
        f"{_NETWORKS}:LiveHeads", (models, _taps(models))
    )


def load_encoder(
    model: ModelFile, device: str, taps: tuple[int, ...] = ()
) -> Callable[[np.ndarray], np.ndarray]:
    """What serving will show `model`'s heads: uint8 RGB [H, W, 3] -> features [rows, columns, channels].

    `taps` are those of one of its heads, if not the model's own.
    """
    served = _taps(_sharing_a_pass(model))
    (encoder,) = load_networks([_encoder_recipe(model, served)], device)
    own = taps or architecture_of(model.spec).taps
    return lambda rgb: _tapped(encoder(np.ascontiguousarray(rgb)[None])[0][0], own, served).copy()


def _tapped(features: np.ndarray, wanted: tuple[int, ...], served: tuple[int, ...]) -> np.ndarray:
    blocks = dict(zip(served, np.split(features, len(served), axis=2), strict=True))
    return features if wanted == served else np.concatenate([blocks[tap] for tap in wanted], axis=2)


def _sharing_a_pass(model: ModelFile | None) -> tuple[ModelFile, ...]:
    """`model` and the people model, unless it has another backbone."""
    people = read_model(PEOPLE)
    return (
        (people,)
        if model is None
        else (model, people)
        if model.spec.backbone == people.spec.backbone
        else (model,)
    )


def _taps(models: Sequence[ModelFile]) -> tuple[int, ...]:
    architectures = [architecture_of(model.spec) for model in models]
    own = [one.taps for one in architectures] + [
        head.taps or () for one in architectures for head in one.heads
    ]
    return tuple(sorted({tap for taps in own for tap in taps}))


def _encoder_recipe(model: ModelFile, taps: tuple[int, ...]) -> Recipe:
    """Models of any size and with any heads share it."""
    backbone, preprocessing = model.spec.backbone, model.spec.preprocessing
    scaling = Preprocessing(mean=preprocessing.mean, std=preprocessing.std)
    network = Architecture(taps=taps, heads=(), gate=architecture_of(model.spec).gate).model_dump()
    spec = ModelSpec(kind="live", actions=(), backbone=backbone, preprocessing=scaling, network=network)
    trunk = ModelFile(spec, with_actions(model, ()).weights)
    return Recipe(f"{_NETWORKS}:LiveEncoder", (trunk,), backbone.pretrained)
