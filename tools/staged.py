"""Demonstrations on the bundled table, with depth: a drawn hand reaches an object and carries it off."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hag_model.core.storage import ASSETS
from hag_model.geometry.support import find_support
from hag_model.grasping import lift_depth
from hag_model.media.depth import read_depth
from hag_model.media.frame import Frame
from hag_model.media.image import read_image
from hag_model.media.intrinsics import read_intrinsics
from hag_model.media.masks import area, dilated, piece_at
from hag_model.perception.outlines import Segmenter
from tools.composited import draw_hand

FPS = 5
_HAND_LENGTH = 125  # pixels
_REACH = (700, 700, 700, 330, 220, 120, 45, 5, 0, 0)  # the hand's distance from the point, in pixels
_CARRY = (18, 45, 80, 115, 150)  # and then how far it has carried the object


@dataclass(frozen=True)
class Stage:
    point: tuple[int, int]  # on the object

    @cached_property
    def still(self) -> Frame:
        folder = ASSETS / "scene"
        return Frame(
            read_image(folder / "color.png"),
            read_depth(folder / "depth.png"),
            read_intrinsics(folder / "camera.yaml"),
        )

    @cached_property
    def _layers(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The object's mask, and the colour and depth of the table without it."""
        assert self.still.depth is not None and self.still.intrinsics
        points = lift_depth(self.still.depth, self.still.intrinsics)
        table = find_support(points.reshape(-1, 3).T, points[self.point[::-1]])
        heights = points @ table.normal + table.offset
        masks = Segmenter("cpu").at_points(self.still.rgb, np.array([self.point])).masks
        raised = [mask for mask in masks if (heights[mask] > 0.002).mean() > 0.8]
        mask = dilated(piece_at(max(raised, key=area), np.array(self.point)), 1)
        bare = cv2.inpaint(self.still.rgb, dilated(mask, 3).view(np.uint8), 3, cv2.INPAINT_TELEA)
        return (
            mask,
            bare,
            np.where(mask, self.still.depth * table.offset / (table.offset - heights), self.still.depth),
        )

    def frame(
        self,
        shift: tuple[float, float] = (0, 0),
        hand: tuple[float, float] | None = None,
        time: float = 0.0,
        skin: tuple[int, int, int] = (215, 165, 135),
    ) -> Frame:
        """With the object moved by `shift`, and a hand's fingers at `hand` from its point. Its arm runs on from there."""
        assert self.still.depth is not None
        (mask, rgb, depth), move = self._layers, np.column_stack([np.eye(2), shift])
        moved = [
            cv2.warpAffine(one, move, mask.shape[::-1], flags=cv2.INTER_NEAREST)
            for one in (mask.view(np.uint8), self.still.rgb, self.still.depth)
        ]
        rgb, depth = np.where(moved[0][..., None], moved[1], rgb), np.where(moved[0], moved[2], depth)
        if hand is not None:
            outward = np.divide(hand, np.hypot(*hand))
            covered = draw_hand(rgb, np.add(self.point, shift) + hand, outward, _HAND_LENGTH, np.array(skin))
            depth = np.where(covered, np.minimum(depth, self.still.depth[self.point[::-1]] - 0.025), depth)
        return Frame(rgb, depth.astype(np.float32), self.still.intrinsics, time=time)

    def demonstration(self, degrees: float) -> Iterator[Frame]:
        """The hand comes from that side of the image, and carries the object up it."""
        return (frame for frame, _ in self.with_hands(degrees))

    def with_hands(self, degrees: float) -> Iterator[tuple[Frame, np.ndarray]]:
        """Each frame of a `demonstration`, and the mask of its hand without the arm."""
        outward = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        moments = [(0, distance) for distance in _REACH] + [(rise, 0) for rise in _CARRY]
        for index, (rise, distance) in enumerate(moments):
            frame = self.frame((0, -rise), tuple((distance + 1) * outward), index / FPS)
            from_fingers = np.indices(frame.rgb.shape[1::-1]).T - self.point - (0, -rise) - distance * outward
            drawn = (frame.rgb != self.frame((0, -rise)).rgb).any(axis=2)
            yield frame, drawn & (from_fingers @ outward < _HAND_LENGTH)
