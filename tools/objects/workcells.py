"""Rooms with a table, a bin or a shelf, on which objects stand, touch, lean and lie in piles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from tools.objects.packages import Packages, cuboid
from tools.simulation import household
from tools.simulation.camera import Rendering, look_at, render
from tools.simulation.layout import arrange, heap, stood_on
from tools.simulation.materials import Material, colour, metal, plastic, table_top
from tools.simulation.objects import DISTRACTORS, TOOLS, Maker, Piece, mug, vertices_of
from tools.simulation.scans import Scan
from tools.simulation.scene import World

SIZE = (512, 384)
_VIEWS = 4
_KINDS = {
    "empty": 0.02,
    "spread": 0.15,
    "tools": 0.15,  # whose heads and handles look unlike
    "packed": 0.17,
    "stacked": 0.21,
    "pile": 0.1,
    "bin": 0.13,
    "shelf": 0.07,
}


@dataclass(frozen=True)
class Workcells:
    scans: Sequence[Scan]
    packages: Packages
    surfaces: Sequence[Path]  # photos of wood, stone and metal
    rooms: Sequence[Path]

    def views(self, rng: np.random.Generator) -> Iterator[Rendering]:
        """Of one workcell. `bodies` numbers the loose objects, and is 0 on all else."""
        kind = str(rng.choice(list(_KINDS), p=list(_KINDS.values())))
        world = World(rng, self._surface(rng))
        objects, reach = self._lay_out(kind, rng)
        for pieces in objects:
            world.add(pieces).add_freejoint()
        for pieces in self._furniture(kind, reach, rng):
            world.add(pieces)
        world.spec.geom("table").group = 3  # it still carries the objects, under a table top of finite size
        world.spec.option.timestep, world.spec.option.cone = 0.004, mujoco.mjtCone.mjCONE_PYRAMIDAL
        world.spec.option.impratio, world.spec.option.iterations = 1, 10
        scene = world.compile(rounds=12)
        with mujoco.Renderer(scene.model, *SIZE[::-1]) as renderer:
            for _ in range(_VIEWS):
                light = np.array([*rng.uniform(-2.5, 2.5, 2), 3])
                scene.model.light_pos[0], scene.model.light_dir[0] = light, -light / np.linalg.norm(light)
                seen = render(scene, renderer, _viewpoint(kind, reach, rng), rng.uniform(38, 68))
                yield replace(seen, bodies=seen.bodies * np.isin(seen.bodies, scene.objects[: len(objects)]))

    def _lay_out(self, kind: str, rng: np.random.Generator) -> tuple[list[list[Piece]], np.ndarray]:
        """The objects, and how far they reach from the origin along x and y."""
        if kind == "empty":
            return [], rng.uniform(0.1, 0.3, 2)
        count = int(rng.integers(*{"spread": (1, 10), "tools": (2, 6)}.get(kind, (3, 15))))
        objects = self._objects(count, kind == "tools", rng)
        if kind in ("pile", "bin"):
            reach = rng.uniform(0.14, 0.26, 2)
            small = [one for one in objects if np.ptp(vertices_of(one), axis=0).max() < 2 * reach.min()]
            return heap(small, rng, 0.6 * reach if kind == "bin" else 0.4 * reach), reach + 0.03
        upper = int(rng.integers(1, count // 2 + 1)) if kind == "stacked" else int(rng.random() < 0.2)
        objects.sort(key=lambda pieces: -np.ptp(vertices_of(pieces), axis=0)[:2].prod() * rng.uniform(0.3, 1))
        lower = objects[: max(count - upper, 1)]
        gaps = (0.01, 0.2) if kind == "spread" else (-0.004, float(rng.choice([0.003, 0.03])))
        placed = arrange(
            [lower[i] for i in rng.permutation(len(lower))], rng, gaps, square=rng.random() < 0.3
        )
        for pieces in objects[len(lower) :]:
            placed.append(stood_on(pieces, placed[rng.integers(len(placed))], placed, rng))
        return placed, np.abs(np.vstack([vertices_of(one) for one in placed])[:, :2]).max(axis=0)

    def _objects(self, count: int, tools: bool, rng: np.random.Generator) -> list[list[Piece]]:
        """Some are twins, and some lie on a side or upside down."""
        kinds: list[Sequence[Maker]] = [
            self.scans,
            [self.packages.box],
            [self.packages.tin],
            [mug, household.bowl, household.cup],
            TOOLS + household.HANDLED,
            DISTRACTORS + household.PLAIN,
        ]
        shares = rng.dirichlet([1, 0.2, 0.1, 1.5, 5, 0.5] if tools else [3.5, 2, 0.8, 1, 1, 0.8])
        objects: list[list[Piece]] = []
        while len(objects) < count:
            kind = kinds[rng.choice(len(kinds), p=shares)]
            pieces = kind[int(rng.integers(len(kind)))](rng)
            if rng.random() < 0.15:
                turn = Rotation.from_euler("x", rng.choice([90, 180]), degrees=True).as_matrix()
                lift = -(vertices_of(pieces) @ turn[2]).min()
                pieces = [piece.moved(turn, np.array([0, 0, lift])) for piece in pieces]
            objects += [pieces] * (int(rng.integers(2, 4)) if rng.random() < 0.12 else 1)
        return objects[:count]

    def _furniture(self, kind: str, reach: np.ndarray, rng: np.random.Generator) -> Iterator[list[Piece]]:
        def board(size: ArrayLike, foot: ArrayLike, material: Material) -> Piece:
            return cuboid(np.array(size), material, foot, pictures=1)

        def scenery(pieces: list[Piece]) -> list[Piece]:
            return [replace(piece, hulls=[]) for piece in pieces]

        low, high = -reach - rng.uniform(0.08, 0.7, 2), reach + rng.uniform(0.08, 0.7, 2)
        floor = -rng.uniform(0.4, 0.9)
        yield scenery([board((*high - low, 0.03), (*(low + high) / 2, -0.03), self._surface(rng))])
        yield scenery([board((8, 8, 0.01), (0, 0, floor), self._surface(rng))])
        for axis in range(2):
            for edge in (low, high):
                size, foot = np.array([6.0, 6, 2.5]), np.array([0, 0, floor])
                size[axis], foot[axis] = 0.02, np.sign(edge[axis]) * rng.uniform(2.2, 3)
                room = Material(Packages(self.rooms).photo(rng, 384), 0)
                yield scenery([board(size, foot, room)])
        if kind == "shelf" or rng.random() < 0.3:  # a wall behind the table
            yield scenery([board((0.02, 3, 1.5), (high[0], 0, -0.5), self._surface(rng))])
        finish = (plastic, metal, table_top)[rng.integers(3)](rng)
        for _ in range(rng.integers(8)):  # the legs and seats of other furniture
            is_seat = rng.random() < 0.4
            size = (
                np.where(np.arange(3) == rng.integers(3), 0.04, 0.5) if is_seat else np.array([0.04, 0.04, 1])
            )
            place = np.maximum(high, -low) + rng.uniform(0.3, 1, 2)
            place *= rng.permutation([float(rng.choice([-1, 1])), rng.uniform(-1, 1)])
            yield scenery([board(size, (*place, floor + rng.uniform(0, 0.3)), plastic(rng))])
        if kind in ("bin", "shelf"):
            height, wall = rng.uniform(0.06, 0.25) + 0.3 * (kind == "shelf"), rng.uniform(0.004, 0.02)
            x, y = reach + wall + 0.03 * (kind == "shelf")
            walls = [board((2 * x, wall, height), (0, side * y, 0), finish) for side in (-1, 1)]
            walls += [board((wall, 2 * y, height), (side * x, 0, 0), finish) for side in (1, -1)]
            if kind == "shelf":
                walls[-1] = board((2 * x, 2 * y, wall), (0, 0, height), finish)
            yield [*walls, *scenery([board((2 * x, 2 * y, 0.001), (0, 0, 0), finish)])]

    def _surface(self, rng: np.random.Generator) -> Material:
        if (choice := rng.random()) < 0.45:
            return table_top(rng)
        tint = 1.0 if choice < 0.8 else 0.4 + colour(rng, 0.5)
        return Material(Packages(self.surfaces).photo(rng, 512) * tint, rng.uniform(0, 0.3))


def _viewpoint(kind: str, reach: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    distance = min((0.25 + 1.5 * reach.max()) * np.exp(rng.uniform(-0.45, 0.65)), 1.9)
    elevation = {"shelf": rng.uniform(3, 30), "bin": rng.uniform(50, 90)}.get(
        kind, rng.triangular(12, 40, 90)
    )
    azimuth = rng.uniform(-25, 25) if kind == "shelf" else rng.uniform(-80, 80)
    target = np.array([*rng.uniform(-0.6, 0.6, 2) * reach, rng.uniform(0, 0.1)])
    pose = look_at(target, azimuth, elevation, distance)
    roll = rng.uniform(-180, 180) if rng.random() < 0.12 else rng.normal(0, 4)
    pose[:3, :3] = pose[:3, :3] @ Rotation.from_euler("z", roll, degrees=True).as_matrix()
    return pose
