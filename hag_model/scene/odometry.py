"""The camera's own motion, from its images and, where it is given, its pose."""

from dataclasses import dataclass, replace

import numpy as np

from hag_model.geometry.transform import Transform, rigid
from hag_model.scene.template import Aligner, Template, make_template
from hag_model.scene.view import View

_POINTS = 400
_MAX_GAP = 1.5  # seconds between two frames, past which nothing carries over unchecked
_GOOD, _CLEARLY_BETTER = 0.2, 0.01  # costs
_CUT, _STALE = 0.45, 0.85  # shares of the reference that are still seen
_SEARCH = 0.1  # of the scene's distance


@dataclass(frozen=True, eq=False)
class Odometry:
    """Poses place the first view's optical frame in a later one's."""

    pose: Transform
    step: Transform  # since the last view
    reference: Template  # of the whole of a recent view
    reference_pose: Transform
    cuts: int = 0  # how often the view has changed past following

    @classmethod
    def start(cls, view: View, pose: Transform | None = None, cuts: int = 0) -> "Odometry":
        pose, measured = pose or Transform(), view.depth > 0
        mask = measured if measured.mean() > 0.1 else np.ones_like(measured)
        reference = make_template(view, mask, np.where(measured, view.depth, np.float32(1)), _POINTS)
        return cls(pose, Transform(), reference, pose, cuts)

    def advanced(self, last: View, view: View) -> "Odometry":
        told = None
        if (
            last.frame.camera_pose is not None
            and view.frame.camera_pose is not None
            and last.camera.parent == view.camera.parent
        ):
            told = Transform((view.camera.inverse @ last.camera).matrix)
        restart = (told or Transform()) @ self.pose
        if not (view.is_from_the_camera_of(last) and abs(view.frame.time - last.frame.time) <= _MAX_GAP):
            return self.start(view, restart, self.cuts + 1)
        aligner, template = Aligner(view, np.zeros(view.shape, np.int32)), self.reference
        before = (restart @ self.reference_pose.inverse).matrix
        found = aligner.refine(template, before if told else self.step.matrix @ before)
        if aligner.cost(template, found) > _GOOD:
            radius = _SEARCH * float(np.median(template.points[:, 2]))
            other = aligner.search(template, before, np.array([0.0, 0, 1]), radius)
            found = min(found, other, key=lambda pose: aligner.cost(template, pose))
        if aligner.cost(template, before) < aligner.cost(template, found) + _CLEARLY_BETTER:
            found = before
        agreement = aligner.agreement(template, found)
        if agreement.seen < _CUT:  # a told pose holds while something large covers the view
            return self.start(view, restart, self.cuts + (not told or agreement.missing > _CUT))
        pose = _rigid(Transform(found) @ self.reference_pose)
        odometry = self if agreement.seen > _STALE else self.start(view, pose, self.cuts)
        return replace(odometry, pose=pose, step=pose @ self.pose.inverse)


def _rigid(pose: Transform) -> Transform:
    """Rounding errors would grow with each product."""
    left, _, right = np.linalg.svd(pose.rotation)
    return Transform(rigid(left @ right, pose.position))
