"""Boxes, books and tins with photos printed on them. A face's picture is no object, and its edge no boundary."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from hag_model.media.image import read_image, resize
from tools.simulation.materials import Material, colour, printed
from tools.simulation.objects import Part, Piece
from tools.simulation.shapes import lathe, line

_TEXELS = 128  # along the side of one face's picture
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


@dataclass(frozen=True)
class Packages:
    photos: Sequence[Path]

    def box(self, rng: np.random.Generator) -> list[Piece]:
        """Lying or standing, from a matchbox to a cereal box."""
        size = np.exp(rng.uniform(np.log((0.06, 0.04, 0.012)), np.log((0.32, 0.22, 0.1))))
        size = size[[(0, 1, 2), (0, 1, 2), (1, 2, 0), (0, 2, 1)][rng.integers(4)], ...]
        ink = colour(rng)
        faces = [self._face(rng, ink) for _ in range(3)]
        return [cuboid(size, Material(np.vstack(faces), rng.uniform(0.05, 0.5), 300))]

    def tin(self, rng: np.random.Generator) -> list[Piece]:
        radius, height = np.exp(rng.uniform(np.log((0.02, 0.025)), np.log((0.1, 0.25))))
        ink, height = colour(rng), min(height, 0.012 / radius)
        side = lathe(line((radius, 0), (radius, height), 3))
        label = np.hstack([self._face(rng, ink) for _ in range(2)])[::-1]
        pieces = [Piece(Part.NONE, Material(label, 0.4, 400), side, [side[:, ::2]])]
        for profile in ([(radius, height), (0, height)], [(0, 0), (radius, 0)]):
            disc = lathe(np.array(profile))
            ring = np.arange(disc.shape[1] - 1)
            corners = np.column_stack([ring, ring + 1, ring + disc.shape[1] + 1, ring + disc.shape[1]])
            faces = np.vstack([corners[:, :3], corners[:, [0, 2, 3]]])
            vertices, lid = disc.reshape(-1, 3), Material(self._face(rng, ink), 0.5)
            pieces.append(Piece(Part.NONE, lid, vertices, [], faces, vertices[:, :2] / (2 * radius) + 0.5))
        return pieces

    def photo(self, rng: np.random.Generator, side: int = _TEXELS) -> np.ndarray:
        """RGB in 0..1 [side, side, 3]."""
        return resize(read_image(self.photos[int(rng.integers(len(self.photos)))]), side, side) / np.float32(
            255
        )

    def _face(self, rng: np.random.Generator, ink: np.ndarray) -> np.ndarray:
        """Plain or lettered, and mostly with a photo over some or all of it."""
        face = np.tile(ink if rng.random() < 0.7 else colour(rng), (_TEXELS, _TEXELS, 1))
        if rng.random() < 0.3:
            face = printed(rng, 0, 6).texture.copy()
        if rng.random() < 0.75:
            side = int(rng.integers(_TEXELS // 3, _TEXELS + 1))
            top, left = rng.integers(0, _TEXELS - side + 1, 2)
            face[top : top + side, left : left + side] = self.photo(rng, side)
        pixels = (255 * face.clip(0, 1)).astype(np.uint8)
        for _ in range(rng.integers(4)):
            word = "".join(rng.choice(list("AEGHKMORSTaeinors"), rng.integers(3, 9)))
            place, pen = rng.integers((0, 20), (50, _TEXELS)).tolist(), (255 * colour(rng)).tolist()
            cv2.putText(pixels, word, place, cv2.FONT_HERSHEY_DUPLEX, rng.uniform(0.3, 1.1), pen, 2)
        return pixels / 255


def cuboid(size: np.ndarray, material: Material, foot: ArrayLike = (0, 0, 0), pictures: int = 3) -> Piece:
    """Standing on `foot`. The texture holds `pictures` pictures, one above another, which the axes take in turn."""
    vertices, coordinates = [], []
    for axis in range(3):
        for sign in (-1, 1):
            corners = np.column_stack([np.full(4, sign), _SQUARE[::sign]])
            vertices.append(np.roll(corners, axis, axis=1))
            place = 0.5 + 0.49 * _SQUARE[::sign]
            coordinates.append((place + np.array([0, axis % pictures])) / (1, pictures))
    surface = np.add(np.add(np.vstack(vertices), (0, 0, 1)) * size / 2, foot)
    faces = (4 * np.arange(6)[:, None, None] + [(0, 1, 2), (0, 2, 3)]).reshape(-1, 3)
    return Piece(Part.NONE, material, surface, [surface], faces, np.vstack(coordinates))
