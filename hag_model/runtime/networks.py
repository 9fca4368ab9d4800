"""Any network on any device, as a function of arrays: OpenVINO on a CPU, and torch on CUDA."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Protocol

import numpy as np

from hag_model.core.cache import source_digest
from hag_model.core.errors import HagError
from hag_model.core.hub import Pretrained, require
from hag_model.core.progress import announce
from hag_model.runtime.compiled import CompiledNetwork, compiled_path

if TYPE_CHECKING:
    from hag_model.models.servable import Servable

_PACKAGE = Path(__file__).parents[1]


class Network(Protocol):
    """Not for two threads at once. Its outputs are valid until the next call."""

    device: str  # for people: "cpu (OpenVINO, int8)"

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]: ...


@dataclass(frozen=True)
class Recipe:
    """How to build a `Servable`, by name, so that loading a compiled one needs no torch."""

    builder: str  # module:Class
    arguments: tuple[object, ...] = ()
    needs: Pretrained | None = None

    def build(self) -> "Servable":
        return resolve_name(self.builder)(*self.arguments).requires_grad_(False).eval()

    @property
    def path(self) -> Path:
        """Where it is cached for this CPU. The name follows the code that defines the network."""
        module, _, name = self.builder.partition(":")
        return compiled_path(name, _source_digest(module), self.arguments, self.needs)


def load_networks(recipes: Sequence[Recipe], device: str) -> list[Network]:
    """`device` is `cpu` or `cuda:N`. A cached file that is missing or damaged is made again."""
    if device != "cpu":
        from hag_model.runtime.torch_network import TorchNetwork

        return [TorchNetwork(recipe.build(), device) for recipe in recipes]
    loaded = [CompiledNetwork.load(recipe.path) for recipe in recipes]
    if missing := [recipe for recipe, network in zip(recipes, loaded, strict=True) if network is None]:
        _compile(missing)
    networks = [network or CompiledNetwork.load(r.path) for r, network in zip(recipes, loaded, strict=True)]
    if None in networks:
        raise HagError(f"OpenVINO cannot load what it compiled into {recipes[0].path.parent}.")
    return [network for network in networks if network]


class SharedNetwork:
    """One that several threads may call. Its outputs are their own to keep."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        (self._network,), self._lock = load_networks([recipe], device), threading.Lock()

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        with self._lock:
            return [output.copy() for output in self._network(*inputs)]


def first_that_agrees[Variant](variants: Iterable[Variant], agrees: Callable[[Variant], bool]) -> Variant:
    """The fall back to a higher precision: `variants` come fastest first, and end in fp32."""
    for variant in variants:
        if agrees(variant):
            return variant
    raise HagError(
        "The network's outputs differ from torch's, even in fp32. Try another release of OpenVINO."
    )


def mean_cosine(outputs: Sequence[np.ndarray], reference: Sequence[np.ndarray]) -> float:
    """Along the last axis, for the output that agrees least."""
    return min(
        float(np.mean((a * b).sum(-1) / (np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1) + 1e-30)))
        for a, b in zip(outputs, reference, strict=True)
    )


def _source_digest(module: str) -> str:
    *folders, name = module.split(".")[1:]
    own = f"models/{name}.py" if folders == ["models"] else f"{'/'.join(folders)}/*.py"
    return source_digest(own, "models/servable.py", "models/int8.py", "assets/int8-*")


def _compile(recipes: Sequence[Recipe]) -> None:
    """In a child process, which takes torch's gigabyte with it, unless this one has torch already."""
    needed = dict.fromkeys(recipe.needs for recipe in recipes if recipe.needs)
    require(*needed)  # any download, and its error, belongs in this process
    for pretrained in needed:
        announce(f"Compiling {pretrained.name} for this CPU. That is done once, and takes up to a minute.")
    if "torch" in sys.modules:
        from hag_model.runtime.compiler import compile_network

        for recipe in recipes:
            compile_network(recipe)
        return
    search_path = os.pathsep.join(filter(None, [str(_PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    with subprocess.Popen(
        [
            sys.executable,
            "-c",
            "import sys; del sys.path[0]; import hag_model.runtime.compiler as c; c.main()",
        ],
        env=os.environ | {"PYTHONPATH": search_path},
        stdin=subprocess.PIPE,  # the child ends when this closes, however this process goes
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as child:
        assert child.stdin and child.stdout
        pickle.dump(recipes, child.stdin)
        child.stdin.flush()
        output = child.stdout.read().decode(errors="replace")
        child.wait()
    if child.returncode:
        reason = output.strip().rpartition("\n")[2] or f"exit status {child.returncode}"
        raise HagError(f"Cannot compile the model for this CPU: {reason}")
