"""Build the objects model: python -m tools.objects DATA WORK

DATA holds the clones that docs/model-card.md lists. Run it again to go on where it stopped.
"""

import subprocess
import sys
from pathlib import Path

import typer

from hag_model.models.objects.shapes import OBJECTS
from hag_model.training.processes import processes, training_device
from tools.objects.encoding import encode_views
from tools.objects.photos import label_photos
from tools.objects.training import save_weights, train_objects


def main(data: Path, work: Path, steps: int = 15_000, device: str = "auto") -> None:
    """The weights are written into WORK. Copy them into hag_model/assets."""
    processes(device)
    subprocess.run([sys.executable, "-m", "tools.objects.render", data, work], check=True)
    label_photos(data, work / "photos", training_device())
    rendered, photos = encode_views(work, training_device())
    save_weights(train_objects(rendered, photos, steps, work / "run"), work / OBJECTS.name)


if __name__ == "__main__":
    typer.run(main)
