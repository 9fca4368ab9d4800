"""A frame on the grid on which it is tracked: about 320 by 240, and the same as its cloud's."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hag_model.geometry.cloud import Cloud, pixel_rays, steps_for
from hag_model.geometry.projector import Projector, projector_of
from hag_model.geometry.transform import Transform
from hag_model.media.frame import Frame
from hag_model.media.image import resize
from hag_model.media.intrinsics import Intrinsics

_STILL_COLOUR = 8  # 8-bit levels, between two frames of a scene that has not changed
_STILL_DEPTH = 0.015  # of the depth
_SPECK, _SMALL_HOLE = np.ones((2, 2), np.uint8), np.ones((9, 9), np.uint8)


@dataclass(frozen=True, eq=False)
class View:
    """Without a cloud, it is a flat picture a metre from a nominal camera, which can be tracked all the same."""

    frame: Frame
    camera: Transform  # the optical frame, in the one that poses come in
    cloud: Cloud | None
    step: int  # the frame's pixels between the grid's
    intrinsics: Intrinsics  # of the grid
    colour: np.ndarray  # uint8 YCrCb [h, w, 3]
    depth: np.ndarray  # float32 metres [h, w]; 0 in holes

    @classmethod
    def of(cls, frame: Frame, cloud: Cloud | None) -> "View":
        step = int(np.prod(steps_for(frame.rgb.shape)))
        height, width = (-(-side // step) for side in frame.rgb.shape[:2])
        colour = cv2.blur(cv2.cvtColor(resize(frame.rgb, width, height), cv2.COLOR_RGB2YCrCb), (3, 3))
        camera = Transform.of_camera(frame.camera_pose, frame.frame_id)
        if cloud:
            return cls(frame, camera, cloud, step, cloud.intrinsics.every(cloud.stride), colour, cloud.smooth)
        focal = max(width, height)
        nominal = Intrinsics(width=width, height=height, fx=focal, fy=focal, cx=width / 2, cy=height / 2)
        return cls(frame, camera, None, step, nominal, colour, np.ones((height, width), np.float32))

    @property
    def shape(self) -> tuple[int, int]:
        return self.intrinsics.height, self.intrinsics.width

    @cached_property
    def rays(self) -> np.ndarray:
        return pixel_rays(self.intrinsics)

    @cached_property
    def projector(self) -> Projector:
        return projector_of(self.intrinsics)

    @cached_property
    def layers(self) -> np.ndarray:
        """float32 [2, h, w, 4]: colour and depth, a little blurred and much more so. Depth is NaN deep in holes."""
        layers, seen = np.empty((2, *self.shape, 4), np.float32), (self.depth > 0).astype(np.float32)
        stack = cv2.merge([*cv2.split(self.colour.astype(np.float32)), self.depth])
        for layer, side in zip(layers, (3, 9), strict=True):
            cv2.blur(stack, (side, side), dst=layer)
            share = cv2.blur(seen, (side, side))
            layer[..., 3] /= np.where(share > 0.3, share, np.float32(np.nan))
        return layers

    @cached_property
    def brightness(self) -> float:
        return cv2.mean(self.colour)[0] + 1

    def is_from_the_camera_of(self, other: "View") -> bool:
        return self.intrinsics == other.intrinsics and self.frame.rgb.shape == other.frame.rgb.shape

    def same_as(self, other: "View") -> bool:
        """Whether nothing but noise tells them apart."""
        if not self.is_from_the_camera_of(other):
            return False
        luma, red, blue = cv2.split(cv2.absdiff(self.colour, other.colour))
        changed = cv2.max(luma, cv2.max(red, blue)) > _STILL_COLOUR
        both = cv2.min(self.depth, other.depth)
        changed |= (cv2.absdiff(self.depth, other.depth) > _STILL_DEPTH * both) & (both > 0)
        flipped = (self.depth > 0) != (other.depth > 0)
        return cv2.countNonZero(cv2.erode(changed.view(np.uint8), _SPECK)) < 4 and not cv2.countNonZero(
            cv2.erode(flipped.view(np.uint8), _SMALL_HOLE)
        )
