"""Train, resume, teach and serve on a GPU, and compare each result with the CPU's: `make gpu-check`.

The clips are staged on the bundled table. It needs DINOv2 and SAM, from the hub's cache or from `HAG_BACKBONES`.
With no GPU it runs the GPU's code on the CPU, and says so.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
import typer
import yaml

from hag_model import Grounder, Pipeline
from hag_model.media.image import write_image
from hag_model.media.masks import box_of, iou
from hag_model.runtime.devices import REHEARSAL, pick_device
from tools.staged import Stage

_CLIPS = {"take/a": ((331, 151), 0), "take/b": ((331, 151), 290), "pour/c": ((461, 318), 10)}
_CONFIG = {
    "contacts": {"folds": 2},
    "keyframes": {"steps": 20},
    "loop": {"steps": 60, "batch_size": 8, "checkpoint_every": 10},
}
_MIN_AGREEMENT = 0.9  # a correlation of heatmaps, or an IoU of masks


def main(device: str = "auto") -> None:
    device = REHEARSAL if (picked := pick_device(device)) == "cpu" else picked
    print(
        f"There is no GPU. Its code runs on the CPU, as {device}." if device == REHEARSAL else f"On {device}."
    )
    with TemporaryDirectory(prefix="hag-gpu-check-") as name:
        folder = Path(name)
        stage_clips(folder)
        for one in ("cpu", device):
            with _timed(f"Training on {one}{', killed and resumed' * (one == device)}"):
                train(folder, one, interrupt=one == device)
            with _timed(f"Teaching on {one}"):
                clip, out = folder / "clips/take/a", folder / f"taught-{one}.safetensors"
                subprocess.run(
                    _hag("teach", clip, "--action=take", f"--out={out}", f"--device={one}"), check=True
                )
        agreements = {
            kind: _correlation(
                *(Grounder.load(folder / f"{kind}-{one}.safetensors", one) for one in ("cpu", device))
            )
            for kind in ("hagnet", "taught")
        }
    agreements |= _serve(device)
    for kind, agreement in agreements.items():
        print(f"Agreement with the CPU, {kind}: {agreement:.3f}")
    if not min(agreements.values()) >= _MIN_AGREEMENT:
        sys.exit(f"FAILED: each must reach {_MIN_AGREEMENT}.")
    print("Passed.")


def stage_clips(folder: Path) -> None:
    """`clips/`, their hand boxes and a short recipe."""
    lines = []
    for clip, (point, degrees) in _CLIPS.items():
        for index, (frame, hand) in enumerate(Stage(point).with_hands(degrees)):
            write_image(first := folder / f"clips/{clip}/{6 * index:03}.jpg", frame.rgb)
            for number in range(6 * index, 6 * index + 6):  # a folder has 30 frames a second
                if number % 6:
                    first.with_stem(f"{number:03}").hardlink_to(first)
                if hand.any():
                    box = box_of(hand) / np.tile(hand.shape[::-1], 2)
                    lines.append(f"{clip}/{number:03}.jpg {' '.join(map(str, box))}\n")
    (folder / "boxes.txt").write_text("".join(lines))
    (folder / "config.yaml").write_text(yaml.safe_dump(_CONFIG))


def train(folder: Path, device: str, interrupt: bool) -> None:
    out = folder / f"hagnet-{device}.safetensors"
    options = (f"--config={folder / 'config.yaml'}", f"--boxes={folder / 'boxes.txt'}", f"--device={device}")
    command = _hag("train", folder / "clips", f"--out={out}", *options)
    if interrupt:
        with subprocess.Popen(command) as first:
            while first.poll() is None and not (out.with_suffix(".run") / "checkpoint.safetensors").exists():
                time.sleep(0.01)
            first.kill()
    subprocess.run(command, check=True)


def _serve(device: str) -> dict[str, float]:
    pipelines, frame = [Pipeline.load(device=one) for one in ("cpu", device)], Stage((0, 0)).still
    for pipeline in pipelines:
        calls = {
            "A heatmap": lambda one=pipeline: one.grounder.heatmaps(frame.rgb, ["grasp"]),
            "A scene, with grasps": lambda one=pipeline: one.answer(frame, "pick_up"),
        }
        for title, call in calls.items():
            print(
                f"{title} on {pipeline.grounder.device}: {1000 * min(repeat(call, number=1, repeat=5)):.1f} ms"
            )
    objects = (pipeline.scene(frame).labels > 0 for pipeline in pipelines)
    return {"starter": _correlation(*(one.grounder for one in pipelines)), "objects": iou(*objects)}


def _correlation(*grounders: Grounder) -> float:
    rgb = Stage((0, 0)).still.rgb
    return float(np.corrcoef([np.ravel(list(one.heatmaps(rgb).values())) for one in grounders])[0, 1])


def _hag(*arguments: object) -> list[str]:
    return [sys.executable, "-c", "from hag_model.cli.main import main; main()", *map(str, arguments)]


@contextmanager
def _timed(title: str) -> Iterator[None]:
    began = time.monotonic()
    yield
    print(f"{title}: {time.monotonic() - began:.0f} s", flush=True)


if __name__ == "__main__":
    typer.run(main)
