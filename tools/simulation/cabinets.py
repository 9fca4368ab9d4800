"""Cabinets whose drawers slide and whose doors swing. The fronts lie in x = 0, and face +x."""

import mujoco
import numpy as np

from tools.simulation.gripper import BOX_GRIPPER, Gripper
from tools.simulation.materials import Material, metal, plastic, printed, wood
from tools.simulation.objects import Part, Piece, solid
from tools.simulation.scene import Scene, World
from tools.simulation.shapes import curve, lathe, line, tube

_DEPTH, _FRONT, _SEAM = 0.4, 0.018, 0.003  # metres
_TO_LEVEL = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])  # an upright pull becomes a level one
_OUTWARDS = np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])  # z becomes x


def cabinet_scene(rng: np.random.Generator, gripper: Gripper = BOX_GRIPPER) -> Scene:
    """`objects` holds each drawer and door, then the carcass."""
    world = World(rng)
    finish = wood(rng, 256) if rng.random() < 0.45 else printed(rng, 600, 0)
    pull, width, height = _pull(rng), rng.uniform(0.3, 0.5), rng.uniform(0.55, 0.9)
    columns = int(rng.integers(1, 4))
    for y in (np.arange(columns) - (columns - 1) / 2) * width:
        rows = int(rng.choice([1, 1, 2, 3, 4]))
        for z in 0.08 + (np.arange(rows) + 0.5) * height / rows:
            size = np.array([_FRONT, width - _SEAM, height / rows - _SEAM])
            front = _slab(finish, np.array([-_FRONT / 2, y, z]), size)
            if rows > 1:
                body = world.add([front, *(piece.moved(_TO_LEVEL, np.array([0, y, z])) for piece in pull)])
                body.add_joint(
                    type=mujoco.mjtJoint.mjJNT_SLIDE,
                    axis=(1, 0, 0),
                    range=(0, 0.3),
                    frictionloss=5,
                    damping=10,
                )
            else:
                side = rng.choice([-1, 1])
                place = np.array([0, y + side * (width / 2 - 0.05), z + rng.uniform(0, 0.25) * height])
                body = world.add([front, *(piece.moved(np.eye(3), place) for piece in pull)])
                hinge = (0, y - side * width / 2, z)
                body.add_joint(pos=hinge, axis=(0, 0, -side), range=(0, 100), frictionloss=1, damping=1)
    size = np.array([_DEPTH, columns * width + 0.02, height + 0.1])
    carcass = _slab(finish, np.array([-_FRONT - _SEAM - _DEPTH / 2, 0, size[2] / 2]), size)
    wall = _slab(printed(rng, 600, 0), np.array([-_DEPTH - 0.1, 0, 1.5]), np.array([0.1, 8, 3]))
    world.add([carcass, wall])
    return world.compile(gripper, rounds=0)


def _slab(material: Material, centre: np.ndarray, size: np.ndarray) -> Piece:
    corners = centre + (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * size
    quads = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
    faces = (4 * np.arange(6)[:, None] + (0, 1, 2, 0, 2, 3)).reshape(-1, 3)
    coordinates = np.tile([(0.0, 0), (1, 0), (1, 1), (0, 1)], (6, 1))
    return Piece(Part.FURNITURE, material, corners[quads.ravel()], [corners], faces, coordinates)


def _pull(rng: np.random.Generator) -> list[Piece]:
    """An upright bar, bow or lever, or a knob, about the origin."""
    finish = metal(rng) if rng.random() < 0.6 else (plastic if rng.random() < 0.7 else wood)(rng)
    kind, half, out, radius = (
        rng.random(),
        rng.uniform(0.045, 0.09),
        rng.uniform(0.028, 0.045),
        rng.uniform(0.004, 0.007),
    )

    def post(z: float) -> Piece:
        return solid(Part.PULL, finish, tube(line((0, 0, z), (out, 0, z)), 0.8 * radius, 0.8 * radius), 1)

    if kind < 0.5:
        bar = tube(line((out, 0, -half), (out, 0, half)), radius, radius, float(rng.choice([2, 6])))
        posts = [0.9 * half] if kind < 0.12 else [-0.75 * half, 0.75 * half]
        return [solid(Part.PULL, finish, bar, 1), *map(post, posts)]
    if kind < 0.78:
        bow = curve([(0, 0, -half), (1.35 * out, 0, -half), (1.35 * out, 0, half), (0, 0, half)])
        return [solid(Part.PULL, finish, tube(bow, 1.2 * radius, 0.8 * radius, 3), 6)]
    head = lathe(curve([(0, 0.5 * out), (rng.uniform(0.024, 0.036), 0.5 * out), (0.02, out), (0, out)], 9))
    return [Piece(Part.PULL, finish, head, [head[:, ::2]]).moved(_OUTWARDS, np.zeros(3)), post(0)]
