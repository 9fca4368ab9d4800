"""ROS parameters from a settings class, which holds each default, range and description once."""

import difflib
from collections.abc import Callable, Collection
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from hag_model.core.errors import HagError
from hag_model.core.settings import Settings, validate


class Parameters[Schema: Settings]:
    """`values` is always valid. A bad change, or one that `on_change` refuses, is rejected with why."""

    def __init__(
        self,
        node: Node,
        schema: type[Schema],
        read_only: Collection[str] = (),
        on_change: Callable[[Schema, Collection[str]], None] = lambda values, names: None,
    ) -> None:
        self._node, self._schema, self._on_change = node, schema, on_change
        self._showing = False
        fields = schema.model_fields
        # A file shared through `/**` holds other nodes' parameters too, so only a near miss is an error.
        for name in node._parameter_overrides.keys() - fields.keys():
            if meant := difflib.get_close_matches(name.lower(), fields, n=1, cutoff=0.8):
                raise HagError(f"There is no parameter {name!r}. Did you mean {meant[0]!r}?")
        # Only what the user gives is validated, since some defaults follow from other values.
        self._given = {name: one.value for name, one in node._parameter_overrides.items() if name in fields}
        self.values = self._validated(self._given)
        for name, field in fields.items():
            descriptor = ParameterDescriptor(
                description=field.description or "",
                additional_constraints=", ".join(map(repr, field.metadata)),
                read_only=name in read_only,
                dynamic_typing=True,  # so that 1 may stand for 1.0; the schema checks the type
            )
            node.declare_parameter(name, getattr(self.values, name), descriptor)
        node.add_on_set_parameters_callback(self._on_set)
        node.add_post_set_parameters_callback(self._show_derived)

    def _validated(self, values: dict[str, Any]) -> Schema:
        return validate(self._schema, values, "Bad parameter")

    def _on_set(self, changes: list[Parameter]) -> SetParametersResult:
        if self._showing:
            return SetParametersResult(successful=True)
        ours = {change.name: change.value for change in changes if change.name in self._schema.model_fields}
        try:
            values = self._validated(self._given | ours)
            if ours:
                self._on_change(values, ours.keys())
        except HagError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._given, self.values = self._given | ours, values
        return SetParametersResult(successful=True)

    def _show_derived(self, _: list[Parameter]) -> None:
        """A new gripper brings its sizes, and `ros2 param get` must tell the truth."""
        derived = {name: value for name, value in self.values if name not in self._given and value != ()}
        stale = [
            Parameter(name, value=value)
            for name, value in derived.items()
            if self._node.get_parameter(name).value != value
        ]
        if stale and not self._showing:
            self._showing = True
            self._node.set_parameters_atomically(stale)
            self._showing = False
