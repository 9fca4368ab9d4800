"""Networks compiled by OpenVINO for this CPU, and kept in the cache. Loading one needs no torch."""

import io
import os
import struct
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import openvino as ov

from hag_model.core.cache import cache_dir, digest
from hag_model.core.storage import atomic_write

_CV_CPU_AVX2 = 11
_HEADER = struct.Struct("<4sI")  # the precision's name, and the CRC-32 of what follows


class CompiledNetwork:
    def __init__(self, model: ov.CompiledModel, precision: str, weights: ov.Tensor | None = None) -> None:
        self._weights = weights  # which the model may go on reading
        self.precision, self.device = precision, f"cpu (OpenVINO, {precision})"
        self._model, self._request = model, model.create_infer_request()

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return list(self._request.infer(list(inputs), share_inputs=True, share_outputs=True).values())

    @classmethod
    def compile(cls, graph: ov.Model, precision: str) -> "CompiledNetwork":
        return cls(_core().compile_model(graph, "CPU", _properties(precision)), precision)

    @classmethod
    def load(cls, path: Path) -> "CompiledNetwork | None":
        """None if the file is missing or damaged."""
        try:
            mapped = np.memmap(path, np.uint8, "c")  # a copy would double the time and the memory
            (name, checksum), blob = _HEADER.unpack_from(mapped.data), mapped[_HEADER.size :]
        except (OSError, ValueError, struct.error):
            return None
        if zlib.crc32(blob.data) != checksum or not blob.size:
            return None
        weights, precision = ov.Tensor(blob, shared_memory=True), name.decode()
        return cls(_core().import_model(weights, "CPU", _properties(precision)), precision, weights)

    def save(self, path: Path) -> None:
        blob = io.BytesIO()
        self._model.export_model(blob)
        with atomic_write(path) as partial, partial.open("wb") as file:
            file.write(_HEADER.pack(self.precision.encode(), zlib.crc32(blob.getbuffer())))
            file.write(blob.getbuffer())


def cpu_precisions() -> list[str]:
    """Those that this CPU has instructions for, fastest first."""
    capabilities = _capabilities()
    offered = {
        "int8": cv2.checkHardwareSupport(_CV_CPU_AVX2),  # OpenVINO claims int8 even where it emulates it
        "bf16": "BF16" in capabilities,
        "fp16": "FP16" in capabilities and "BF16" not in capabilities,  # as on ARM
        "fp32": True,
    }
    return [precision for precision, present in offered.items() if present]


def compiled_path(name: str, *identity: object) -> Path:
    """The cached file for what `identity` describes, on this CPU and with this OpenVINO."""
    machine = (ov.get_version(), _core().get_property("CPU", "FULL_DEVICE_NAME"), cpu_precisions())
    return cache_dir() / "compiled" / f"{digest(machine, os.environ.get('OV_CPU_MAX_ISA'), identity)}-{name}"


def _capabilities() -> list[str]:
    return _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


@cache
def _core() -> ov.Core:
    # Its kernels obey oneDNN's cap on the instruction set, but its choice among them obeys only its own.
    if cap := os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA"):
        os.environ.setdefault("OV_CPU_MAX_ISA", cap)
    return ov.Core()


def _properties(precision: str) -> dict[str, Any]:
    floats = (
        "bf16" if precision == "int8" and "bf16" in cpu_precisions() else precision
    )  # int8 has float layers too
    return {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": {"bf16": "bf16", "fp16": "f16"}.get(floats, "f32"),
        "ENABLE_CPU_PINNING": False,  # the cores are shared with the rest of the robot
        "INFERENCE_NUM_THREADS": int(os.environ.get("OMP_NUM_THREADS") or 0),  # the variable torch obeys
    }
