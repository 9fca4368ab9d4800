"""What a gripper must keep out of: space that is occupied, space that is unknown, and people."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hag_model.geometry.cloud import Cloud
from hag_model.geometry.jit import jit
from hag_model.media.masks import area, scale_mask

_SPACING = 0.008  # metres between the rays that stand for a volume, at a metre from the camera
_NEAREST = 0.05  # metres from the camera
_BODY = 0.02  # metres behind a person's seen surface
_GLASS = 0.08  # metres behind the nearest edge of an object that gives no depth
_BASELINE = 0.1  # metres between a depth camera's two viewpoints, at most
_ACROSS = 0.25  # of the image's height: the widest hole that is taken to lie across a surface
_THICK = np.ones((3, 3), np.uint8)  # of those rays; the depth around a thinner hole stands for it
_EMPTY = np.empty((0, 4), np.float32)


@dataclass(frozen=True, eq=False)
class Space:
    """Masks span the image, at any size. A volume is float32 [N, 4]: rays' x / z and y / z, and a span of z on each.

    A hole, a saturated reading and a change that no network has seen are all unknown.
    """

    cloud: Cloud
    reach: float  # metres from the camera, past which nothing matters
    blind_range: float  # metres, within which a thing may give no depth
    people_mask: np.ndarray | None = None
    unseen_mask: np.ndarray | None = None  # what has come in since the networks ran, and may be a person
    labels: np.ndarray | None = None  # each object's id, on the grid of the cloud's points

    @cached_property
    def people(self) -> np.ndarray:
        return self._volume_of(self.people_mask)

    @cached_property
    def unseen(self) -> np.ndarray:
        return self._volume_of(self.unseen_mask)

    @cached_property
    def blind(self) -> np.ndarray:
        """Where a thing may be that gave no depth: in each hole that is no shadow, and no measured object's own.

        The camera does measure from its nearest reading on. Past that, an open hole is the far background,
        but one that lies across a measured surface may be something dark in front of it.
        """
        if not self._holes.any():
            return _EMPTY
        rows, columns = (
            _runs(self._depth, self._holes),
            _runs(self._depth.T.copy(), self._holes.T.copy()).transpose(0, 2, 1),
        )
        length, nearer, farther = rows
        # Beside an edge lies a strip that only one of a camera's viewpoints sees. It is as wide as the disparity.
        focal = self.cloud.intrinsics.fx / len(self._cell)
        shadows = (length <= focal * _BASELINE * (1 / nearer - 1 / farther) + 2) & (farther < np.inf)
        holes = _thick(self._holes & ~shadows & ~(self._hole_shares < 0.5)[self._labels])
        limit = np.full(area(holes), self._depth.min())
        for length, _, farther in (rows[:, holes], columns[:, holes]):
            limit = np.where(
                (length < _ACROSS * len(holes)) & (farther < np.inf), np.maximum(limit, farther), limit
            )
        return self._along(holes, _NEAREST, np.minimum(limit, self.blind_range))

    @cached_property
    def glass(self) -> dict[int, np.ndarray]:
        """For each object that is mostly holes, where it may be: from the nearest depth around it, back."""
        volumes = {}
        for number in np.flatnonzero(self._hole_shares >= 0.5).tolist():
            own = self._labels == number
            nearest = float(self._depth[cv2.dilate(own.view(np.uint8), _THICK).view(bool)].min())
            if nearest < self.reach:
                volumes[number] = self._along(own & self._holes, nearest, nearest + _GLASS)
        return volumes

    def _volume_of(self, mask: np.ndarray | None) -> np.ndarray:
        """A black glove may return no depth. It could then be anywhere along its pixels' rays."""
        if mask is None or not mask.any():
            return _EMPTY
        mask = scale_mask(mask, self.cloud.depth.shape).view(np.uint8)
        mask = self._sampled(cv2.dilate(mask, self._cell)) > 0
        seen = mask & (self._depth < self.reach)
        surface = self._along(seen, depths := self._depth[seen], depths + _BODY)
        return np.vstack([surface, self._along(_thick(mask & self._holes), _NEAREST, self.reach)])

    def _along(self, mask: np.ndarray, near: np.ndarray | float, far: np.ndarray | float) -> np.ndarray:
        volume = np.empty((np.count_nonzero(mask), 4), np.float32)
        volume[:, 0], volume[:, 1], volume[:, 2], volume[:, 3] = (
            self._rays[0][mask],
            self._rays[1][mask],
            near,
            far,
        )
        return volume

    @cached_property
    def _labels(self) -> np.ndarray:
        if self.labels is None:
            return np.zeros(self._holes.shape, np.int32)
        return cv2.resize(self.labels, self._holes.shape[::-1], interpolation=cv2.INTER_NEAREST)

    @cached_property
    def _hole_shares(self) -> np.ndarray:
        """Of each object's rays, by its id. NaN for what is no object."""
        counts = np.bincount(self._labels.ravel()).astype(float)
        counts[0], counts[counts == 0] = np.nan, np.nan
        return np.bincount(self._labels[self._holes], minlength=len(counts)) / counts

    @cached_property
    def _cell(self) -> np.ndarray:
        return np.ones((max(1, round(_SPACING * self.cloud.intrinsics.fx)),) * 2, np.uint8)

    def _sampled(self, image: np.ndarray) -> np.ndarray:
        return image[..., :: len(self._cell), :: len(self._cell)]

    @cached_property
    def _rays(self) -> np.ndarray:
        return self._sampled(self.cloud.rays)

    @cached_property
    def _depth(self) -> np.ndarray:
        """The nearest in each cell; infinite where all of it is a hole."""
        return self._sampled(cv2.erode(np.fmin(self.cloud.depth, np.float32(np.inf)), self._cell)).copy()

    @cached_property
    def _holes(self) -> np.ndarray:
        return _thick(np.isnan(self._sampled(self.cloud.depth)))


def _thick(holes: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(holes.view(np.uint8), cv2.MORPH_OPEN, _THICK).view(bool)


@jit
def _runs(depth: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """[3, h, w]: for each run of holes along a row, its length and the nearer and farther depth at its ends."""
    runs, width = np.ones((3, *depth.shape), np.float32), depth.shape[1]
    for row in range(len(depth)):
        start = 0
        for end in range(width + 1):
            if end < width and holes[row, end]:
                continue
            if start < end:
                left, right = (
                    depth[row, start - 1] if start else np.inf,
                    depth[row, end] if end < width else np.inf,
                )
                for index, value in enumerate((float(end - start), min(left, right), max(left, right))):
                    runs[index, row, start:end] = value
            start = end + 1
    return runs
