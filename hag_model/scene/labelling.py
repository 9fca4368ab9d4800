"""Which pixels of a view show a tracked object."""

import numpy as np

from hag_model.geometry.jit import jit
from hag_model.geometry.projector import Projector, depth_tolerance, moved, pixel_at, project, projector_of
from hag_model.scene.records import Track
from hag_model.scene.view import View

_SPARE = 6  # pixels around a template's points


def claim(labels: np.ndarray, view: View, track: Track) -> None:
    """Write its id on the free pixels that, taken back to its sighting, land on it."""
    sighting, pose = track.sighting, track.pose
    corners = sighting.bounds[[[0, 1], [2, 1], [0, 3], [2, 3]]]
    pixels = np.column_stack([corners, np.ones(4)]) @ sighting.affine(pose, view.intrinsics)[:2].T
    low = np.clip(pixels.min(axis=0) - _SPARE, 0, view.shape[::-1]).astype(int)
    high = np.clip(pixels.max(axis=0) + _SPARE, 0, view.shape[::-1]).astype(int)
    theirs = (projector_of(sighting.intrinsics), sighting.mask, sighting.depth)
    _claim(
        labels,
        track.id,
        low,
        high,
        view.rays,
        view.depth,
        float(track.centre[2]),
        pose.inverse.matrix,
        *theirs,
    )


@jit
def _claim(
    labels: np.ndarray,
    number: int,
    low: np.ndarray,
    high: np.ndarray,
    rays: np.ndarray,
    depth: np.ndarray,
    distance: float,
    back: np.ndarray,
    projector: Projector,
    mask: np.ndarray,
    its_depth: np.ndarray,
) -> None:
    for row in range(low[1], high[1]):
        for column in range(low[0], high[0]):
            if labels[row, column]:
                continue
            measured = depth[row, column]
            z = measured if measured > 0 else distance
            x, y, z = moved(back, rays[0, row, column] * z, rays[1, row, column] * z, z)
            r, c = pixel_at(mask, *project(projector, x, y, z))
            if r < 0 or not mask[r, c]:
                continue
            gap = abs(z - its_depth[r, c]) if measured > 0 else 0.0
            if gap >= depth_tolerance(z):
                for near in its_depth[max(r - 1, 0) : r + 2, max(c - 1, 0) : c + 2].flat:
                    gap = min(gap, abs(z - near))
            if gap < depth_tolerance(z):
                labels[row, column] = number
