"""A model as one safetensors file: its trained weights, with a JSON description in the metadata."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from hag_model.core.actions import LIFT, Motion, normalize_action
from hag_model.core.cache import content_digest
from hag_model.core.errors import HagError
from hag_model.core.settings import Settings, validate
from hag_model.core.storage import ASSETS, atomic_write
from hag_model.models.backbones import Backbone
from hag_model.models.preprocessing import Preprocessing

FORMAT_VERSION = 3  # earlier versions lack a few keys, whose defaults give their behaviour
MAX_MODEL_BYTES = 2 * 1024**3
STARTER = ASSETS / "starter.safetensors"
PEOPLE = ASSETS / "people.safetensors"  # a live model whose maps are hands, people and robots
_METADATA_KEY = "hag"


class Action(Settings):
    name: str = Field(min_length=1)
    graspable: bool  # whether a gripper may take hold where it happens
    motion: Motion = LIFT
    replaceable: bool = False  # whether teaching an action of this name takes its place unasked
    second_look: bool = False  # whether the pipeline revises each warm region from a close-up
    avoids: str = ""  # another action of the model, on and beside whose part this one is dark

    @model_serializer(mode="wrap")
    def _without_defaults(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """So that a description of version 1 is written as it was read."""
        return {
            key: value
            for key, value in serialize(self).items()
            if getattr(self, key) != type(self).model_fields[key].default
        }

    @field_validator("name")
    @classmethod
    def _normalize(cls, name: str) -> str:
        return normalize_action(name)


class ModelSpec(Settings):
    format_version: int = FORMAT_VERSION
    kind: Literal["live", "hagnet"]
    actions: tuple[Action, ...]
    backbone: Backbone
    preprocessing: Preprocessing
    network: dict[str, Any]  # the architecture; each kind validates its own

    @property
    def action_names(self) -> tuple[str, ...]:
        return tuple(action.name for action in self.actions)


@dataclass(frozen=True, eq=False, repr=False)
class ModelFile:
    spec: ModelSpec
    weights: dict[str, np.ndarray]  # all but the frozen backbone's

    def __repr__(self) -> str:
        """It names the content, so it serves in a cache key."""
        weights = (self.weights[name].tobytes() for name in sorted(self.weights))
        return f"ModelFile({content_digest(self.spec.model_dump_json().encode(), *weights)})"

    def save(self, path: Path) -> None:
        if not all(np.isfinite(tensor).all() for tensor in self.weights.values()):
            raise HagError(f"Not saving {path}: training diverged. Lower the learning rate.")
        weights = {name: np.require(tensor, requirements="C") for name, tensor in self.weights.items()}
        with atomic_write(path) as partial:
            partial.write_bytes(save(weights, {_METADATA_KEY: self.spec.model_dump_json()}))


def read_model(model: str | Path | None = None) -> ModelFile:
    """Read a model file. No name, or `starter`, means the model that ships with the package."""
    path = STARTER if not model or str(model) == "starter" else Path(model).expanduser()
    if not path.is_file():
        raise HagError(f"There is no model file {path}. Name a file that `hag` trained, or `starter`.")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise HagError(f"{path} is past the limit of {MAX_MODEL_BYTES // 1024**3} GiB for a model.")
    try:
        with safe_open(path, framework="numpy") as file:
            spec = _parse_spec((file.metadata() or {}).get(_METADATA_KEY), path)
            return ModelFile(spec, {name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (SafetensorError, OSError, json.JSONDecodeError) as error:
        raise HagError(f"{path} is cut off or is not a model file ({error}). Copy it again.") from None


def _parse_spec(text: str | None, path: Path) -> ModelSpec:
    if text is None:
        raise HagError(f"{path} holds weights, but was not made by `hag`.")
    values = json.loads(text)
    if (version := values.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise HagError(
            f"{path} has format {version}; this release reads up to {FORMAT_VERSION}. Upgrade hag_ros."
        )
    return validate(ModelSpec, values, path)
