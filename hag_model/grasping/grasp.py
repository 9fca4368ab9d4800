"""A placed gripper, in the optical frame."""

from dataclasses import dataclass, replace

import numpy as np

from hag_model.geometry.transform import Transform, rigid


@dataclass(frozen=True, eq=False)
class Grasp:
    position: np.ndarray  # [3]: midway between the fingertips
    axes: np.ndarray  # [3, 3]; rows are x, y and z
    width: float
    direction: np.ndarray  # [3], in which to move after closing
    bite: float = 0.0  # metres from the part's top to the fingertips
    heat: float = 0.0
    quality: float = 0.0  # of the geometry alone
    score: float = 0.0
    priority: float = 0.0  # the score, raised for a grasp that was chosen before
    overshoot: float = 0.0  # metres before `position` at which it would touch something, as last measured
    held: int = 0  # measured points between its fingers

    @property
    def grip(self) -> np.ndarray:
        """The middle of what the fingers hold."""
        return self.position - self.axes[2] * self.bite / 2

    @property
    def pose(self) -> Transform:
        return Transform(rigid(self.axes.T, self.position))

    def moved(self, motion: Transform) -> "Grasp":
        position, axes, direction = (
            motion.apply(self.position),
            motion.rotate(self.axes),
            motion.rotate(self.direction),
        )
        return replace(self, position=position, axes=axes, direction=direction)
