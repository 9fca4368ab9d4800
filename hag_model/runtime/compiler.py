"""Compiles a network into the cache, in the fastest precision that agrees with fp32.

Training and serving both load that file, so they see the same features.
"""

import copy
import pickle
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from timeit import timeit

import llvmlite.binding as llvm
import numpy as np
import openvino as ov
import torch
from torch import nn
from torch.export import Dim

from hag_model.core.errors import HagError
from hag_model.core.processes import end_with_parent
from hag_model.models.int8 import measure_ranges, quantize
from hag_model.models.servable import Servable
from hag_model.runtime.compiled import CompiledNetwork, cpu_precisions
from hag_model.runtime.networks import Recipe, first_that_agrees, mean_cosine

_TIE = 1.15  # int8 wins a near tie, so that the choice does not change from run to run


@torch.no_grad()
def compile_network(recipe: Recipe) -> None:
    network = recipe.build()
    example = network.example()
    outputs = network(*example)
    reference = [output.numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]
    inputs = [tensor.numpy() for tensor in example]
    first_that_agrees(
        _variants(network, inputs),
        lambda compiled: mean_cosine(compiled(*inputs), reference) >= network.min_cosine,
    ).save(recipe.path)


def _variants(network: Servable, inputs: list[np.ndarray]) -> Iterator[CompiledNetwork]:
    """Fastest first. Without bf16, which is the faster form of int8 depends on the CPU, so they are timed."""

    def compiled(module: nn.Module, precision: str) -> CompiledNetwork:
        shapes = network.shapes or tuple(x.shape for x in inputs)
        varying = [{axis: Dim.DYNAMIC for axis, size in enumerate(shape) if size < 0} for shape in shapes]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the exporter's
            program = torch.export.export(module, tuple(map(torch.tensor, inputs)), dynamic_shapes=varying)
            graph = ov.convert_model(program, input=[ov.PartialShape(list(shape)) for shape in shapes])
        return CompiledNetwork.compile(graph, precision)

    def int8(as_convolutions: bool) -> CompiledNetwork:
        module = copy.deepcopy(network)
        quantize(module, ranges, as_convolutions)
        return compiled(module, "int8")

    def seconds(variant: CompiledNetwork) -> float:
        return min(timeit(partial(variant, *inputs), number=1) for _ in range(4))

    usable = [precision for precision in cpu_precisions() if precision in network.precisions]
    if "int8" in usable:
        ranges = network.int8_ranges() or measure_ranges(network, network.calibration())
    if "int8" in usable and "bf16" not in usable:
        forms = (True, False) if _has_vnni() else (True,)
        fastest, exact = min(map(int8, forms), key=seconds), compiled(network, "fp32")
        yield from (fastest, exact) if seconds(fastest) < _TIE * seconds(exact) else (exact,)
    else:
        for precision in usable:
            yield int8(as_convolutions=False) if precision == "int8" else compiled(network, precision)


def _has_vnni() -> bool:
    """Without it, OpenVINO has no fast kernel for int8 products."""
    features = llvm.get_host_cpu_features()
    return bool(features.get("avx512vnni") or features.get("avxvnni"))


def main() -> None:
    """The child process of `load_networks`: it reads the recipes, and ends when its input closes."""
    recipes = pickle.load(sys.stdin.buffer)
    end_with_parent()
    try:
        for recipe in recipes:
            compile_network(recipe)
    except (HagError, OSError) as error:
        sys.exit(str(error))
