"""Household objects of varied size, shape and finish. Each rests on z = 0, with any handle towards +x."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from tools.simulation.materials import Material, metal, plastic, printed, wood
from tools.simulation.shapes import curve, lathe, line, segments, tube, vessel

_ALUMINIUM, _CERAMIC = 2700, 2400  # kg / m^3


class Part(IntEnum):
    """The first seven are numbered in the order of UMD's label channels."""

    NONE = 0
    GRASP = 1
    CUT = 2
    SCOOP = 3
    CONTAIN = 4
    POUND = 5
    SUPPORT = 6
    WRAP_GRASP = 7
    PULL = 8
    FURNITURE = 9
    VESSEL = 10  # of a scan, whose inside and outside are not told apart


@dataclass(frozen=True)
class Piece:
    part: Part
    material: Material
    surface: np.ndarray  # what is drawn: a grid of vertices [rings, sides, 3], or with `faces` a list [N, 3]
    hulls: list[np.ndarray]  # what collides and has mass
    faces: np.ndarray | None = None  # [F, 3]
    texture_coordinates: np.ndarray | None = None  # [N, 2]

    def moved(self, rotation: np.ndarray, shift: np.ndarray) -> "Piece":
        surface, *hulls = (points @ rotation.T + shift for points in (self.surface, *self.hulls))
        return replace(self, surface=surface, hulls=hulls)


def mug(rng: np.random.Generator) -> list[Piece]:
    radius, height = rng.uniform(0.035, 0.046), rng.uniform(0.075, 0.115)
    foot = radius * rng.uniform(0.7, 0.97)
    profile = curve(
        [(foot, 0), (rng.uniform(foot + 0.002, 1.12 * radius), 0.2 * height), (radius, height)], 9
    )
    glaze = printed(rng, _CERAMIC, int(rng.integers(4)))
    plain = replace(glaze, texture=glaze.texture[:2, :2])
    lining = plain if rng.random() < 0.5 else replace(plain, texture=np.full((2, 2, 3), 0.88))
    low, high = height * rng.uniform(0.18, 0.3), height * rng.uniform(0.78, 0.88)
    start, stop = np.interp([low, high], profile[:, 1], profile[:, 0]) - 0.002
    far = radius + rng.uniform(0.036, 0.052)
    loop = curve(
        [(start, 0, low), (far, 0, low + rng.uniform(-0.008, 0.015)), (far, 0, high + 0.012), (stop, 0, high)]
    )
    ear = tube(loop, rng.uniform(0.005, 0.009), rng.uniform(0.0035, 0.0055), rng.uniform(2, 3))
    return [*vessel_pieces(profile, 0.004, glaze, lining, Part.WRAP_GRASP), solid(Part.GRASP, plain, ear, 6)]


def hammer(rng: np.random.Generator) -> list[Piece]:
    length, half, span = rng.uniform(0.23, 0.31), rng.uniform(0.011, 0.015), rng.uniform(0.042, 0.06)
    swell = curve([0.65, 0.6, rng.uniform(0.7, 1.1), 1.1, 1])
    shaft = tube(
        line((0, 0, 0), (length, 0, 0)),
        swell * rng.uniform(0.013, 0.018),
        swell * rng.uniform(0.01, 0.013),
        2.5,
    )
    steel, style = metal(rng), rng.random()
    path = line((-span, 0, 0), (span, 0, 0))
    if style < 0.6:  # a claw
        path[:, 2] = curve([0, 0, 0, 0, -0.028])
        depth = half * np.array([1, 1.05, 1, 0.65, 0.7, 1, 1.05, 1, 0.8, 0.6, 0.45, 0.3, 0.12])
        head = tube(path, np.maximum(depth, 0.8 * half), depth, rng.uniform(2, 4))
    elif style < 0.85:  # a cross peen
        head = tube(path, half, half * np.minimum(1, np.linspace(2.2, 0.2, len(path))), 8)
    else:  # a mallet
        head, steel = tube(path, 1.8 * half, 1.8 * half), plastic(rng)
    lying = np.array([[0, 0, -1], [1, 0, 0], [0, -1, 0]])
    pieces = [solid(Part.POUND, steel, head, 4).moved(lying, np.zeros(3)), grip(rng, shaft)]
    return lay_down(pieces)


def knife(rng: np.random.Generator) -> list[Piece]:
    length, blade, half = rng.uniform(0.095, 0.13), rng.uniform(0.09, 0.2), rng.uniform(0.01, 0.014)
    swell = curve([0.9, rng.uniform(0.6, 1), rng.uniform(1, 1.3), 1.15, 0.85])
    handle = tube(
        line((0, 0, 0), (length, 0, 0)), half * swell, rng.uniform(0.007, 0.011), rng.uniform(2.3, 4)
    )
    breadth = rng.uniform(0.009, 0.023) * curve([0.04, rng.uniform(0.5, 1.2), 1, 1, 1])
    edge = tube(line((-blade, 0, 0), (0, 0, 0)), breadth, 0.001)
    edge[..., 1] += 0.9 * half - np.pad(breadth, 2, mode="edge")[:, None]  # a straight spine
    return lay_down([solid(Part.CUT, metal(rng), edge, 1), grip(rng, handle)])


def pan(rng: np.random.Generator) -> list[Piece]:
    if rng.random() < 0.6:  # a frying pan
        radius, height, flare = rng.uniform(0.085, 0.12), rng.uniform(0.035, 0.05), 0.025
    else:
        radius, height, flare = rng.uniform(0.065, 0.09), rng.uniform(0.06, 0.09), 0.008
    profile = curve([(radius - flare, 0), (radius - 0.2 * flare, 0.002), (radius, height)], 9)
    outer = metal(rng, _ALUMINIUM) if rng.random() < 0.5 else printed(rng, _ALUMINIUM, 0)
    coating = replace(outer, texture=np.full((2, 2, 3), rng.uniform(0.12, 0.25)))
    length, rise = rng.uniform(0.13, 0.18), rng.uniform(0.005, 0.04)
    root = np.array([radius - 0.003, 0, height - 0.009])
    path = root + curve([(0, 0, 0), (0.4 * length, 0, 0.7 * rise), (length, 0, rise)])
    swell = curve([0.75, 0.6, 1.1, 1.25, 0.8])
    handle = tube(path, swell * rng.uniform(0.011, 0.016), rng.uniform(0.005, 0.009), 3)
    return [
        *vessel_pieces(profile, 0.003, outer, coating if rng.random() < 0.6 else metal(rng)),
        grip(rng, handle),
    ]


def ladle(rng: np.random.Generator) -> list[Piece]:
    radius, length, angle = rng.uniform(0.034, 0.048), rng.uniform(0.2, 0.27), rng.uniform(0.3, 0.9)
    arc = np.linspace(0.25, 1.45, 9)
    profile = radius * np.column_stack([np.sin(arc), 0.8 * (np.cos(arc[0]) - np.cos(arc))])
    finish = metal(rng) if rng.random() < 0.5 else printed(rng, 1100, 0)
    root = np.array([profile[-1, 0] - 0.001, 0, profile[-1, 1] - 0.002])
    along = length * np.array([np.cos(angle), 0, np.sin(angle)])
    joint = rng.uniform(0.25, 0.45)
    neck = tube(line(root, root + joint * along), rng.uniform(0.004, 0.007), 0.002, 3)
    breadth = rng.uniform(0.009, 0.014) * curve([0.65, 0.9, 1.2, 0.9])
    handle = tube(line(root + joint * along, root + along), breadth, rng.uniform(0.004, 0.008), 2.6)
    bowl = vessel_pieces(profile, 0.0015, finish, finish)
    return lay_down([*bowl, solid(Part.NONE, finish, neck, 1), grip(rng, handle)])


def box(rng: np.random.Generator) -> list[Piece]:
    x, y, z = rng.uniform((0.025, 0.02, 0.01), (0.07, 0.05, 0.05))
    return [solid(Part.NONE, printed(rng, 400, 6), tube(line((-x, 0, z), (x, 0, z)), y, z, 30), 1)]


def can(rng: np.random.Generator) -> list[Piece]:
    radius, height = rng.uniform(0.025, 0.045), rng.uniform(0.03, 0.12)
    side = lathe(line((radius, 0), (radius, height), 3))
    lid = lathe(np.array([(radius, height), (0.9 * radius, height + 0.001), (0, height)]))
    return [Piece(Part.NONE, printed(rng, 700, 6), side, [side]), Piece(Part.NONE, metal(rng), lid, [])]


def ball(rng: np.random.Generator) -> list[Piece]:
    arc = np.linspace(0.4, np.pi, 12)  # flat underneath, like a fruit
    profile = rng.uniform(0.025, 0.042) * np.column_stack([np.sin(arc), np.cos(arc[0]) - np.cos(arc)])
    return [Piece(Part.NONE, printed(rng, 800, 0), lathe(profile), [lathe(profile)[:, ::2]])]


Maker = Callable[[np.random.Generator], list[Piece]]
TOOLS: tuple[Maker, ...] = (mug, hammer, knife, pan, ladle)
DISTRACTORS: tuple[Maker, ...] = (box, can, ball)


def vertices_of(pieces: list[Piece]) -> np.ndarray:
    """[N, 3]."""
    return np.vstack([piece.surface.reshape(-1, 3) for piece in pieces])


def solid(part: Part, material: Material, surface: np.ndarray, hulls: int) -> Piece:
    return Piece(part, material, surface, segments(surface, hulls))


def grip(rng: np.random.Generator, surface: np.ndarray) -> Piece:
    return solid(Part.GRASP, wood(rng) if rng.random() < 0.35 else plastic(rng), surface, 4)


def vessel_pieces(
    profile: np.ndarray, wall: float, outer: Material, inner: Material, part: Part = Part.NONE
) -> list[Piece]:
    outside, inside, hulls = vessel(profile, wall)
    return [Piece(part, outer, outside, hulls), Piece(Part.CONTAIN, inner, inside, [])]


def lay_down(pieces: list[Piece]) -> list[Piece]:
    """Pitch a long object until both its ends are down, and stand it on z = 0. Physics does the rest."""
    pitch = np.linspace(-0.3, 1.3, 400)
    ups = np.stack([-np.sin(pitch), 0 * pitch, np.cos(pitch)])
    ends = (pieces[0].surface, pieces[-1].surface[-4:])
    head, tail = ((end.reshape(-1, 3) @ ups).min(axis=0) for end in ends)
    up = ups[:, np.abs(head - tail).argmin()]
    lowest = min((piece.surface @ up).min() for piece in pieces)
    rotation = np.array([np.cross((0, 1, 0), up), (0, 1, 0), up])
    return [piece.moved(rotation, np.array([0, 0, -lowest])) for piece in pieces]
