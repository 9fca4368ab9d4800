"""Whether an object that lay in a close-up is still in its place in later frames."""

import cv2
import numpy as np

from hag_model.contact.camera_motion import warp_mask
from hag_model.contact.close_up import SIDE, CloseUp
from hag_model.contact.footage import Footage
from hag_model.media.masks import dilated

_SIDE = 96  # pixels across the close-up, for comparing
_SLACK = 2  # of those pixels, for errors in the camera's motion
_HORIZON = 15  # frames
_CHANGED = 0.6
_NOISE = 4.0  # Lab units


class ObjectPresence:
    def __init__(self, view: CloseUp, frame: int) -> None:
        footage = view.footage
        shrunk = np.diag([_SIDE / SIDE, _SIDE / SIDE, 1])
        self._rest, self._rest_seen = _look(footage, view.rest.frame, shrunk @ view.from_rest)
        later = [
            _look(footage, index, shrunk @ view.from_frame(index))
            for index in range(frame, min(frame + _HORIZON, len(footage.frames)))
        ]
        self._later = np.pad(
            [lab for lab, _ in later], [(0, 0), (_SLACK, _SLACK), (_SLACK, _SLACK), (0, 0)], "edge"
        )
        self._seen = np.array([seen for _, seen in later])
        # Where most of the close-up has changed, the camera's motion is wrong and the frame says nothing.
        tiles = np.arange(16).reshape(4, 4).repeat(_SIDE // 4, axis=0).repeat(_SIDE // 4, axis=1)
        of_tiles = np.array([self._likeness(tiles == tile) for tile in range(16)])
        self._trusted = (of_tiles < _CHANGED).sum(axis=0) <= 0.6 * (~np.isnan(of_tiles)).sum(axis=0)

    def of(self, mask: np.ndarray) -> np.ndarray:
        """For the hand's frame and each later one: 1 if `mask` looks as it did, 0 if not, NaN if hidden."""
        small = cv2.resize(mask.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) > 0.2
        return np.where(self._trusted, self._likeness(dilated(small, 1.5)), np.nan)

    def _likeness(self, mask: np.ndarray) -> np.ndarray:
        rows, columns = np.nonzero(mask & self._rest_seen)
        stride = len(rows) // 200 + 1
        rows, columns = rows[::stride], columns[::stride]
        seen = self._seen[:, rows, columns, None].astype(np.float32)  # [frames, pixels, 1]
        count = seen.sum(axis=1, keepdims=True)

        def centred(colours: np.ndarray) -> np.ndarray:
            return (colours - (colours * seen).sum(axis=-2, keepdims=True) / count.clip(min=1)) * seen

        down, across = np.indices((2 * _SLACK + 1,) * 2).reshape(2, -1, 1)
        was = centred(self._rest[rows, columns])
        now = centred(
            self._later[:, rows + down, columns + across].swapaxes(0, 1)
        )  # [shifts, frames, pixels, 3]
        floor = count[:, 0, 0] * _NOISE**2 + 1e-6
        shared = np.einsum("sfpc,fpc->sf", now, was)
        energy = np.einsum("sfpc,sfpc->sf", now, now) + np.einsum("fpc,fpc->f", was, was)
        likeness = ((2 * shared + 2 * floor) / (energy + 2 * floor)).max(
            axis=0
        )  # SSIM, without its mean term
        return np.where(count[:, 0, 0] > max(8, 0.3 * len(rows)), likeness.clip(0, 1), np.nan)


def _look(footage: Footage, index: int, homography: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A frame in the close-up's place as Lab, and where no person hides it."""
    doubled = cv2.warpPerspective(
        footage.frames[index].rgb, np.diag([2, 2, 1]) @ homography, (2 * _SIDE, 2 * _SIDE)
    )
    lab = cv2.cvtColor(cv2.resize(doubled, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2LAB)
    hidden = warp_mask(footage.people[index].person, homography, (_SIDE, _SIDE), outside=True)
    return lab.astype(np.float32), ~dilated(hidden, 1.5)
