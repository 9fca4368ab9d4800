"""What the people model marks, checked against depth. Only what cannot be a person is taken out."""

import cv2
import numpy as np

from hag_model.geometry.support import Support
from hag_model.media.masks import grown
from hag_model.scene.view import View

_FLAT = 0.006  # metres above a surface
_SMALL = 0.3  # metres across, of a heap that is too small to be a whole person


def without_shadows(people: np.ndarray, view: View, plane: Support | None) -> np.ndarray:
    """A person has some thickness, so what depth shows to be the bare surface is none."""
    count, pieces = _pieces(people)
    measured, bare = (
        np.bincount(pieces[mask], minlength=count) for mask in (view.depth > 0, _bare(view, plane))
    )
    is_shadow = (bare > 0.95 * measured) & (measured > 0.8 * np.bincount(pieces.ravel()))
    return people & ~is_shadow[pieces]


def without_strays(people: np.ndarray, view: View, plane: Support | None, objects: np.ndarray) -> np.ndarray:
    """A hand has an arm. So a piece that lies wholly on `objects`, with bare surface all around them, is none."""
    raised = ~_bare(view, plane)
    heaps, (count, pieces) = _pieces(raised)[1], _pieces(people)
    possible = people & ~grown(objects, 2)
    for heap in (heaps == number for number in np.unique(heaps[people & raised])):
        left, top, width, height = cv2.boundingRect(heap.view(np.uint8))
        at_edge = min(left, top, view.shape[1] - left - width, view.shape[0] - top - height) == 0
        across = max(width, height) * view.depth[grown(heap, 1)].max() / view.intrinsics.fx
        possible |= heap & people & (at_edge or across > _SMALL)
    return people & (np.bincount(pieces[possible], minlength=count) > 0)[pieces]


def _bare(view: View, plane: Support | None) -> np.ndarray:
    """bool [h, w]: where the surface itself is measured. Nowhere, if it is too rough to tell."""
    if plane is None or plane.roughness > 1.5 * _FLAT:
        return np.zeros(view.shape, bool)
    return np.abs(plane.heights((view.rays * view.depth).reshape(3, -1))).reshape(view.shape) < _FLAT


def _pieces(mask: np.ndarray) -> tuple[int, np.ndarray]:
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    return count, np.asarray(labels, np.int32)
