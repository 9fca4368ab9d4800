"""The heads: two teachers that see every patch, and then the starter and the people model behind the gate."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from hag_model.core.actions import LIFT, PULL
from hag_model.models.live.architecture import DEFAULT_TAPS, headless_model, with_actions
from hag_model.models.model_file import Action, ModelFile
from hag_model.runtime.torch_network import half_precision
from hag_model.training.live.feature_store import FeatureStore
from hag_model.training.live.heads import HeadLoop, HeadSettings, encode_views, fit_head
from hag_model.training.loop import Batch, Sampler
from hag_model.training.processes import processes
from tools.starter.gate import GATE
from tools.starter.labels import ACTIONS, BODIES, CHANNELS
from tools.starter.views import StarterViews

_TEACHERS = ((6000, 3500), (9000, 7000))  # views and steps
_GATED_VIEWS, _DENSE_VIEWS = 14000, 2500  # models without a gate show the same heads every patch
_CROP = 16
_GRASP_BIAS = -0.5  # log-odds, chosen by `python -m benchmarks.scenes --tuning`
_GRASPABLE = ("grasp", "wrap_grasp", "open", "pick_up")
_NEW_SINCE_0_1 = ("open", "pick_up")  # users may have taught these onto the starter already
_SMALL_PARTS = ("grasp", "open")


def teacher_views(views: StarterViews, work: Path, round_: int) -> FeatureStore:
    """With the gate's block too, before the teacher's own."""
    store = FeatureStore(work / f"views{round_}", _TEACHERS[round_][0])
    encode_views(store, views, headless_model((GATE.after, *DEFAULT_TAPS)), seed=round_)
    return store


def train_teacher(store: FeatureStore, round_: int) -> ModelFile:
    base = headless_model()
    width = base.spec.backbone.width_and_patch()[0]

    def sample(rng: np.random.Generator) -> Batch:
        crop = store.sample(rng, _CROP)
        return crop | {"features": crop["features"][..., width:]}

    return _fit(sample, CHANNELS, base, width=160, blocks=2, steps=_TEACHERS[round_][1])


def final_views(views: StarterViews, work: Path, gate: ModelFile) -> list[FeatureStore]:
    stores = [
        FeatureStore(work / "gated-views", _GATED_VIEWS),
        FeatureStore(work / "dense-views", _DENSE_VIEWS),
    ]
    for seed, (store, model) in enumerate(zip(stores, (gate, headless_model()), strict=True), start=2):
        encode_views(store, views, model, seed)
    return stores


def train_starter(stores: Sequence[FeatureStore], gate: ModelFile) -> ModelFile:
    """It learns people and robots too, so that its embedding tells them from parts."""
    model = _fit(lambda rng: _sample(stores, rng), CHANNELS, gate, width=128, blocks=2, steps=17000)
    return calibrated(with_actions(model, ACTIONS))


def calibrated(starter: ModelFile) -> ModelFile:
    """Handles weigh more in training than they do in a scene, which the bias of `grasp` takes back."""
    bias = starter.weights["heads.0.coarse.bias"].copy()
    bias[starter.spec.action_names.index("grasp")] += _GRASP_BIAS
    return ModelFile(starter.spec, starter.weights | {"heads.0.coarse.bias": bias})


def train_people(stores: Sequence[FeatureStore], gate: ModelFile) -> ModelFile:
    def sample(rng: np.random.Generator) -> Batch:
        crop = _sample(stores, rng)
        return crop | {name: crop[name][..., len(ACTIONS) :] for name in ("targets", "weights")}

    return _fit(sample, BODIES, gate, width=64, blocks=2, steps=10000)


def _sample(stores: Sequence[FeatureStore], rng: np.random.Generator) -> Batch:
    return stores[int(rng.random() * (_GATED_VIEWS + _DENSE_VIEWS) > _GATED_VIEWS)].sample(rng, _CROP)


def _fit(
    sample: Sampler, names: Sequence[str], base: ModelFile, width: int, blocks: int, steps: int
) -> ModelFile:
    actions = [
        Action(
            name=name,
            graspable=name in _GRASPABLE,
            motion=PULL if name == "open" else LIFT,
            replaceable=name in _NEW_SINCE_0_1,
            second_look=name in _SMALL_PARTS,
            avoids="cut" * (name == "pick_up"),
        )
        for name in names
    ]
    settings = HeadSettings(width=width, blocks=blocks, loop=HeadLoop(steps=steps, checkpoint_every=steps))
    half = half_precision("cpu") if processes().device.type == "cpu" else None  # the loop sees to a GPU's
    with torch.autocast("cpu", half, enabled=half is not None, cache_enabled=False):
        return fit_head(sample, actions, settings, base)
