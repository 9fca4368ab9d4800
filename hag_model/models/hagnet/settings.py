"""What a HAG-Net's model file stores. The defaults suit a few dozen clips; config/ has the paper's."""

from typing import Any, Literal

from pydantic import Field

from hag_model.core.errors import HagError
from hag_model.core.settings import Settings, validate
from hag_model.models.live.architecture import weights_under
from hag_model.models.model_file import ModelFile, ModelSpec

Method = Literal["eq19", "gradcam++", "xgradcam"]


class DetectorSettings(Settings):
    patches: int = Field(default=240, ge=16, le=2304)  # 32 px patches a frame; the cost follows it
    min_score: float = Field(default=0.05, ge=0, le=1)


class FrameSettings(Settings):
    fps: float = Field(default=4.0, gt=0, le=60)
    max_side: int = Field(default=640, ge=64)  # of the frames kept on disk
    detect_every: int = Field(default=2, gt=0)  # frames; the boxes between are interpolated
    detector: DetectorSettings | None = DetectorSettings()  # OWL-ViT; null: the people model
    hand_spans: float | None = Field(
        default=4.0, ge=1
    )  # the side of the square that is seen; null: the largest


class VocabularySettings(Settings):
    books: int = Field(default=3, gt=0)  # independent clusterings, which even out the luck of any one
    words: int = Field(default=64, gt=1)  # in each
    temperature: float = Field(default=0.1, gt=0)
    near_hands: bool = True  # draw the words from around the hands, and mute those seldom near one


class AttentionSettings(Settings):
    enabled: bool = True
    grow: float = Field(default=0.2, ge=0)  # alpha1
    hole: float = Field(default=0.4, ge=0, le=1)  # alpha2; 1 leaves no hole
    blur: float = Field(default=0.04, gt=0)  # the mask's sigma, in image sides
    frame_weight: float = Field(default=0.0, ge=0)  # of g in eq. 7
    hand_weight: float = Field(default=8.0, ge=0)  # of g^M


class ProjectionSettings(Settings):
    width: int | None = Field(default=32, gt=0)  # between its two convolutions; null: that of the features
    kernel: Literal[1, 3] = 1
    residual: bool = True  # start as the identity, with no batch norm


class NetworkSettings(Settings):
    vocabulary: VocabularySettings | None = VocabularySettings()  # null: the backbone's own channels
    attention: AttentionSettings = AttentionSettings()
    lstm_width: int = Field(default=64, gt=0)
    sem: bool = True
    sem_groups: int = Field(default=2, gt=0)
    projection: ProjectionSettings = ProjectionSettings()
    clip_frames: int = Field(default=3, gt=0)  # T: the frames that the video branch sees


class HeatmapSettings(Settings):
    method: Method = "eq19"
    blur: float = Field(default=0.7, ge=0)  # sigma, in feature cells
    power: float = Field(default=2.0, gt=0)  # above 1, it darkens the faint background
    half: float | None = Field(default=None, gt=0)  # the share of the peak past which the map levels off
    upsample: int = Field(default=1, ge=1, le=8)  # the features are interpolated by this, for a finer map


class ModelSettings(Settings):
    frames: FrameSettings = FrameSettings()
    network: NetworkSettings = NetworkSettings()
    heatmap: HeatmapSettings = HeatmapSettings()


class EmbeddingShape(Settings):
    width: int = Field(ge=0, le=2048)  # of the starter's part embedding; 0 leaves it out
    blocks: int = Field(ge=0, le=16)
    components: int = Field(gt=0, le=4096)


class StoredNetwork(ModelSettings):
    """With what training found out."""

    # The `ModelSpec` of a live model that gives the features. Any actions of its own are probes.
    live: dict[str, Any] | None = None
    embedding: EmbeddingShape | None = None  # with one, the confidence is the object branch's score
    trained_on: tuple[str, ...] = ()  # a digest of each of a user's clips
    # Of each action: the share of everyday scenes that it lights up on.
    false_alarms: dict[str, float] = Field(default_factory=dict)


def stored_network(spec: ModelSpec) -> StoredNetwork:
    if spec.kind != "hagnet":
        raise HagError(f"This needs a HAG-Net, but the model is a {spec.kind} one.")
    return validate(StoredNetwork, spec.network, "The model's network")


def live_part(model: ModelFile) -> ModelFile | None:
    """The live model within a HAG-Net, if it takes its features from one."""
    live = stored_network(model.spec).live
    return (
        ModelFile(validate(ModelSpec, live, "The model's network"), weights_under(model, "live."))
        if live
        else None
    )
