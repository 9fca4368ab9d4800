"""HAG-Net from action labels alone, on real tables: python -m benchmarks.hagnet_scenes [ROW...]

It trains on composited demonstrations, and is asked for `grasp` as a robot would ask. Settings are chosen with --tuning.
"""

from dataclasses import replace
from typing import Annotated, Any

import typer

from benchmarks.hagnet_composited import demonstrations, umd_halves
from benchmarks.scenes import labelled_scenes
from hag_model import Pipeline
from hag_model.core.progress import quietly
from hag_model.training.hagnet.config import config_for
from hag_model.training.hagnet.prepare import prepare
from hag_model.training.hagnet.training import fit_model

ROWS: dict[str, dict[str, Any]] = {
    "default": {},
    "backbone_alone": {"score": {"part_embedding": False}},
    "vote": {"score": None},
}


def score(pipeline: Pipeline, tuning: bool) -> str:
    found, wrong = [], []
    for scene in labelled_scenes(tuning):
        candidates = pipeline.answer(scene.frame, "grasp").candidates
        found += [any(scene.inside(one, [box]) for one in candidates) for box in scene.labels["handles"]]
        wrong.append([right for _, right in scene.verdicts(candidates)][:1] == [False])
    return f"{sum(found)} of {len(found)} | {sum(wrong)} of {len(wrong)}"


def main(rows: Annotated[list[str] | None, typer.Argument()] = None, tuning: bool = False) -> None:
    dataset, boxes = demonstrations(umd_halves()[0])
    dataset = replace(dataset, layout="clips")  # with the defaults of a user's own
    print("| | Handles with a candidate | Scenes with a wrong first candidate |\n|---|---|---|")
    for row in rows or ROWS:
        config = config_for(dataset, ROWS[row] | {"validation": 0}, has_boxes=True)
        with quietly():
            model = fit_model(prepare(dataset, config, boxes), config, None)
        print(f"| {row} | {score(Pipeline.load(model), tuning)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
