"""The product through Python and the command line."""

import subprocess
from functools import partial
from itertools import count, cycle
from uuid import uuid4

from benchmarks.speed.baselines import paper_hagnet_file
from benchmarks.speed.inputs import frame, frames
from benchmarks.speed.timing import Work
from hag_model import Frame, Grounder, Pipeline, Query, find_candidates
from hag_model.core.storage import ASSETS
from hag_model.media.image import read_image, resize


def live(width: int, height: int, actions: tuple[str, ...] | None = ("grasp",)) -> Work:
    """Each table in turn, since the cost follows how much of it is covered."""
    grounder, images = Grounder.load(), cycle([rgb for rgb, _, _ in frames(width, height)])
    return lambda: grounder.heatmaps(next(images), actions)


def live_on_the_bundled_table(width: int, height: int) -> Work:
    rgb = resize(read_image(ASSETS / "scene/color.png"), width, height)
    return partial(Grounder.load().heatmaps, rgb, ["grasp"])


def answer(action: str, name: str = "") -> Work:
    pipeline, inputs = Pipeline.load(), cycle([Frame(*one) for one in frames(640, 480)])
    return lambda: pipeline.answer(next(inputs), Query(action, name))


def scene() -> Work:
    pipeline, inputs = Pipeline.load(), cycle([Frame(*one) for one in frames(640, 480)])
    return lambda: pipeline.scene(next(inputs))


def naming() -> Work:
    """A name that has not been asked for before, among objects that have been recognised."""
    pipeline = Pipeline.load()
    known, names = pipeline.scene(Frame(*frame(640, 480))), (f"mug {uuid4().hex[:4]}" for _ in count())
    return lambda: pipeline.explain(known, next(names))


def hagnet() -> Work:
    return partial(Grounder.load(paper_hagnet_file()).heatmaps, frame(224, 224)[0], ["a0"])


def planning(width: int, height: int) -> Work:
    """Each table in turn, with no earlier result to start from."""
    grounder = Grounder.load()
    inputs = cycle(
        [(grounder.heatmaps(rgb)["grasp"], depth, lens) for rgb, depth, lens in frames(width, height)]
    )
    return lambda: find_candidates(*next(inputs))


def command(*arguments: object) -> Work:
    return partial(subprocess.run, ["hag", *map(str, arguments)], check=True, capture_output=True)
