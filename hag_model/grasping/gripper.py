"""The gripper as boxes in the grasp frame."""

from typing import NamedTuple

import numpy as np

from hag_model.geometry.boxes import UNIT_CORNERS
from hag_model.grasping.settings import DEFAULT_SETTINGS, GraspSettings


class Box(NamedTuple):
    """Aligned with the grasp's axes; metres."""

    centre: tuple[float, float, float]
    size: tuple[float, float, float]

    @property
    def corners(self) -> np.ndarray:
        """[8, 3]. The bits of a corner's index say whether it is high in x, y and z."""
        return self.centre + UNIT_CORNERS * self.size

    @property
    def edges(self) -> np.ndarray:
        """[12, 2, 3]."""
        return self.corners[[(one, one | bit) for one in range(8) for bit in (1, 2, 4) if not one & bit], :]

    def lattice(self, *counts: int) -> np.ndarray:
        """The middles [N, 3] of the cells that cut it into `counts` along x, y and z."""
        return self.centre + ((np.indices(counts).reshape(3, -1).T + 0.5) / counts - 0.5) * self.size


def gripper_boxes(width: float, settings: GraspSettings = DEFAULT_SETTINGS) -> tuple[Box, Box, Box]:
    """The finger at -y, the finger at +y and the palm, with the fingers `width` apart."""
    finger = (settings.finger_width, settings.finger_thickness, settings.finger_length)
    palm = (settings.palm_width, settings.palm_span, settings.palm_length)
    aside = (width + settings.finger_thickness) / 2
    return (
        Box((0.0, -aside, -settings.finger_length / 2), finger),
        Box((0.0, aside, -settings.finger_length / 2), finger),
        Box((0.0, 0.0, -settings.finger_length - settings.palm_length / 2), palm),
    )


def gripper_lines(width: float, settings: GraspSettings, boxes: int = 0) -> np.ndarray:
    """[N, 2, 3] to draw: a jaw on a stem, and the edges of the first `boxes` of `gripper_boxes`."""
    parts = gripper_boxes(width, settings)
    aside, base = parts[1].centre[1], -settings.finger_length
    jaw = np.array([(0, -aside, 0), (0, -aside, base), (0, aside, base), (0, aside, 0)])
    lines = np.array([jaw[:2], jaw[1:3], jaw[2:], [(0, 0, base), parts[2].centre]])
    return np.concatenate([lines, *(box.edges for box in parts[:boxes])])


def swept_boxes(width: float, settings: GraspSettings) -> tuple[Box, Box]:
    """The open fingers with the space between them, and the palm, each stretched back over the approach."""
    reach, span = settings.sweep, width + 2 * settings.finger_thickness
    behind = reach - settings.finger_length
    return (
        Box((0.0, 0.0, -reach / 2), (settings.finger_width, span, reach)),
        Box((0.0, 0.0, behind / 2 - reach), (settings.palm_width, settings.palm_span, behind)),
    )
