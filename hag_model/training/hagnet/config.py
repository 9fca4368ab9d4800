"""All that `hag prepare` and `hag train` can be told about a HAG-Net."""

from typing import Any, Literal

from pydantic import Field

from hag_model.contact.footage import FPS
from hag_model.core.errors import HagError
from hag_model.core.settings import Settings, overlay, validate
from hag_model.datasets.records import DataSet
from hag_model.models.hagnet.settings import ModelSettings
from hag_model.training.loop import LoopSettings

_RANDOM_FRAMES = {"keyframes": {"choice": "random"}}
_NO_SELECTION = {"keyframes": {"choice": "consecutive"}, "network": {"clip_frames": 8}}
_NO_ATTENTION = {"network": {"attention": {"enabled": False}}}
_NO_ATTENTION_IN_SELECTION = {"keyframes": {"hand_attention": False}}
_NO_SEM = {"network": {"sem": False}}
_BEST_FRAME_ONLY = {"loss": {"average": 0}}

_WITH_SCORE = {
    "score": {},
    "heatmap": {"blur": 0, "power": 3, "half": 0.4, "upsample": 2},
    "loop": {"learning_rate": 1e-2},
}
_WITH_PROBES = {"heatmap": {"power": 0.3}}  # which keep the background dark
_WITH_CONTACTS = {"contacts": {}, "validation": 0}  # folds take its place
_WITH_BOTH = {
    "contacts": {"loss": 4},
    "score": {"loss": 2},  # the contact loss holds the map in place
    # The search for contacts has found the hands in these very frames.
    "frames": {"fps": FPS, "detect_every": 1, "detector": None},
}
# With the values of runs that lack them.
ADDED_SETTINGS = {
    "contacts": None,
    "score": None,
    "loss": {"unit_vectors": True},
    "heatmap": {"half": None, "upsample": 1},
}

ABLATIONS: dict[str, tuple[dict[str, Any], ...]] = {
    "random_a": (_RANDOM_FRAMES, _NO_ATTENTION),
    "random_b": (_RANDOM_FRAMES,),
    "no_attention_a": (_NO_ATTENTION_IN_SELECTION, _NO_ATTENTION),
    "no_attention_b": (_NO_ATTENTION_IN_SELECTION,),
    "no_attention_c": (_NO_ATTENTION,),
    "no_selection": (_NO_SELECTION,),
    "max_score": (_BEST_FRAME_ONLY,),
    "average": ({"loss": {"best_frame": 0, "average": 1}},),
    "no_sem": (_NO_SEM,),
    "hotspots": (_NO_SEM, _BEST_FRAME_ONLY, _NO_SELECTION, _NO_ATTENTION),
    "hotspots_with_selection": (_NO_SEM, _BEST_FRAME_ONLY, _NO_ATTENTION),
    "hotspots_with_attention": (_NO_SEM, _BEST_FRAME_ONLY, _NO_SELECTION),
}


class KeyframeSettings(Settings):
    """Section III-B. `consecutive` picks none: training then draws a run of frames from anywhere."""

    choice: Literal["selected", "random", "consecutive"] = "selected"
    window: int = Field(default=8, gt=0)  # the frames that the selection network sees at once
    draws: int = Field(default=8, gt=0)  # windows tried in each clip
    min_confidence: float = Field(default=0.3, ge=0, le=1)
    hand_attention: bool = True
    steps: int = Field(default=200, gt=0)  # of training the selection network; the rest is as in `loop`


class LossSettings(Settings):
    """The weights of eq. 3 and 18."""

    video: float = Field(default=1.0, ge=0)  # lambda_vcls
    object: float = Field(default=0.02, ge=0)  # lambda_ocls
    distill: float = Field(default=0.03, ge=0)  # lambda_distill
    best_frame: float = Field(default=1.0, ge=0)  # lambda_1
    average: float = Field(default=0.2, ge=0)  # lambda_2
    distance: Literal["norm", "triplet"] = "norm"  # eq. 18 or eq. 23
    margin: float = Field(default=0.5, gt=0)  # M
    # Eq. 23 on unit vectors. The loss then stays above M less the distance between two clips' frozen features.
    unit_vectors: bool = False


class ContactSettings(Settings):
    """Pseudo-labels from where the hand takes hold. They are this project's addition."""

    loss: float = Field(default=1.0, ge=0)  # of eq. 19's map against the touched part
    vocabulary: bool = True  # draw the words from the touched parts, and not from around the hands
    folds: int = Field(default=3, ge=2)  # of the check on clips that it did not train on


class ScoreSettings(Settings):
    """The object branch's score is trained against things that do not afford the action, and is the confidence."""

    # More would pull the map off a part that everyday things have too.
    loss: float = Field(default=0.05, gt=0)
    part_embedding: bool = True  # the starter's, beside the backbone's own features


class HagNetConfig(ModelSettings):
    backbone: Literal["dinov2", "resnet50"] = "dinov2"
    keyframes: KeyframeSettings = KeyframeSettings()
    loss: LossSettings = LossSettings()
    loop: LoopSettings = LoopSettings(steps=120, batch_size=16, learning_rate=3e-3, checkpoint_every=60)
    augment: bool = False  # crop and flip; the backbone then runs at every step, in place of once a frame
    validation: float = Field(default=0.1, ge=0, lt=1)  # the share of the training clips that is held out
    keep_best: bool = False  # by validation accuracy, which on a few clips is mostly noise
    skip_handless: bool = True  # leave out clips in which no hand is found
    not_graspable: tuple[str, ...] = ()  # actions that give regions, never a pose
    contacts: ContactSettings | None = None
    score: ScoreSettings | None = None  # null: the confidence is a probe's with contacts, and else a vote
    ablation: str | None = None  # a row of Table V or VI, applied over the other settings

    @property
    def stored(self) -> ModelSettings:
        """The part that the model file keeps."""
        return ModelSettings(**{name: getattr(self, name) for name in ModelSettings.model_fields})


def config_for(dataset: DataSet, values: dict[str, Any], has_boxes: bool) -> HagNetConfig:
    """A user's own clips get this project's additions, unless `values` ask for the paper's way.

    Given boxes leave out the contacts.
    """
    base = resolve_config(values)
    needs_papers = base.backbone != "dinov2" or base.augment
    by_default: dict[str, Any] | None = (
        {} if dataset.is_users_own and not (needs_papers or base.ablation) else None
    )
    contacts = values.get("contacts", None if has_boxes else by_default) is not None
    score = values.get("score", by_default if base.network.vocabulary else None) is not None
    if needs_papers and (contacts or score):
        key = "contacts" if contacts else "score"
        raise HagError(f"{key} needs backbone: dinov2 and augment: false. Set {key}: null to keep yours.")
    if score and not base.network.vocabulary:
        raise HagError("score needs a vocabulary. Set score: null to train without one.")
    confidence = _WITH_SCORE if score else _WITH_PROBES if contacts else {}
    additions = (_WITH_CONTACTS if contacts else {}, confidence, _WITH_BOTH if contacts and score else {})
    return resolve_config(overlay(*additions, values))


def resolve_config(values: dict[str, Any]) -> HagNetConfig:
    """The defaults, under `values`, under the ablation that they name."""
    config = validate(HagNetConfig, overlay(HagNetConfig().model_dump(), values), "The config")
    if config.ablation is None:
        return config
    if config.ablation not in ABLATIONS:
        raise HagError(f"Unknown ablation {config.ablation!r}. Choose from: {', '.join(ABLATIONS)}.")
    return HagNetConfig(**overlay(config.model_dump(), *ABLATIONS[config.ablation]))
