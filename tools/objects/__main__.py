"""Build the objects model: python -m tools.objects DATA WORK

DATA holds the clones that docs/model-card.md lists. Run it again to go on where it stopped.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import typer
from safetensors.torch import save_file

from hag_model.core.progress import track
from hag_model.models.model_file import PEOPLE, read_model
from hag_model.models.objects.shapes import OBJECTS, TAPS
from hag_model.runtime.live_engine import load_encoder
from hag_model.training.processes import processes, training_device
from tools.objects.photos import label_photos
from tools.objects.store import write_view
from tools.objects.training import train_objects
from tools.objects.views import ObjectViews


def encode_views(work: Path, rendered: int = 20_000, photos: int = 9_000) -> tuple[list[Path], list[Path]]:
    views, encode = ObjectViews.of(work), load_encoder(read_model(PEOPLE), training_device(), TAPS)
    paths = [
        [work / "views" / f"{kind}{index}.int8" for index in range(count)]
        for kind, count in (("rendered", rendered), ("photo", photos))
    ]
    for kind, own in enumerate(paths):
        for index, path in enumerate(track(own, "Encoding")):
            if not path.exists():
                rng = np.random.default_rng([kind, index])
                view, lens = (views.photo(index, rng), None) if kind else views.rendered(index, rng)
                write_view(path, view, lens, encode)
    return paths[0], paths[1]


def main(data: Path, work: Path, steps: int = 30_000, device: str = "auto") -> None:
    """The weights are written into WORK. Copy them into hag_model/assets."""
    processes(device)
    subprocess.run([sys.executable, "-m", "tools.objects.render", data, work], check=True)
    label_photos(data, work / "photos", training_device())
    weights = train_objects(*encode_views(work), steps, work / "run").state_dict()
    save_file(
        {name: value.half().contiguous() for name, value in weights.items() if value.ndim},
        work / OBJECTS.name,
    )


if __name__ == "__main__":
    typer.run(main)
