"""HAG-Net on real clips, with what each addition gives: python -m benchmarks.hagnet_clips [ROW...]

The clips of mugs are one action and those of tools another. With --tuning, only their first halves train it.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks import carry_over
from benchmarks.scenes import labelled_scenes
from benchmarks.touched_parts import labelled_clips
from hag_model import Grounder
from hag_model.core.progress import quietly
from hag_model.datasets.records import DataSet, Demonstration
from hag_model.evaluation.scoring import evaluate, summarize
from hag_model.media.image import read_image
from hag_model.models.model_file import ModelFile
from hag_model.training.hagnet.config import config_for
from hag_model.training.hagnet.prepare import prepare
from hag_model.training.hagnet.training import fit_model
from hag_model.training.live.distilling import distill_hagnet

_KINDS = ("mugs", "tools")
_BY_THE_BODY = ("mug_yoto_stack", "cup_aina", "mug_dexycb1")
ROWS: dict[str, dict[str, Any]] = {
    "default": {},
    "backbone_alone": {"score": {"part_embedding": False}},
    "no_contacts": {"contacts": None, "validation": 0},
    "probes": {"score": None},
}


def clips_of(actions: Mapping[str, Sequence[str]]) -> DataSet:
    clips = (
        Demonstration(name, action, labelled_clips()[name].path, source=name)
        for action, names in actions.items()
        for name in names
    )
    return DataSet("clips", tuple(actions), train_clips=tuple(clips))


def trained(dataset: DataSet, values: dict[str, Any]) -> ModelFile:
    """Without the check on folds, which changes no heatmap."""
    config = config_for(dataset, values, has_boxes=False)
    return fit_model(prepare(dataset, config), config, None)


def print_correlation(teacher: ModelFile, dataset: DataSet, tuning: bool) -> None:
    """Pearson's r over all the actions and pixels of an image, where the teacher finds anything."""
    grounders = [
        Grounder.load(one) for one in (teacher, distill_hagnet(teacher, dataset.train_clips, {}, None))
    ]
    objects = [read_image(image.image) for kind in _KINDS for image in carry_over.handles(kind, not tuning)]
    for name, images in (
        ("UMD", objects),
        ("scenes", [scene.frame.rgb for scene in labelled_scenes(tuning)]),
    ):
        pairs = ([np.ravel(list(one.heatmaps(rgb).values())) for one in grounders] for rgb in images)
        values = [np.corrcoef(pair)[0, 1] for pair in pairs if pair[0].max() > 0.4]
        print(f"Distilled, on {len(values)} images of {name}: r = {np.mean(values):.2f}")


def print_pairs() -> None:
    """Two actions on mugs, scored on all of UMD's: on the handle and on the body, and then both on the handle."""
    first, second = carry_over.CLIPS["mugs"]
    mugs = carry_over.handles("mugs", True) + carry_over.handles("mugs", False)
    for title, clips, parts in (
        ("Different parts", (first + second, _BY_THE_BODY), ("grasp", "wrap_grasp")),
        ("One part", (first, second), ("grasp", "grasp")),
    ):
        grounder = Grounder.load(trained(clips_of(dict(zip("ab", clips, strict=True))), {}))
        for action, part in zip("ab", parts, strict=True):
            maps = {one.name: grounder.raw_heatmaps(read_image(one.image))[action] for one in mugs}
            mean = summarize(evaluate(lambda one, _, m=maps, p=part: {p: m[one.name]}, mugs, [part])).mean  # type: ignore[misc]
            found = sum(heat.max() > 0.4 for heat in maps.values())
            print(
                f"{title}, {part}: hit {mean['hit']:.2f}, SIM {mean['sim']:.2f}, found on {found} of {len(mugs)}"
            )


def main(
    rows: Annotated[list[str] | None, typer.Argument()] = None,
    seeds: int = 3,
    tuning: bool = False,
    distill: bool = False,
    pairs: bool = False,
) -> None:
    print(carry_over.HEADER)
    dataset = clips_of({kind: sum(carry_over.CLIPS[kind][: 2 - tuning], ()) for kind in _KINDS})
    with quietly():
        for row in rows or ROWS:
            models = [trained(dataset, ROWS[row] | {"loop": {"seed": seed}}) for seed in range(seeds)]
            for kind in _KINDS:
                carry_over.print_mean(
                    f"{row}: {kind}", [carry_over.scores(one, kind, kind, tuning) for one in models]
                )
            print(f"Its report's false alarms: {models[0].spec.network['false_alarms']}")
            if distill and row == "default":
                print_correlation(models[0], dataset, tuning)
        if pairs:
            print_pairs()


if __name__ == "__main__":
    typer.run(main)
