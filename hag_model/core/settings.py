"""Validated settings, and the one way that YAML files are read."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from hag_model.core.errors import HagError


class Settings(BaseModel):
    """Immutable settings. A misspelt key is an error, never a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def validate[Model: BaseModel](schema: type[Model], values: Any, source: object) -> Model:
    """Build `schema` from `values`, or say in one line which key of `source` is wrong and why."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc'])) or 'content'}: "
            + ("unknown key" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
        ]
        raise HagError(f"{source}: {'; '.join(problems)}.") from None


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping that a YAML file holds; an empty file holds an empty one."""
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise HagError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict | None):
        raise HagError(f"{path} must hold `key: value` lines.")
    return content or {}


def overlay(base: dict[str, Any], *changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with each of `changes` laid over it, section by section."""
    merged = dict(base)
    for change in changes:
        for key, value in change.items():
            both_sections = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = overlay(merged[key], value) if both_sections else value
    return merged
