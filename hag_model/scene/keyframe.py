"""The last view that the networks saw, and what has changed since. A change may be a person."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from hag_model.geometry.boxes import OrientedBox
from hag_model.geometry.jit import jit
from hag_model.geometry.projector import Projector, depth_tolerance, moved, pixel_at, project
from hag_model.geometry.support import Support
from hag_model.geometry.transform import Transform
from hag_model.media.heatmap import KeepOut
from hag_model.media.masks import grown, scale_mask
from hag_model.scene.view import View

_NEIGHBOURS = np.ones((5, 5), np.uint8)  # as far as the camera's motion may be off
_COLOUR_TOLERANCE = 14  # 8-bit levels, beyond the range of a pixel's neighbours
_SPECK, _MIN_AREA = np.ones((3, 3), np.uint8), 60  # pixels of the grid: half a finger, at a metre
_AROUND_BOX = 0.012  # metres, within which a side that an object turns into view is its own
_ON_SURFACE = 0.006  # metres past its noise
_PERSON, _ROBOT, _CAME = 1, 2, 4


@dataclass(frozen=True, eq=False)
class Keyframe:
    view: View
    odometry: Transform  # the camera's, at that view
    people: np.ndarray  # bool [h, w]
    robots: np.ndarray
    wanted: frozenset[Any] = frozenset()  # the heatmaps that were made of it
    notes: dict[Any, Any] = field(default_factory=dict)  # what is cached with it: free spots

    def keep_out(
        self,
        view: View,
        odometry: Transform,
        labels: np.ndarray,
        moving: Sequence[OrientedBox],
        planes: Sequence[Support],
    ) -> KeepOut:
        """In a later view, whose tracked objects have `labels`. Those that have moved lie in the boxes."""
        key, gain = self.view, min(max(self.view.brightness / view.brightness, 0.6), 1.6)
        back = (self.odometry @ odometry.inverse).matrix
        marks = _compare(
            view.rays, view.depth, view.colour, gain, back, key.projector, key.depth, *self._ranges
        )
        if view.cloud:
            limits = [
                (*one.normal, one.offset, min(one.roughness + _ON_SURFACE, 2 * _ON_SURFACE)) for one in planes
            ]
            into_boxes = np.array([box.pose.inverse.matrix for box in moving]).reshape(-1, 4, 4)
            reaches = np.array([box.size / 2 + _AROUND_BOX for box in moving]).reshape(-1, 3)
            _excuse(
                marks,
                view.rays,
                view.depth,
                key.depth,
                labels,
                np.reshape(limits, (-1, 5)),
                into_boxes,
                reaches,
            )
        people, robots, came = ((marks & bit) > 0 for bit in (_PERSON, _ROBOT, _CAME))
        if view.frame.robot_mask is not None:
            robots = robots | marked_robot(view)
        return KeepOut(people, robots, unseen=_without_specks(came & ~robots & (labels == 0)))

    @cached_property
    def _ranges(self) -> tuple[np.ndarray, ...]:
        """Among each pixel's neighbours: the nearest depth, and the least and greatest colour. Then who was there."""
        depth, colour = self.view.depth, self.view.colour
        nearest = cv2.erode(np.where(depth > 0, depth, np.float32(np.inf)), _NEIGHBOURS)
        marks = self.people * np.uint8(_PERSON) + self.robots * np.uint8(_ROBOT)
        return nearest, cv2.erode(colour, _NEIGHBOURS), cv2.dilate(colour, _NEIGHBOURS), marks


def marked_robot(view: View) -> np.ndarray:
    """bool [h, w]: the user's own mask, with a pixel to spare."""
    mask = view.frame.robot_mask
    return (
        np.zeros(view.shape, bool) if mask is None else grown(scale_mask(np.asarray(mask) > 0, view.shape), 1)
    )


def _without_specks(mask: np.ndarray) -> np.ndarray:
    """Glints and edges leave small pieces. One at the image's edge may be a fingertip."""
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _SPECK)
    kept, (height, width) = np.zeros_like(opened), mask.shape
    for outline in cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, across, down = cv2.boundingRect(outline)
        at_edge = min(left, top, width - left - across, height - top - down) == 0
        if at_edge or cv2.contourArea(outline) + across + down >= _MIN_AREA:
            cv2.drawContours(kept, [outline], 0, (1,), cv2.FILLED)
    return kept.view(bool) & opened.view(bool)


@jit
def _excuse(
    marks: np.ndarray,
    rays: np.ndarray,
    depth: np.ndarray,
    key_depth: np.ndarray,
    labels: np.ndarray,
    planes: np.ndarray,
    into_boxes: np.ndarray,
    reaches: np.ndarray,
) -> None:
    """Unmarks what lies on a plane [n, 5] (normal, offset and tolerance), or in a box of those half sizes."""
    for row, column in np.ndindex(*marks.shape):
        if not marks[row, column]:
            continue
        z = float(depth[row, column])
        x, y = rays[0, row, column] * z, rays[1, row, column] * z
        for at in range(len(planes)):
            if abs(planes[at, 0] * x + planes[at, 1] * y + planes[at, 2] * z + planes[at, 3]) < planes[at, 4]:
                marks[row, column] &= 0 if z > key_depth[row, column] + _ON_SURFACE else _PERSON
        for at in range(len(reaches) if marks[row, column] & _CAME and not labels[row, column] else 0):
            a, b, c = moved(into_boxes[at], x, y, z)
            if abs(a) < reaches[at, 0] and abs(b) < reaches[at, 1] and abs(c) < reaches[at, 2]:
                marks[row, column] &= _PERSON | _ROBOT


@jit
def _compare(
    rays: np.ndarray,
    depth: np.ndarray,
    colour: np.ndarray,
    gain: float,
    back: np.ndarray,
    projector: Projector,
    key_depth: np.ndarray,
    nearest: np.ndarray,
    least: np.ndarray,
    greatest: np.ndarray,
    key_marks: np.ndarray,
) -> np.ndarray:
    """uint8 [h, w] of marks. Each pixel is taken `back` to the keyframe, and compared with what was there."""
    marks = np.zeros(depth.shape, np.uint8)
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            measured, was = depth[row, column], key_depth[row, column]
            if key_marks[row, column] & _ROBOT and abs(measured - was) < depth_tolerance(was):
                marks[row, column] = _ROBOT  # a wrist camera carries its fingers along
                continue
            z = measured if measured > 0 else was if was > 0 else 2.0
            x, y, z = moved(back, rays[0, row, column] * z, rays[1, row, column] * z, z)
            r, c = pixel_at(key_depth, *project(projector, x, y, z))
            if r < 0:
                marks[row, column] = _CAME * (measured > 0)
                continue
            recoloured = False
            for channel in range(3):
                value = colour[row, column, channel] * (gain if channel == 0 else 1.0)
                recoloured |= (
                    max(least[r, c, channel] - value, value - greatest[r, c, channel]) > _COLOUR_TOLERANCE
                )
            rise = (nearest[r, c] - z) / depth_tolerance(z)
            if measured > 0 and rise < np.inf:
                came = rise > 1.5 or (
                    recoloured and key_depth[r, c] - z > -0.5 * depth_tolerance(z) and rise > -1.5
                )
            else:
                came = recoloured
            marks[row, column] = _CAME + (key_marks[r, c] & _PERSON) if came else key_marks[r, c]
    return marks
