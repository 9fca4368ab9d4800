"""What a live model's file says of its network, and how heads are added to it. Needs no torch."""

from collections.abc import Collection, Sequence

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from hag_model.core.actions import action_index
from hag_model.core.errors import HagError
from hag_model.core.settings import Settings, validate
from hag_model.models.backbones import DINOV2_SMALL, Backbone
from hag_model.models.model_file import FORMAT_VERSION, Action, ModelFile, ModelSpec
from hag_model.models.preprocessing import Preprocessing

DEFAULT_TAPS = (6, 10)
_PER_ACTION_LAYERS = ("coarse", "fine")


class HeadShape(Settings):
    width: int = Field(gt=0, le=2048)
    actions: int = Field(ge=0)
    blocks: int = Field(default=0, ge=0, le=16)  # of wider context, after the first
    taps: tuple[PositiveInt, ...] | None = None  # the backbone's blocks that it reads, if not the model's
    probes: int | None = Field(default=None, ge=0)  # the earlier head on whose embedding this one is a probe


class GateShape(Settings):
    after: PositiveInt  # the last block that sees every patch
    width: int = Field(gt=0, le=2048)
    blocks: int = Field(default=0, ge=0, le=16)


class Architecture(Settings):
    """The heads' outputs, one after another, are the model's actions in order."""

    taps: tuple[PositiveInt, ...] = Field(min_length=1)
    heads: tuple[HeadShape, ...]
    gate: GateShape | None = None

    @model_validator(mode="after")
    def _check_probes(self) -> "Architecture":
        for index, head in enumerate(self.heads):
            if head.probes is not None and (
                head.probes >= index or self.heads[head.probes].probes is not None
            ):
                raise ValueError("a probe must read an earlier head")
        return self

    def taps_of(self, head: HeadShape) -> tuple[int, ...]:
        return (head if head.probes is None else self.heads[head.probes]).taps or self.taps


def architecture_of(spec: ModelSpec) -> Architecture:
    if spec.kind != "live":
        raise HagError("This needs a live model, not a HAG-Net. Make one from it with `hag distill`.")
    architecture = validate(Architecture, spec.network, "The model's network")
    if sum(head.actions for head in architecture.heads) != len(spec.actions):
        raise HagError("The model's heads do not match its actions. Copy or train it again.")
    return architecture


def channels_of(spec: ModelSpec) -> int:
    """Of the features at its own taps."""
    return spec.backbone.width_and_patch()[0] * len(architecture_of(spec).taps)


def headless_model(taps: tuple[int, ...] = DEFAULT_TAPS, backbone: Backbone = DINOV2_SMALL) -> ModelFile:
    """The bare backbone, to add a first head to."""
    network = Architecture(taps=taps, heads=()).model_dump(exclude_none=True)
    spec = ModelSpec(
        kind="live",
        actions=(),
        backbone=backbone,
        preprocessing=Preprocessing(patch=backbone.width_and_patch()[1]),
        network=network,
    )
    return ModelFile(spec, {})


def weights_under(model: ModelFile, prefix: str) -> dict[str, np.ndarray]:
    """Those of one module, such as `gate.` or `heads.0.`, by their names within it."""
    return {
        name.removeprefix(prefix): value for name, value in model.weights.items() if name.startswith(prefix)
    }


def with_gate(base: ModelFile, shape: GateShape, gate: dict[str, np.ndarray]) -> ModelFile:
    return _rebuilt(base, base.spec.actions, base.weights | _stored("gate.", gate), gate=shape)


def with_head(
    base: ModelFile, actions: Sequence[Action], shape: HeadShape, head: dict[str, np.ndarray]
) -> ModelFile:
    """`base` and one more head."""
    heads = architecture_of(base.spec).heads
    weights = base.weights | _stored(f"heads.{len(heads)}.", head)
    return _rebuilt(base, (*base.spec.actions, *actions), weights, heads=(*heads, shape))


def with_actions(base: ModelFile, names: Collection[str]) -> ModelFile:
    """`base` with these actions alone, whose heatmaps stay as they were. Heads that nothing needs go."""
    shapes, known = architecture_of(base.spec).heads, iter(base.spec.action_names)
    rows = [[row for row in range(head.actions) if next(known) in names] for head in shapes]
    probed = {head.probes for head, kept in zip(shapes, rows, strict=True) if kept}
    needed = [index for index, kept in enumerate(rows) if kept or index in probed]
    heads, weights = [], _stored("gate.", weights_under(base, "gate."))
    for place, index in enumerate(needed):
        probes = None if (source := shapes[index].probes) is None else needed.index(source)
        heads.append(shapes[index].model_copy(update={"actions": len(rows[index]), "probes": probes}))
        weights |= _stored(f"heads.{place}.", head_rows(weights_under(base, f"heads.{index}."), rows[index]))
    actions = tuple(
        action if action.avoids in names else action.model_copy(update={"avoids": ""})
        for action in base.spec.actions
        if action.name in names
    )
    return _rebuilt(base, actions, weights, heads=tuple(heads))


def without_action(base: ModelFile, name: str) -> ModelFile:
    names = base.spec.action_names
    return with_actions(base, set(names) - {names[action_index(name, names)]})


def head_rows(head: dict[str, np.ndarray], rows: list[int]) -> dict[str, np.ndarray]:
    """A head's weights, with the outputs in `rows` alone."""
    shared = {name: value for name, value in head.items() if not name.startswith(_PER_ACTION_LAYERS)}
    return shared | {name: value[rows] for name, value in head.items() if rows and name not in shared}


def _stored(prefix: str, weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {prefix + name: value.astype(np.float16) for name, value in weights.items()}


def _rebuilt(
    base: ModelFile, actions: tuple[Action, ...], weights: dict[str, np.ndarray], **changes: object
) -> ModelFile:
    network = architecture_of(base.spec).model_copy(update=changes).model_dump(exclude_none=True)
    spec = base.spec.model_copy(
        update={"format_version": FORMAT_VERSION, "actions": actions, "network": network}
    )
    return ModelFile(spec, weights)
