"""What a gripper must keep out of: space that is occupied, space that is unknown, and people."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hag_model.geometry.cloud import Cloud
from hag_model.media.masks import scale_mask

_SPACING = 0.008  # metres between the points that stand for a volume, at a metre from the camera
_RAY_STEP = 0.012  # metres between them along a ray
_BODY = 0.02  # metres behind a person's seen surface
_GLASS = 0.08  # metres behind the nearest edge of an object that gives no depth
_THICK = np.ones((3, 3), np.uint8)  # of those points; the depth around a thinner hole stands for it
_NO_POINTS = np.empty((3, 0), np.float32)


@dataclass(frozen=True, eq=False)
class Space:
    """Masks span the image, at any size. Volumes are float32 points [3, N] in the optical frame.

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
        """Along the rays of each hole, as far as a thing could be too near to measure."""
        if not self._holes.any():
            return _NO_POINTS
        return self._along(self._holes, 0.05, min(self.blind_range, float(self._depth.min())))

    @cached_property
    def glass(self) -> dict[int, np.ndarray]:
        """For each object that is mostly holes, where it may be: from the nearest depth around it, back."""
        if self.labels is None or not self._holes.any():
            return {}
        labels, volumes = (
            cv2.resize(self.labels, self._holes.shape[::-1], interpolation=cv2.INTER_NEAREST),
            {},
        )
        for number in np.unique(labels[self._holes & (labels > 0)]).tolist():
            own = labels == number
            nearest = float(self._depth[cv2.dilate(own.view(np.uint8), _THICK).view(bool)].min())
            if self._holes[own].mean() > 0.5 and nearest < self.reach:
                volumes[number] = self._along(own & self._holes, nearest, nearest + _GLASS)
        return volumes

    def _volume_of(self, mask: np.ndarray | None) -> np.ndarray:
        """A black glove may return no depth. It could then be anywhere along its pixels' rays."""
        if mask is None or not mask.any():
            return _NO_POINTS
        mask = (
            self._sampled(cv2.dilate(scale_mask(mask, self.cloud.depth.shape).view(np.uint8), self._cell)) > 0
        )
        seen = mask & (self._depth < self.reach)
        surface = [self._rays[:, seen] * (self._depth[seen] + behind) for behind in (0, _BODY)]
        hidden = mask & self._holes
        hidden[1::2], hidden[:, 1::2] = False, False
        return np.hstack([*surface, self._along(hidden, 0.05, self.reach, 2 * _RAY_STEP)])

    def _along(self, mask: np.ndarray, near: float, far: float, step: float = _RAY_STEP) -> np.ndarray:
        depths = np.arange(near, far, step, dtype=np.float32)
        return np.ascontiguousarray((self._rays[:, mask, None] * depths).reshape(3, -1))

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
        return self._sampled(cv2.erode(np.fmin(self.cloud.depth, np.float32(np.inf)), self._cell))

    @cached_property
    def _holes(self) -> np.ndarray:
        holes = np.isnan(self._sampled(self.cloud.depth))
        return cv2.morphologyEx(holes.view(np.uint8), cv2.MORPH_OPEN, _THICK).view(bool)
