"""A run's folder holds one configuration on one set of data, so resuming never mixes two; and its curves."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from hag_model.core.errors import HagError
from hag_model.core.settings import overlay, read_yaml
from hag_model.core.storage import atomic_write
from hag_model.training.processes import processes


def open_run(
    run_dir: Path, config: dict[str, Any], items: Iterable[str] | None, added: dict[str, Any] | None = None
) -> None:
    """Save the resolved `config`, or check that it and the `items` trained on are those saved, unless it is None.

    `config.yaml` can be passed back to `hag train --config`. A run of an earlier release lacks the
    settings that were `added` since, and stands for the values given there.
    """
    data = hashlib.sha256("\n".join(items or ()).encode(errors="replace")).hexdigest() + "\n"
    with processes().local_main_process_first():
        if (saved := saved_config(run_dir)) is not None and overlay(added or {}, saved) != config:
            raise _another_run(run_dir, "settings")
        if items is not None and (path := run_dir / "data.sha256").exists() and path.read_text() != data:
            raise _another_run(run_dir, "data")
        files = {
            "config.yaml": yaml.safe_dump(config, sort_keys=False, allow_unicode=True),
            "data.sha256": data,
        }
        for name, text in files.items():
            if not (run_dir / name).exists():
                with atomic_write(run_dir / name) as partial:
                    partial.write_text(text, encoding="utf-8")


def saved_config(run_dir: Path) -> dict[str, Any] | None:
    return read_yaml(run_dir / "config.yaml") if (run_dir / "config.yaml").exists() else None


def lacking_from(saved: dict[str, Any] | None, added: dict[str, Any]) -> dict[str, Any]:
    """Those of the `added` settings that a saved run has no value for."""
    if not saved:
        return {}
    sections = {
        key: lacking_from(saved.get(key), value) for key, value in added.items() if isinstance(value, dict)
    }
    return sections | {key: value for key, value in added.items() if key not in saved}


def _another_run(run_dir: Path, other: str) -> HagError:
    return HagError(
        f"{run_dir} holds a run with other {other}. Name another folder with --run, or delete that one."
    )


class Curves:
    """Writes into `run_dir`, or nowhere. What a killed run logged from `first_step` on is superseded."""

    def __init__(self, run_dir: Path | None, first_step: int) -> None:
        self._writer = None
        if run_dir:
            from torch.utils.tensorboard import SummaryWriter

            self._writer = SummaryWriter(run_dir / "tensorboard", purge_step=first_step)

    def add(
        self, group: str, scalars: dict[str, float], step: int, pictures: dict[str, np.ndarray] | None = None
    ) -> None:
        if self._writer is None:
            return
        for name, value in scalars.items():
            self._writer.add_scalar(f"{group}/{name}", value, step)
        for name, rgb in (pictures or {}).items():
            self._writer.add_image(f"{group}/{name}", rgb, step, dataformats="HWC")

    def __enter__(self) -> "Curves":
        return self

    def __exit__(self, *_: object) -> None:
        if self._writer is not None:
            self._writer.close()
