"""A heatmap that knows where the people are, so that whatever plans on it keeps clear of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hag_model.media.masks import outlines_of, scale_mask


@dataclass(frozen=True)
class KeepOut:
    """What no model may grasp. Each is a bool mask that spans the image, at a coarser size."""

    people: np.ndarray
    robots: np.ndarray
    unseen: np.ndarray | None = None  # what has come in since the model looked, and may be a person

    @property
    def has_anyone(self) -> bool:
        return bool(self.people.any() or (self.unseen is not None and self.unseen.any()))

    def person_outlines(self, shape: tuple[int, ...]) -> list[np.ndarray]:
        """float32 [N, 2] each, in the pixels of an image of that shape."""
        scale = np.divide(shape[1::-1], self.people.shape[::-1], dtype=np.float32)
        return [line + (scale - 1) / 2 for line in outlines_of(self.people, scale)]

    def erase(self, heat: np.ndarray) -> None:
        """Zero `heat` [H, W] on people and robots, in place."""
        if (both := self.people | self.robots).any():
            heat[scale_mask(both, heat.shape)] = 0


class Heatmap(np.ndarray):
    """float32 [H, W] in 0..1. Copies, casts, pickles and arithmetic keep `keep_out`.

    A slice, a flip or a reshape cannot, and is marked as having `lost_people` if there were any.
    """

    keep_out: KeepOut | None = None
    lost_people = False

    @classmethod
    def of(cls, heat: np.ndarray, keep_out: KeepOut) -> "Heatmap":
        """Erases `heat` in place."""
        keep_out.erase(heat)
        heatmap = heat.view(cls)
        heatmap.keep_out, heatmap.lost_people = keep_out, False
        return heatmap

    def person_outlines(self) -> list[np.ndarray]:
        """float32 [N, 2] each, in pixels."""
        return self.keep_out.person_outlines(self.shape) if self.keep_out else []

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, Heatmap):
            self.lost_people = source.lost_people or bool(source.keep_out and source.keep_out.has_anyone)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return self._with_people(array) if array.shape == self.shape else np.asarray(array)[()]

    def copy(self, *arguments: Any, **options: Any) -> Any:
        return self._with_people(np.asarray(self).copy(*arguments, **options))

    def astype(self, *arguments: Any, **options: Any) -> Any:
        return self._with_people(np.asarray(self).astype(*arguments, **options))

    def __copy__(self) -> Any:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Any:
        return self.copy()

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _restored, (np.asarray(self), self.keep_out, self.lost_people)

    def _with_people(self, array: np.ndarray) -> "Heatmap":
        return _restored(array, self.keep_out, self.lost_people)


def _restored(array: np.ndarray, keep_out: KeepOut | None, lost_people: bool) -> Heatmap:
    heatmap = np.asarray(array).view(Heatmap)
    heatmap.keep_out, heatmap.lost_people = keep_out, lost_people
    return heatmap
