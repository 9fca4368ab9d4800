"""Objects' masks against OSD's own labels: python -m benchmarks.objects

Settings are chosen with --tuning, on OSD's learning frames in `stacks/`. The measures are those of Xie et al. (2021):
after a one-to-one matching, the F-measure of all the pixels, and the share of objects at an F of 0.75 or more.
"""

from collections.abc import Iterator

import numpy as np
import typer
from PIL import Image
from scipy.optimize import linear_sum_assignment

from benchmarks.touched_parts import data_folder
from hag_model import Frame, Pipeline
from hag_model.media.intrinsics import read_intrinsics
from hag_model.media.rgbd import read_rgbd


def labelled_frames(tuning: bool) -> Iterator[tuple[Frame, np.ndarray]]:
    """Each with its objects' numbers, and 0 elsewhere."""
    for path in sorted(
        data_folder().glob("stacks/*-instances.png" if tuning else "scenes/osd-*/instances.png")
    ):
        colour, depth = (
            path.with_name(path.name.replace("instances.png", end)) for end in ("color.jpg", "depth.png")
        )
        labels = np.asarray(Image.open(path))
        frame = Frame(*read_rgbd(colour, depth), read_intrinsics(path.with_name("camera.yaml")))
        yield frame, labels if tuning else np.where(labels >= 20, labels // 10, 0)


def overlap_scores(found: np.ndarray, truth: np.ndarray) -> tuple[float, np.ndarray]:
    """For two images of labels: the overlap F-measure, and each true object's own."""
    ours, theirs = (np.unique(np.append(labels, 0), return_inverse=True)[1][:-1] for labels in (found, truth))
    shared = np.zeros((theirs.max() + 1, ours.max() + 1))
    np.add.at(shared, (theirs, ours), 1)
    sizes = shared.sum(axis=1)[1:, None] + shared.sum(axis=0)[1:]
    each = 2 * shared[1:, 1:] / np.maximum(sizes, 1)
    rows, columns = linear_sum_assignment(each, maximize=True)
    matched = np.zeros(len(each))
    matched[rows] = each[rows, columns]
    return 2 * shared[1:, 1:][rows, columns].sum() / (
        np.count_nonzero(ours) + np.count_nonzero(theirs)
    ), matched


def main(model: str = "starter", tuning: bool = False) -> None:
    pipeline, frames = Pipeline.load(model), list(labelled_frames(tuning))
    print("| | Overlap F | Objects at F 0.75 or more |\n|---|---|---|")
    for title, has_depth in (("Colour and depth", True), ("Colour alone", False)):
        scores = [
            overlap_scores(pipeline.scene(frame if has_depth else Frame(frame.rgb)).labels, truth)
            for frame, truth in frames
        ]
        found = np.concatenate([each for _, each in scores]) >= 0.75
        print(
            f"| {title} | {np.mean([f for f, _ in scores]):.3f} | {found.sum()} of {len(found)} ({found.mean():.0%}) |"
        )


if __name__ == "__main__":
    typer.run(main)
