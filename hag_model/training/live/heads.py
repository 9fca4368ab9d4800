"""Training one head of a live model, from views of any origin: masks, contacts or a HAG-Net."""

import errno
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from hag_model.core.cache import cache_dir
from hag_model.core.errors import HagError
from hag_model.core.progress import track
from hag_model.core.settings import Settings
from hag_model.models.live.architecture import HeadShape, headless_model, with_head
from hag_model.models.live.head import Head
from hag_model.models.model_file import Action, ModelFile
from hag_model.runtime.live_engine import load_encoder
from hag_model.training.live.feature_store import FeatureStore
from hag_model.training.loop import Batch, LoopSettings, Sampler, Validation, fit
from hag_model.training.processes import processes, training_device
from hag_model.training.synthesis.views import TrainingView

_VIEWS_FOLDER = "encoded-views.tmp"
_NO_ROOM, _FULL_DISK = (errno.ENOSPC, errno.EDQUOT), 2**22  # and the bytes free on a disk that is full
_VIEW_STREAM = 0x71E3  # keeps the views' random numbers apart from the loop's


ADDED_SETTINGS = {"blocks": 0, "crop": 12}  # since 0.1, with the values that its runs had


class HeadLoop(LoopSettings):
    steps: int = Field(2000, gt=0)
    learning_rate: float = Field(2e-3, gt=0)
    weight_decay: float = Field(0.05, ge=0)


class HeadSettings(Settings):
    views: int = Field(600, gt=0)  # images made and encoded; each takes up to 1 MB of disk while training
    width: int = Field(96, gt=0, le=2048)
    blocks: int = Field(0, ge=0, le=16)  # of wider context, after the first
    crop: int = Field(12, gt=1)  # the side of what is drawn from a view, in patches
    dropout: float = Field(0.1, ge=0, lt=1)  # of whole feature channels
    overlap_weight: float = Field(0.1, ge=0)  # of the Dice loss, beside the cross-entropy
    smoothing: float = Field(0.0, ge=0, lt=0.5)  # the target of every action on any other action's part
    loop: HeadLoop = HeadLoop()


def train_head(
    view: Callable[[np.random.Generator], TrainingView],
    actions: Sequence[Action],
    settings: HeadSettings,
    run_dir: Path | None = None,
    base: ModelFile | None = None,
    validate: Callable[[ModelFile], Validation] | None = None,
) -> ModelFile:
    """`base`, or a bare backbone, with a new head that has learned the views' targets for `actions`."""
    model = base or headless_model()
    if known := [action.name for action in actions if action.name in model.spec.action_names]:
        raise HagError(f"The base model already knows {', '.join(known)}.")
    with encoded_crops(view, model, settings, run_dir) as sample:
        return fit_head(sample, actions, settings, model, run_dir, validate)


@contextmanager
def encoded_crops(
    view: Callable[[np.random.Generator], TrainingView],
    model: ModelFile,
    settings: HeadSettings,
    run_dir: Path | None,
) -> Iterator[Sampler]:
    with _views_folder(run_dir) as folder:
        store = FeatureStore(folder, settings.views)
        with processes().local_main_process_first():
            encode_views(store, view, model, settings.loop.seed)
        yield lambda rng: store.sample(rng, settings.crop)


def encode_views(
    store: FeatureStore,
    view: Callable[[np.random.Generator], TrainingView],
    model: ModelFile,
    seed: int,
    taps: tuple[int, ...] = (),
) -> None:
    """Fill `store` with what `model`'s heads would see. One view is made while another is encoded."""
    if not (missing := store.missing()):
        return
    encoder, lock = load_encoder(model, training_device(), taps), threading.Lock()

    def encode(rgb: np.ndarray) -> np.ndarray:
        with lock:
            return encoder(rgb)

    def put(index: int) -> None:
        store.put(
            index,
            view(np.random.default_rng([_VIEW_STREAM, seed, index])),
            encode,
            model.spec.preprocessing.patch,
        )

    with ThreadPoolExecutor(2) as pool:
        try:
            for _ in track(pool.map(put, missing), "Encoding views", len(missing)):
                pass
        finally:
            pool.shutdown(cancel_futures=True)


def fit_head(
    sample: Sampler,
    actions: Sequence[Action],
    settings: HeadSettings,
    base: ModelFile,
    run_dir: Path | None = None,
    validate: Callable[[ModelFile], Validation] | None = None,
) -> ModelFile:
    """`base` with a new head, trained on encoded crops."""
    torch.manual_seed(settings.loop.seed)
    shape = HeadShape(width=settings.width, actions=len(actions), blocks=settings.blocks)
    task = HeadTask(Head(sample(np.random.default_rng(0))["features"].shape[2], shape), settings)

    def trained() -> ModelFile:
        weights = {name: tensor.cpu().numpy() for name, tensor in task.head.state_dict().items()}
        return with_head(base, actions, shape, weights)

    fit(task, sample, settings.loop, run_dir, (lambda: validate(trained())) if validate else None)
    return trained()


@contextmanager
def _views_folder(run_dir: Path | None) -> Iterator[Path]:
    """In a run, the encoded views outlive any failure but a full disk, so that resuming does not make them again."""
    if run_dir is None:
        cache_dir().mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache_dir()) as folder:
            yield Path(folder)
        return
    try:
        yield run_dir / _VIEWS_FOLDER
    except (OSError, HagError) as error:
        if not shutil.disk_usage(run_dir).free < _FULL_DISK and getattr(error, "errno", 0) not in _NO_ROOM:
            raise
        shutil.rmtree(run_dir / _VIEWS_FOLDER, ignore_errors=True)
        raise HagError(
            f"There is no room left for {run_dir}. Free some, or lower `views`, and run again."
        ) from None
    if processes().is_local_main_process:
        shutil.rmtree(run_dir / _VIEWS_FOLDER)


class HeadTask(nn.Module):
    def __init__(self, head: nn.Module, settings: HeadSettings) -> None:
        super().__init__()
        self.head = head
        self.dropout = nn.Dropout2d(settings.dropout)
        self.overlap_weight, self.smoothing = settings.overlap_weight, settings.smoothing

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        features, colours, targets, weights = (
            batch[name].permute(0, 3, 1, 2) for name in ("features", "colours", "targets", "weights")
        )
        targets = targets.maximum(self.smoothing * targets.amax(1, keepdim=True))
        cross_entropy, dice = heatmap_losses(
            self.head(self.dropout(features), colours).float(), targets, weights
        )
        return {
            "loss": cross_entropy + self.overlap_weight * dice,
            "cross_entropy": cross_entropy,
            "dice": dice,
        }


def heatmap_losses(logits: Tensor, targets: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Cross-entropy keeps the outputs probabilities; Dice makes small parts count as much as large ones."""
    predicted, wanted = logits.sigmoid() * weights, targets * weights
    # The squared form is least where the prediction equals the target, for soft targets too.
    apart = (predicted - wanted).square().sum((0, 2, 3))
    dice = (apart / ((predicted.square() + wanted.square()).sum((0, 2, 3)) + 16)).mean()
    return F.binary_cross_entropy_with_logits(logits, targets, weights), dice
