"""A scene, and what is in it. Each is a value: tracking a frame makes new ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

import cv2
import numpy as np

from hag_model.geometry.boxes import OrientedBox
from hag_model.geometry.support import Support
from hag_model.geometry.transform import Quaternion, Transform, Vector, vector
from hag_model.media.frame import Frame
from hag_model.media.heatmap import KeepOut
from hag_model.media.masks import outlines_of
from hag_model.scene.keyframe import Keyframe
from hag_model.scene.odometry import Odometry
from hag_model.scene.sighting import Sighting
from hag_model.scene.view import View

MAX_OBJECTS = 64


class Presence(Enum):
    VISIBLE = auto()
    HIDDEN = auto()  # behind something, or out of view
    LOST = auto()  # not where it was. The next observation finds it, or finds it gone.


@dataclass(frozen=True, eq=False)
class Track:
    id: int
    sighting: Sighting
    seen_at: float  # seconds
    pose: Transform = field(default_factory=Transform)  # the sighting's optical frame, in the newest one
    presence: Presence = Presence.VISIBLE
    velocity: np.ndarray = field(
        default_factory=lambda: np.zeros(3)
    )  # m / s over the ground, in optical axes
    doubts: int = 0  # observations in a row that did not outline it as it is
    support: int = 0  # the surface somewhere under it
    rests_on: tuple[int, ...] = ()  # the objects that carry it, or else that surface if it touches it

    @property
    def centre(self) -> np.ndarray:
        return self.pose.apply(self.sighting.centre)

    @cached_property
    def box(self) -> OrientedBox | None:
        return self.sighting.box and self.sighting.box.moved(self.pose)

    @cached_property
    def points(self) -> np.ndarray:
        return self.pose.apply(self.sighting.points)


@dataclass(frozen=True, eq=False)
class Surface:
    """A level one, in the optical frame."""

    id: int
    plane: Support
    extent: OrientedBox  # of what has been seen of it

    def moved(self, motion: Transform) -> "Surface":
        return Surface(self.id, self.plane.moved(motion), self.extent.moved(motion))


@dataclass(frozen=True, eq=False)
class _Boxed:
    """Metres, in the scene's frame. Each is None without depth."""

    id: int
    _box: OrientedBox | None = field(repr=False)
    _scene: "Scene" = field(repr=False)

    @property
    def pose(self) -> Transform | None:
        return self._box and self._scene.view.camera @ self._box.pose

    @property
    def center(self) -> Vector | None:
        return self.pose.position if self.pose else None

    @property
    def size(self) -> Vector | None:
        """Along the box's own axes. z is up, or the axis nearest to up, and x is the longer of the others."""
        return self._box and vector(self._box.size)

    @property
    def orientation(self) -> Quaternion | None:
        return self.pose.orientation if self.pose else None


@dataclass(frozen=True, eq=False)
class SceneSupport(_Boxed):
    """A table, a shelf or the floor of a bin, as a flat box whose z is its normal."""


@dataclass(frozen=True, eq=False)
class SceneObject(_Boxed):
    rests_on: tuple[int, ...]  # ids of objects, or of a support

    @property
    def mask(self) -> np.ndarray:
        """bool, at the image's size."""
        return self._scene.labels == self.id

    @property
    def outline(self) -> np.ndarray:
        """float32 pixels [N, 2] around its largest piece."""
        outlines = outlines_of(self._scene.grid_labels == self.id, self._scene.view.step)
        return outlines[0] if outlines else np.zeros((0, 2), np.float32)


@dataclass(frozen=True, eq=False)
class Scene:
    """One stamp, one coordinate frame and one cloud."""

    view: View
    odometry: Odometry
    grid_labels: np.ndarray  # int32 [h, w]: the visible tracks' ids
    keep_out: KeepOut
    keyframe: Keyframe | None = None  # None until the networks have seen this camera, or after a cut
    tracks: tuple[Track, ...] = ()
    surfaces: tuple[Surface, ...] = ()
    up: np.ndarray = field(default_factory=lambda: np.array([0.0, 0, -1]))  # in optical axes
    gone: Mapping[int, Vector | None] = field(default_factory=dict)  # the last to leave, with their sizes
    next_id: int = 1
    left_out: int = 0  # objects past `MAX_OBJECTS`
    observed: bool = False  # whether the networks have seen just what this shows

    @property
    def frame(self) -> Frame:
        return self.view.frame

    @property
    def objects(self) -> tuple[SceneObject, ...]:
        """The loose objects in view."""
        loose = (one for one in self.visible if not one.sighting.fixed)
        return tuple(SceneObject(one.id, one.box, self, one.rests_on) for one in loose)

    @property
    def supports(self) -> tuple[SceneSupport, ...]:
        return tuple(SceneSupport(one.id, one.extent, self) for one in self.surfaces)

    @property
    def hidden(self) -> tuple[int, ...]:
        """The ids of objects that are out of sight, and not known to be gone."""
        return tuple(
            one.id for one in self.tracks if one.presence is not Presence.VISIBLE and not one.sighting.fixed
        )

    @property
    def has_unseen(self) -> bool:
        """Whether something has come into view that the networks have yet to see."""
        return self.keep_out.unseen is not None and bool(self.keep_out.unseen.any())

    @property
    def message(self) -> str:
        return f"Only the nearest {MAX_OBJECTS} objects are kept; {self.left_out} more are in view." * bool(
            self.left_out
        )

    @cached_property
    def labels(self) -> np.ndarray:
        """int32, at the image's size: each object's id, and 0 elsewhere."""
        fixed = [one.id for one in self.tracks if one.sighting.fixed]
        loose, scale = np.where(np.isin(self.grid_labels, fixed), 0, self.grid_labels), 1 / self.view.step
        nearest = np.array([[scale, 0, -0.01], [0, scale, -0.01]])
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        size = self.frame.rgb.shape[1::-1]
        return cv2.warpAffine(
            loose.astype(np.float32), nearest, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        ).astype(np.int32)

    @cached_property
    def visible(self) -> tuple[Track, ...]:
        return tuple(one for one in self.tracks if one.presence is Presence.VISIBLE)

    def track(self, number: int) -> Track | None:
        return next((one for one in self.tracks if one.id == number), None)

    def plane_under(self, track: Track) -> Support | None:
        return next((one.plane for one in self.surfaces if one.id == track.support), None)
