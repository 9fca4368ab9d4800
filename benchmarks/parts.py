"""Parts in 3D against the true shapes, from noisy RGB-D: python -m benchmarks.parts DATA

Openings are those of scanned vessels, and edges and faces those of our own knives and hammers.
DATA is as for `benchmarks.grasps`.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer

from benchmarks.grasps import named_scans
from hag_model import Frame, Pipeline
from hag_model.geometry.transform import Transform, unit
from tools.simulation import TEST_SEEDS, TUNING_SEEDS
from tools.simulation.camera import random_view
from tools.simulation.objects import Maker, Part, Piece, hammer, knife, vertices_of
from tools.simulation.scene import World
from tools.simulation.sensor import noisy_colour, noisy_depth

_MILLIMETRES, _DEGREES = 10, 10


def true_parts(action: str, pieces: list[Piece]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The centre and the normal of each part that would do."""
    if action == "contain":
        points = vertices_of(pieces)
        rim = points[points[:, 2] > points[:, 2].max() - 0.004]
        yield (rim.min(axis=0) + rim.max(axis=0)) / 2, np.array([0, 0, 1])
        return
    if action == "cut":  # the spine is towards +y
        edge = np.array([ring[ring[:, 1].argmin()] for ring in pieces[0].surface[4:-4]])
        yield edge[len(edge) // 2], unit(np.cross(edge[-1] - edge[0], (0, 0, 1)))
        return
    rings = pieces[0].surface.mean(axis=1)
    for end, inner in ((0, 4), (-1, -5)):
        if (
            np.ptp(pieces[0].surface[end + np.sign(inner)], axis=0).max()
            > 0.9 * np.ptp(pieces[0].surface[1], axis=0).max()
        ):
            yield rings[end], unit(rings[end] - rings[inner])


def errors(pipeline: Pipeline, action: str, make: Maker, seed: int) -> tuple[float, float]:
    """Millimetres and degrees; infinite if no part is given."""
    world, pieces = World(rng := np.random.default_rng(seed)), make(rng)
    world.add(pieces).add_freejoint()
    seen = random_view(scene := world.compile(), rng, elevations=(40, 85))
    frame = Frame(noisy_colour(seen, rng), noisy_depth(seen, rng), seen.intrinsics, seen.pose)
    body = scene.data.body(scene.objects[0])
    back = Transform.of(body.xpos, np.roll(body.xquat, -1)).inverse.matrix
    found = [one.transformed(back) for one in pipeline.answer(frame, action).candidates[:1] if one.center]
    misses = (
        (
            1000 * float(np.linalg.norm(one.center - centre)),
            float(np.degrees(np.arccos(min(one.normal @ normal, 1)))),
        )
        for one in found
        for centre, normal in true_parts(action, pieces)
    )
    return min(misses, default=(np.inf, np.inf))


def main(data: Path, count: int = 24, tuning: bool = False) -> None:
    pipeline, rng = Pipeline.load(), np.random.default_rng(0)
    vessels: list[Maker] = [one for one in named_scans(data, tuning) if one(rng)[0].part == Part.VESSEL]
    print("| Part | Found | Within 10 mm and 10 degrees | Median error |\n|---|---|---|---|")
    for action, makers in (("contain", vessels), ("cut", [knife]), ("pound", [hammer])):
        seeds = (TUNING_SEEDS if tuning else TEST_SEEDS)[:count]
        all_ = np.array([errors(pipeline, action, makers[seed % len(makers)], seed) for seed in seeds])
        found = all_[np.isfinite(all_[:, 0])]
        good, medians = (found < (_MILLIMETRES, _DEGREES)).all(axis=1).sum(), np.median(found, axis=0)
        print(
            f"| `{action}` | {len(found)} of {count} | {good} | {medians[0]:.0f} mm, {medians[1]:.0f} degrees |"
        )


if __name__ == "__main__":
    typer.run(main)
