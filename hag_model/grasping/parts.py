"""A part in 3D: a vessel's opening, a blade's edge, a hammer's face, or else the patch of surface itself."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from hag_model.geometry.boxes import box_along
from hag_model.geometry.support import Support
from hag_model.geometry.transform import Transform, across, unit

_MIN_POINTS = 12
_RIM = 0.008  # metres under an opening's plane
_END = 0.015  # metres from a head's end


class PartShape(NamedTuple):
    """Metres in the optical frame."""

    center: np.ndarray
    normal: np.ndarray  # the way that it faces
    axis: np.ndarray  # along its length
    size: np.ndarray  # along `axis`, across it, and back along `normal`

    def moved(self, motion: Transform) -> "PartShape":
        return PartShape(
            motion.apply(self.center), motion.rotate(self.normal), motion.rotate(self.axis), self.size
        )


def shape_of(action: str, part: np.ndarray, body: np.ndarray, support: Support | None) -> PartShape | None:
    """From the points [N, 3] of the part and of its whole object. None if too few were measured."""
    if len(part) < _MIN_POINTS:
        return None
    return _SHAPES.get(action, patch)(part, body if len(body) > len(part) else part, support)


def patch(part: np.ndarray, body: np.ndarray, support: Support | None) -> PartShape:
    middle = part.mean(axis=0)
    normal = _principal(part)[2]
    box = box_along(part, normal * -np.sign(normal @ middle))
    return PartShape(np.array(box.pose.position), box.pose.rotation[:, 2], box.pose.rotation[:, 0], box.size)


def opening(part: np.ndarray, body: np.ndarray, support: Support | None) -> PartShape:
    """The lines of sight to a vessel's inside enter its convex hull through the opening."""
    try:
        facets = ConvexHull(body).equations
    except QhullError:
        return patch(part, body, support)
    facets = facets[facets[:, 3] > 0]  # those that face the camera
    slopes = part[:: 1 + len(part) // 300] @ facets[:, :3].T
    reach = np.where(slopes < 0, -facets[:, 3] / np.minimum(slopes, -1e-9), 0)
    entered = facets[reach.argmax(axis=1), :3]
    weights = (1 - reach.max(axis=1)).clip(min=1e-4)  # a deep point is surely inside
    agreeing = entered @ entered.T > 0.97
    best = agreeing[(agreeing @ weights).argmax()]
    normal = unit(weights[best] @ entered[best])
    heights = body @ normal
    top = np.quantile(heights, 0.99)
    rim = body[heights > top - _RIM]
    box = box_along(rim, normal)
    center = box.pose.position + (top - _RIM / 4 - normal @ box.pose.position) * normal
    size = np.array([*box.size[:2], top - np.quantile(part @ normal, 0.02)])
    return PartShape(center, normal, box.pose.rotation[:, 0], size)


def edge(part: np.ndarray, body: np.ndarray, support: Support | None) -> PartShape:
    """A blade's spine runs on from its handle, so the edge is the side that is farther from the handle's line."""
    flat = _flat_side(part, support)
    axis = across(_principal(part)[0], flat)
    axis *= np.sign(axis @ (part.mean(axis=0) - body.mean(axis=0))) or 1
    side, along = np.cross(flat, axis), part @ axis
    handle = body[body @ axis < along.min()]
    if len(handle) >= _MIN_POINTS:
        line = across(_principal(body)[0], flat)
        side *= np.sign((part.mean(axis=0) - handle.mean(axis=0)) @ across(side, line)) or 1
    slices = np.array_split(part[np.argsort(along)], 8)[1:-1]
    outermost = np.array([one[np.argsort(one @ side)[int(0.95 * len(one))]] for one in slices])
    line = across(_principal(outermost)[0], flat)
    line *= np.sign(line @ axis)
    center = outermost.mean(axis=0)
    center += ((along.min() + along.max()) / 2 - center @ axis) * line
    return PartShape(
        center, across(side, line), line, np.array([np.ptp(along), np.ptp(part @ flat), np.ptp(part @ side)])
    )


def face(part: np.ndarray, body: np.ndarray, support: Support | None) -> PartShape:
    """A head lies across its handle, and its face is the blunter end."""
    flat = _flat_side(body, support)
    rest = body[np.linalg.norm(body - part.mean(axis=0), axis=1) > 0.6 * np.ptp(part, axis=0).max()]
    handle = across(_principal(rest if len(rest) >= _MIN_POINTS else body)[0], flat)
    handle *= np.sign(handle @ (body.mean(axis=0) - part.mean(axis=0))) or 1
    head = body[body @ handle < np.quantile(part @ handle, 0.9)]

    def end(normal: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        limit = float(np.quantile(head @ normal, 0.995))
        return normal, head[head @ normal > limit - _END], limit

    normal, points, limit = max(
        (end(sign * np.cross(flat, handle)) for sign in (1, -1)), key=lambda one: len(one[1])
    )
    low, high = np.quantile(points @ np.array([handle, flat]).T, (0.03, 0.97), axis=0)
    low[1] = max(
        high[1] - (high[0] - low[0]), -support.offset if support else -np.inf
    )  # its underside is hidden
    center = limit * normal + (low + high) / 2 @ np.array([handle, flat])
    return PartShape(center, normal, handle, np.array([*(high - low), np.ptp(head @ normal)]))


def _flat_side(points: np.ndarray, support: Support | None) -> np.ndarray:
    """The normal of the plane in which a thin tool lies. That is the support's, unless it clearly leans."""
    length, _, normal = _principal(points)
    return support.normal.astype(float) if support and abs(support.normal @ length) < 0.3 else normal


def _principal(points: np.ndarray) -> np.ndarray:
    """[3, 3]: unit vectors as rows, from the longest spread to the shortest."""
    return np.linalg.eigh(np.cov(points.T))[1].T[::-1].copy()


_SHAPES: dict[str, Callable[[np.ndarray, np.ndarray, Support | None], PartShape]] = {
    "contain": opening,
    "cut": edge,
    "pound": face,
}
