"""Carrying maps from a keyframe to later frames by optical flow, and finding what the flow does not explain."""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from hag_model.geometry.cloud import lift_depth
from hag_model.geometry.support import find_support
from hag_model.media.depth import depth_in_metres
from hag_model.media.frame import Frame
from hag_model.media.image import resize
from hag_model.media.intrinsics import Intrinsics

_PIXELS = 320 * 240
_COLOUR_TOLERANCE = 16  # 8-bit levels, beyond the range of a pixel's neighbours
_STILL_TOLERANCE = 10  # 8-bit levels, between two frames of a scene that has not changed
_DEPTH_TOLERANCE = 0.03  # of the depth, by which a surface may seem to rise with no change of colour
_MAX_DEPTH = 2.5  # metres, within which the main surface is sought
_ON_TABLE = 0.008  # metres past its noise
_MAX_RISE = 0.4  # m / s at which a known object may be lifted
_NEIGHBOURS = np.ones((7, 7), np.uint8)  # as far as the flow may be off
_MIN_AREA = 130  # pixels of a thumbnail: half a finger, at a metre
_SPECK = np.ones((4, 4), np.uint8)  # less than a fingertip


@dataclass(frozen=True, eq=False)
class Thumbnail:
    """A frame at the size at which it is followed."""

    rgb: np.ndarray  # uint8 [h, w, 3]
    grey: np.ndarray
    depth: np.ndarray | None  # float32 metres, 0 in holes
    intrinsics: Intrinsics | None
    time: float

    @classmethod
    def of(cls, frame: Frame, depth_scale: float) -> "Thumbnail":
        height, width = frame.rgb.shape[:2]
        scale = min(1.0, (_PIXELS / (width * height)) ** 0.5)
        size = (max(round(width * scale), 32), max(round(height * scale), 32))  # the flow needs a few patches
        rgb, depth, lens = (
            resize(frame.rgb, *size),
            None,
            frame.intrinsics and frame.intrinsics.resized(*size),
        )
        if frame.depth is not None and frame.depth.shape == (height, width):
            sampled = cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
            depth = cv2.medianBlur(np.fmax(depth_in_metres(sampled, depth_scale), 0), 3)
        return cls(cv2.blur(rgb, (3, 3)), cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), depth, lens, frame.time)

    @cached_property
    def relief(self) -> np.ndarray | None:
        """float32 metres [h, w] above the noise of the main surface; NaN in holes. None if there is no such surface."""
        if self.depth is None or self.intrinsics is None:
            return None
        points = lift_depth(self.depth, self.intrinsics)
        sparse = points[::8, ::8].reshape(-1, 3)
        sparse = sparse[sparse[:, 2] < _MAX_DEPTH]
        if len(sparse) < 30 or not (support := find_support(sparse.T, sparse[0])).roughness:
            return None
        return cv2.transform(points, np.array([[*support.normal, support.offset - support.roughness]]))

    @cached_property
    def figure(self) -> np.ndarray:
        """uint8 [h, w]: objects bright and the table dim, or its grain would hold back the flow of a thin handle."""
        if self.relief is None:
            return self.grey
        raised = cv2.blur(np.nan_to_num(self.relief / 0.003, nan=0).clip(0, 1), (3, 3))
        return cv2.blendLinear(
            cv2.convertScaleAbs(self.grey, alpha=0.6, beta=100), self.grey // 5, raised, 1 - raised
        )

    def same_as(self, other: "Thumbnail") -> bool:
        """Whether nothing but noise tells them apart."""
        if self.grey.shape != other.grey.shape or (self.depth is None) != (other.depth is None):
            return False
        changed = _any_channel(cv2.absdiff(self.rgb, other.rgb)) > _STILL_TOLERANCE
        if self.depth is not None and other.depth is not None:
            changed |= (cv2.absdiff(self.depth, other.depth) > _DEPTH_TOLERANCE * other.depth) & (
                cv2.min(self.depth, other.depth) > 0
            )
        return cv2.countNonZero(cv2.erode(changed.view(np.uint8), np.ones((2, 2), np.uint8))) < 4


class Flow:
    def __init__(self) -> None:
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setFinestScale(1)

    def back(self, new: Thumbnail, old: Thumbnail) -> np.ndarray:
        """float32 [h, w, 2]: where each pixel of `new` was in `old`."""
        pair = (new.grey, old.grey) if new.relief is None or old.relief is None else (new.figure, old.figure)
        return self._dis.calc(*pair, None) + pixel_grid(new.grey.shape)  # type: ignore[call-overload]


class Keyframe:
    """A frame that the model looks at, and where each pixel of the newest frame was in it."""

    def __init__(self, thumbnail: Thumbnail) -> None:
        self.thumbnail, self._places = thumbnail, pixel_grid(thumbnail.grey.shape)
        self.moved = False
        self._bounds: tuple[np.ndarray, ...] | None = None

    def advance(self, back: np.ndarray) -> None:
        """`back` is the flow from a newer frame to the one that was newest."""
        self._places, self.moved = _sample(self._places, back, cv2.INTER_LINEAR), True

    def warp(self, values: np.ndarray, exact: bool = False) -> np.ndarray:
        """A map of the keyframe [h, w], in the newest frame. `exact` never mixes values, as labels need."""
        return (
            _sample(values, self._places, cv2.INTER_NEAREST if exact else cv2.INTER_LINEAR)
            if self.moved
            else values
        )

    def unexplained(self, now: Thumbnail) -> tuple[np.ndarray, np.ndarray]:
        """bool [h, w] each: where `now` does not look as the keyframe did, and where something has come in.

        Nothing comes in where depth shows the table, so a shadow or what a moving object uncovers is harmless.
        """
        key = self.thumbnail
        if self._bounds is None:
            self._bounds = (cv2.erode(key.rgb, _NEIGHBOURS), cv2.dilate(key.rgb, _NEIGHBOURS))
        low, high = (self.warp(bound, exact=True) for bound in self._bounds)
        ratios = self.warp(key.grey)[::8, ::8] / (now.grey[::8, ::8] + 1e-3)
        rgb = cv2.convertScaleAbs(
            now.rgb, alpha=float(np.clip(np.median(ratios), 0.7, 1.4))
        )  # undoes auto exposure
        recoloured = (
            _any_channel(cv2.max(cv2.subtract(low, rgb), cv2.subtract(rgb, high))) > _COLOUR_TOLERANCE
        )
        if now.depth is None or key.depth is None:
            return (different := _large(recoloured)), different
        flat = key.relief is not None and now.relief is not None
        was, heights = (one.relief if flat else -one.depth for one in (key, now))  # type: ignore[operator]
        assert was is not None and heights is not None
        highest = self.warp(
            cv2.dilate(np.where(key.depth > 0, was, np.float32(-99)), _NEIGHBOURS), exact=True
        )
        rise = np.where((now.depth > 0) & (highest > -99), heights - highest, 0)
        rise -= np.median(rise[::8, ::8]).clip(min=0)  # the camera's own advance
        risen = rise > _DEPTH_TOLERANCE * now.depth + _MAX_RISE * abs(now.time - key.time)
        on_table = (heights < _ON_TABLE) & (heights > -4 * _ON_TABLE) & flat
        came = _large(recoloured & ~on_table & (rise > -_DEPTH_TOLERANCE * now.depth)) | _opened(risen)
        return _large(recoloured) | came, came


@cache
def pixel_grid(shape: tuple[int, ...]) -> np.ndarray:
    """float32 [h, w, 2]: each pixel's own x and y."""
    return np.dstack(
        np.meshgrid(np.arange(shape[1], dtype=np.float32), np.arange(shape[0], dtype=np.float32))
    )


def _sample(values: np.ndarray, places: np.ndarray, interpolation: int) -> np.ndarray:
    return cv2.remap(values, places, None, interpolation, borderMode=cv2.BORDER_REPLICATE)


def _any_channel(difference: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(difference)
    return cv2.max(cv2.max(red, green), blue)


def _opened(mask: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _SPECK).view(bool)


def _large(mask: np.ndarray) -> np.ndarray:
    """Without the small pieces that glints and errors of the flow leave. One at the edge may be a fingertip."""
    opened = _opened(mask)
    if not opened.any():
        return opened
    _, found, stats, _ = cv2.connectedComponentsWithStats(opened.view(np.uint8))
    labels = np.asarray(found, np.int32)
    kept = stats[:, cv2.CC_STAT_AREA] >= _MIN_AREA
    kept[labels[[0, -1]]] = kept[labels[:, [0, -1]]] = True
    return kept.take(labels) & opened
