"""python -m benchmarks.table_one [DATA --config YAML --boxes FILE] [--quick]

DATA is a folder of OPRA or EPIC-KITCHENS. Without it, the clips are composited from UMD's objects.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.hagnet_composited import demonstrations, print_heading, print_row, umd_halves
from benchmarks.table_one.demo2vec import train_demo2vec
from benchmarks.table_one.img2heatmap import train_img2heatmap
from benchmarks.table_one.vgg import FULL, QUICK
from hag_model import Grounder
from hag_model.cli import options
from hag_model.core.settings import read_yaml
from hag_model.datasets.splits import merge
from hag_model.evaluation.scoring import (
    Predictor,
    centre_baseline,
    evaluate,
    folder_predictor,
    model_predictor,
)
from hag_model.training.hagnet.training import train_hagnet
from hag_model.training.processes import processes


def main(
    data: Annotated[list[Path] | None, typer.Argument()] = None,
    config: Annotated[Path | None, typer.Option(help="For HAG-Net and Hotspots.")] = None,
    boxes: Path | None = None,
    saliency: Annotated[list[Path] | None, typer.Option(help="A folder of maps, as for `hag eval`.")] = None,
    runs: Annotated[Path | None, typer.Option(help="Keep HAG-Net's runs here, so that they resume.")] = None,
    quick: Annotated[bool, typer.Option(help="Small supervised networks, for a CPU.")] = False,
    hold_out: options.HoldOut = None,
    device: options.Device = "auto",
) -> None:
    processes(device)
    if data:
        dataset = merge(options.read_data(data, hold_out))
    else:
        training, scored = umd_halves()
        test_clips, (dataset, boxes) = demonstrations(scored)[0].train_clips, demonstrations(training)
        dataset = replace(
            dataset, test_clips=test_clips, train_images=tuple(training), test_images=tuple(scored)
        )

    def row(name: str, predict: Predictor | None) -> None:
        if predict:
            print_row(name, [evaluate(predict, dataset.test_images, actions)])

    actions, budget = {clip.action for clip in dataset.train_clips}, QUICK if quick else FULL
    values = {key: value for key, value in (read_yaml(config) if config else {}).items() if key != "model"}
    print_heading()
    row("Centre bias", centre_baseline)
    for folder in saliency or ():
        row(folder.name, folder_predictor(folder, dataset.test_images))
    for name, changes in (("Hotspots", {"ablation": "hotspots"}), ("HAG-Net", {})):
        with TemporaryDirectory() as temporary:
            model = train_hagnet(dataset, values | changes, (runs or Path(temporary)) / name, boxes)
        row(name, model_predictor(Grounder.load(model, device)))
    if dataset.train_images:
        row("Img2heatmap", train_img2heatmap(dataset, budget))
        row("Demo2Vec", train_demo2vec(dataset, budget))


if __name__ == "__main__":
    typer.run(main)
