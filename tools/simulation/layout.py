"""Placing objects without overlap: side by side, on one another, or in the air, to fall into a pile."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from tools.simulation.objects import Part, Piece, vertices_of

_CELL = 0.003  # metres
_CELLS = 700


def arrange(
    objects: list[list[Piece]],
    rng: np.random.Generator,
    gaps: tuple[float, float] = (0.005, 0.04),
    square: bool = False,
) -> list[list[Piece]]:
    """Centre the first object, and crowd the others around its handle, `gaps` metres from their neighbours.

    With `square`, they all face one way, as on a shop's shelf.
    """
    placed: list[list[Piece]] = []
    taken = np.zeros((_CELLS, _CELLS), np.uint8)
    for pieces in objects:
        cos, sin = (1, 0) if square else _direction(rng)
        turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        shift = -turn @ _middle(pieces)
        footprint = _footprint([piece.moved(turn, shift) for piece in pieces])
        if placed:
            room = cv2.distanceTransform(1 - taken, cv2.DIST_L2, 3) * _CELL
            cells, gap, outwards = np.argwhere(footprint), rng.uniform(*gaps), _direction(rng)
            offset = _middle([piece for piece in placed[0] if piece.part == Part.GRASP] or placed[0])[:2]
            while room[tuple(np.clip(cells + (offset / _CELL).astype(int), 0, _CELLS - 1).T)].min() < max(
                gap + _CELL, _CELL / 2
            ):
                offset += _CELL * outwards
            shift[:2] += offset
        placed.append([piece.moved(turn, shift) for piece in pieces])
        taken |= _footprint(placed[-1])
    return placed


def stood_on(
    pieces: list[Piece], base: list[Piece], placed: list[list[Piece]], rng: np.random.Generator
) -> list[Piece]:
    """Just above `base`, or above whichever of `placed` is higher there."""
    turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix()
    aside = rng.normal(0, 0.15, 3) * np.ptp(vertices_of(base), axis=0) * (1, 1, 0)
    return _above([one.moved(turn, _middle(base) + aside - turn @ _middle(pieces)) for one in pieces], placed)


def heap(objects: list[list[Piece]], rng: np.random.Generator, reach: np.ndarray) -> list[list[Piece]]:
    """Turned at random and let go one above another, within `reach` [2] of the origin."""
    placed: list[list[Piece]] = []
    for pieces in objects:
        turn = Rotation.from_euler("xz", (rng.choice([0, np.pi / 2]) + rng.normal(0, 0.3), rng.uniform(0, 7)))
        turned = [piece.moved(turn.as_matrix(), np.zeros(3)) for piece in pieces]
        shift = np.array([*rng.uniform(-reach, reach), 0]) - _middle(turned)
        placed.append(_above([piece.moved(np.eye(3), shift) for piece in turned], placed))
    return placed


def _above(pieces: list[Piece], placed: list[list[Piece]]) -> list[Piece]:
    footprint = _footprint(pieces)
    tops = [vertices_of(other)[:, 2].max() for other in placed if (footprint & _footprint(other)).any()]
    rise = max(tops, default=0) + _CELL - vertices_of(pieces)[:, 2].min()
    return [piece.moved(np.eye(3), np.array([0, 0, rise])) for piece in pieces]


def _direction(rng: np.random.Generator) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi)
    return np.array([np.cos(angle), np.sin(angle)])


def _middle(pieces: list[Piece]) -> np.ndarray:
    """The point on the table under the middle of the pieces."""
    points = vertices_of(pieces)
    return (points.min(axis=0) + points.max(axis=0)) / 2 * (1, 1, 0)


def _footprint(pieces: list[Piece]) -> np.ndarray:
    """The table's cells under the pieces, indexed by (x, y)."""
    cells = np.zeros((_CELLS, _CELLS), np.uint8)
    for piece in pieces:
        corners = (piece.surface.reshape(-1, 3)[:, 1::-1] / _CELL + _CELLS / 2).astype(np.int32)
        cv2.fillConvexPoly(cells, cv2.convexHull(corners), (1,))
    return cells
