"""Training as one call, for the command line and for any other program."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hag_model.core.errors import HagError
from hag_model.core.progress import OnProgress, reporting
from hag_model.datasets.records import DataSet
from hag_model.datasets.splits import merge
from hag_model.models.model_file import ModelFile
from hag_model.training.hagnet.corrections import NO_CORRECTIONS, Corrections
from hag_model.training.hagnet.training import train_hagnet
from hag_model.training.live.supervised import train_live
from hag_model.training.processes import processes


def train(
    datasets: Sequence[DataSet],
    run_dir: Path,
    config: dict[str, Any] | None = None,
    *,
    backgrounds: Path | None = None,
    boxes: Path | None = None,
    corrections: Corrections = NO_CORRECTIONS,
    device: str = "auto",
    on_progress: OnProgress | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> ModelFile:
    """A HAG-Net if the data has clips, else a live model, unless the config's `model` says which.

    Once `cancelled()` is true it raises `CancelledError`, and the same call resumes from the last checkpoint.
    """
    settings, dataset = dict(config or {}), merge(datasets)
    kind = str(settings.pop("model", "hagnet" if dataset.train_clips else "live")).lower()
    if kind not in ("live", "hagnet"):
        raise HagError(f"The config's model must be hagnet or live, not {kind!r}.")
    if boxes if kind == "live" else backgrounds:
        raise HagError(
            f"{'--boxes' if kind == 'live' else '--backgrounds'} does not apply to the {kind} model."
        )
    if kind == "live" and corrections.dark:
        raise HagError("--not applies to HAG-Net. For the live model, give --backgrounds.")
    processes(device)
    with reporting(on_progress, cancelled):
        if kind == "live":
            return train_live(datasets, settings, run_dir, backgrounds)
        return train_hagnet(dataset, settings, run_dir, boxes, corrections)
