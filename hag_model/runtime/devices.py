"""Choosing the device. One that was asked for is used or refused, never swapped."""

import ctypes
import re
import warnings
from functools import cache

from hag_model.core.errors import HagError
from hag_model.core.progress import announce

REHEARSAL = "cpu:0"  # the CPU, running all that a GPU would: torch in half precision, in place of OpenVINO


def pick_device(wanted: str = "auto") -> str:
    """`cpu` or `cuda:N`, from `auto`, `cpu`, `cuda` or `cuda:N`; or `REHEARSAL`."""
    match = re.fullmatch(rf"auto|cpu|{REHEARSAL}|cuda(?::(\d+))?", wanted.strip().lower())
    if match is None:
        raise HagError(f"Unknown device {wanted!r}. Choose auto, cpu, cuda or cuda:N.")
    if match[0].startswith("cpu"):
        return match[0]
    if (
        match[0] == "auto" and not _has_driver()
    ):  # spares the seconds and the memory that importing torch takes
        return "cpu"
    index = int(match[1] or 0)
    if not (fault := _why_unusable(index)):
        return f"cuda:{index}"
    if match[0] != "auto":
        raise HagError(f"The device {wanted!r} was asked for. {fault} Or choose the device cpu.")
    announce(f"Using the CPU. {fault}")
    return "cpu"


def _has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


@cache
def _why_unusable(index: int) -> str:
    if not _has_driver():
        return "There is no CUDA driver. Install NVIDIA's."
    import torch

    if torch.version.cuda is None:
        return f"There is a GPU, but torch {torch.__version__} is built without CUDA. Install a build for it."
    try:  # torch lists a GPU that it has no kernels for, and fails only when one is launched
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ones = torch.ones(8, 8, device=f"cuda:{index}")
            (ones @ ones).sum().item()
    except (RuntimeError, AssertionError) as error:
        cause = str(error).partition("\n")[0]
        return f"This torch cannot run on cuda:{index} ({cause}). Install a build of torch for that GPU."
    return ""
