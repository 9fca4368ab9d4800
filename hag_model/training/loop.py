"""The training loop.

Each sample is a pure function of (seed, step, place in the batch). So a resumed run, and a run over
several processes, see exactly the batches that one unbroken process would.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from pydantic import Field
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, default_collate

from hag_model.core.errors import HagError
from hag_model.core.progress import track
from hag_model.core.settings import Settings
from hag_model.runtime.torch_network import autocast, half_precision
from hag_model.training.checkpoint import Checkpoint, learned_state
from hag_model.training.muon import Muon
from hag_model.training.processes import processes, training_device
from hag_model.training.runs import Curves

Batch = dict[str, Tensor]
Sampler = Callable[[np.random.Generator], Batch]
_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, fused=True),
    "adamw": partial(torch.optim.AdamW, fused=True),
    "muon": Muon,
}


class LoopSettings(Settings):
    steps: int = Field(1000, gt=0)
    batch_size: int = Field(16, gt=0)  # over all processes
    optimizer: Literal["adam", "adamw", "muon"] = "adamw"
    learning_rate: float = Field(1e-3, gt=0)
    weight_decay: float = Field(0.01, ge=0)
    schedule: Literal["constant", "cosine"] = "cosine"  # cosine warms up over the first 5% of the steps
    seed: int = Field(0, ge=0)
    checkpoint_every: int = Field(200, gt=0)  # steps between validating and saving
    workers: int = Field(0, ge=0)  # processes that load samples
    mixed_precision: bool = True  # on a GPU


@dataclass(frozen=True)
class Validation:
    score: float | None = None  # higher is better; the best weights are kept. None keeps the last.
    scalars: dict[str, float] = field(default_factory=dict)
    pictures: dict[str, np.ndarray] = field(default_factory=dict)  # uint8 RGB, for TensorBoard


def fit(
    task: nn.Module,
    sample: Sampler,
    settings: LoopSettings,
    run_dir: Path | None = None,
    validate: Callable[[], Validation] | None = None,
    stage: str = "Training",
) -> None:
    """Train `task` in place, resuming from `run_dir` if it holds a checkpoint.

    `task(batch)` returns scalars, of which "loss" is minimised. `validate` runs in the main process,
    with `task` in eval mode on the training device. `task` is left in eval mode on the CPU.
    """
    accelerator = Accelerator(
        cpu=processes().device.type == "cpu",
        mixed_precision="no",  # accelerate keeps one for the whole process, and each run has its own
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
    half = training_precision(training_device()) if settings.mixed_precision else None
    task.to(accelerator.device)
    optimizer = _OPTIMIZERS[settings.optimizer](
        [parameter for parameter in task.parameters() if parameter.requires_grad],
        lr=settings.learning_rate,
        weight_decay=settings.weight_decay,
    )
    checkpoint = Checkpoint(run_dir, task, optimizer)
    parallel_task = accelerator.prepare_model(task)
    steps = range(checkpoint.step, settings.steps)
    batches = DataLoader(
        _Batches(sample, settings, accelerator.process_index, accelerator.num_processes),
        batch_size=None,
        sampler=steps,
        num_workers=settings.workers,
        multiprocessing_context="fork"
        if settings.workers
        else None,  # samplers are closures, which do not pickle
        pin_memory=accelerator.device.type == "cuda",
    )
    is_main = accelerator.is_main_process
    with Curves(run_dir if is_main else None, first_step=checkpoint.step + 1) as curves:
        parallel_task.train()
        for step, batch in zip(steps, track(batches, stage) if is_main else batches, strict=True):
            torch.manual_seed(hash((settings.seed, step, accelerator.process_index)))
            optimizer.param_groups[0]["lr"] = _learning_rate(settings, step)
            batch = {name: value.to(accelerator.device, non_blocking=True) for name, value in batch.items()}
            with autocast(accelerator.device, half):
                scalars = parallel_task(batch)
            optimizer.zero_grad()
            accelerator.backward(scalars["loss"].float())
            optimizer.step()
            done = step + 1
            if done % 10 == 0:
                curves.add("train", {name: value.item() for name, value in scalars.items()}, done)
            if is_main and (done % settings.checkpoint_every == 0 or done == settings.steps):
                if not scalars["loss"].isfinite():
                    raise HagError(f"Training diverged by step {done}. Lower the learning rate.")
                task.eval()
                with torch.no_grad():
                    validation = validate() if validate else Validation()
                task.train()
                curves.add("validation", validation.scalars, done, validation.pictures)
                checkpoint.save(done, validation.score)
    task.load_state_dict(checkpoint.best or learned_state(task), strict=False)
    task.cpu().eval()
    if accelerator.num_processes > 1:  # only the main process knows which weights were best
        shared = [learned_state(task)]
        torch.distributed.broadcast_object_list(shared)
        task.load_state_dict(shared[0], strict=False)


def training_precision(device: str) -> torch.dtype | None:
    """bf16 has fp32's range, so there is no loss scale to keep in the checkpoint. Without it, fp32."""
    return torch.bfloat16 if device != "cpu" and half_precision(device) is torch.bfloat16 else None


def _learning_rate(settings: LoopSettings, step: int) -> float:
    if settings.schedule == "constant":
        return settings.learning_rate
    warm_up = min(1.0, (step + 1) / (0.05 * settings.steps))
    return settings.learning_rate * warm_up * (1 + math.cos(math.pi * step / settings.steps)) / 2


class _Batches(Dataset[Batch]):
    """One process's share of each step's batch."""

    def __init__(self, sample: Sampler, settings: LoopSettings, rank: int, ranks: int) -> None:
        if settings.batch_size % ranks:
            raise HagError(f"batch_size ({settings.batch_size}) must be a multiple of {ranks} processes.")
        self._sample, self._seed = sample, settings.seed
        self._places = range(rank, settings.batch_size, ranks)

    def __getitem__(self, step: int) -> Batch:
        return default_collate(
            [self._sample(np.random.default_rng([self._seed, step, p])) for p in self._places]
        )
