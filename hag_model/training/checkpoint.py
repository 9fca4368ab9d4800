"""All that a run needs to resume, in one safetensors file that is replaced atomically."""

import math
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from hag_model.core.errors import HagError
from hag_model.core.storage import atomic_write

FORMAT_VERSION = 1
_NAME = "checkpoint.safetensors"


def learned_state(task: nn.Module) -> dict[str, Tensor]:
    """A copy, on the CPU, of the buffers and of the parameters that are not frozen."""
    frozen = {name for name, parameter in task.named_parameters() if not parameter.requires_grad}
    return {
        name: tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in task.state_dict().items()
        if name not in frozen
    }


def restore(module: nn.Module, run_dir: Path, prefix: str) -> None:
    """One part of a run's task, if the run has a checkpoint. `Checkpoint` is the one to report a damaged file."""
    with suppress(FileNotFoundError, SafetensorError), safe_open(run_dir / _NAME, framework="pt") as file:
        module.load_state_dict(
            {name: file.get_tensor(f"task/{prefix}{name}") for name in module.state_dict()}
        )


class Checkpoint:
    """Restores `task` and `optimizer` from `run_dir`, if it can, and remembers the best weights."""

    def __init__(self, run_dir: Path | None, task: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        self._path = run_dir / _NAME if run_dir else None
        self._task, self._optimizer = task, optimizer
        self.step = 0
        self.best: dict[str, Tensor] = {}
        self._best_score = -math.inf
        if self._path and self._path.exists():
            self._restore(self._path)

    def save(self, step: int, score: float | None) -> None:
        self.step = step
        state = learned_state(self._task)
        if score is not None and score >= self._best_score:
            self.best, self._best_score = learned_state(self._task), score
        if self._path is None:
            return
        groups = {"task": state, "best": self.best}
        groups |= {
            f"optimizer{index}": moments for index, moments in self._optimizer.state_dict()["state"].items()
        }
        tensors = {
            f"{group}/{name}": tensor.contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        metadata = {"format_version": FORMAT_VERSION, "step": step, "best_score": self._best_score}
        try:
            with atomic_write(self._path) as partial:
                save_file(tensors, partial, {key: repr(value) for key, value in metadata.items()})
        except SafetensorError as error:
            raise HagError(
                f"Cannot save {self._path} ({error}). Make room and run again to resume."
            ) from None

    def _restore(self, path: Path) -> None:
        try:
            with safe_open(path, framework="pt") as file:
                metadata = file.metadata()
        except SafetensorError as error:
            raise HagError(f"{path} is damaged ({error}). Delete it to train from the start.") from None
        if int(metadata["format_version"]) != FORMAT_VERSION:
            raise HagError(f"{path} has format {metadata['format_version']}. Upgrade hag_ros to resume it.")
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in load_file(path).items():
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = tensor
        self._task.load_state_dict(groups.pop("task"), strict=False)
        self.best = groups.pop("best", {})
        parameters = self._optimizer.param_groups[0]["params"]
        moments = {int(group.removeprefix("optimizer")): members for group, members in groups.items()}
        for index, members in moments.items():
            for name, tensor in members.items():
                if tensor.ndim:  # the fused kernels need each moment laid out like its parameter
                    members[name] = torch.empty_like(parameters[index]).copy_(tensor)
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": moments})
        self.step, self._best_score = int(metadata["step"]), float(metadata["best_score"])
