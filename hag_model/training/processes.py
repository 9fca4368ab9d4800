"""This process's place among those that torchrun or accelerate started."""

import atexit
import gc
import os
from collections.abc import Callable, Sequence

import torch
import torch.distributed.nn  # imported after the group is made, its default arguments would keep it alive
from accelerate import PartialState
from accelerate.utils import gather_object

from hag_model.core.progress import track
from hag_model.runtime.devices import pick_device

_picked = "cpu"


def processes(device: str = "auto") -> PartialState:
    """The device, the rank and the barriers. The first call chooses the device; CPUs join over Gloo."""
    global _picked
    if not PartialState._shared_state:
        _picked = pick_device(device)
        if _picked.startswith("cuda") and "LOCAL_RANK" not in os.environ:  # else each rank takes its own GPU
            os.environ["ACCELERATE_TORCH_DEVICE"] = _picked
    return PartialState(cpu=not _picked.startswith("cuda"))


def training_device() -> str:
    """As `pick_device` names it."""
    device = processes().device
    return f"cuda:{device.index or 0}" if device.type == "cuda" else _picked


@atexit.register
def _leave() -> None:
    """End the group's threads. One that frees a tensor during Python's teardown aborts the process."""
    if torch.distributed.is_initialized():
        gc.collect()  # a finished DistributedDataParallel may still hold the group
        torch.distributed.destroy_process_group()


def shared_map[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], description: str
) -> list[Result]:
    """Each process does its share of `items`, and all get every result, in order."""
    state = processes()
    share = range(state.process_index, len(items), state.num_processes)
    results = [
        (index, work(items[index]))
        for index in (track(share, description) if state.is_main_process else share)
    ]
    return [result for _, result in sorted(gather_object(results), key=lambda pair: pair[0])]
