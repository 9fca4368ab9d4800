"""What is found for an action: a region of the image, with a grasp or the reason that it has none."""

from dataclasses import dataclass, fields, replace
from enum import Enum
from typing import Any

import numpy as np

from hag_model.geometry.transform import Quaternion, Transform, Vector, vector
from hag_model.grasping.settings import GraspSettings
from hag_model.media.intrinsics import Intrinsics


class Reason(Enum):
    """Why a region has no pose."""

    NOT_GRASPABLE = "The action is not graspable, so it gives regions and never a pose."
    NO_DEPTH = "There is no depth image. Give depth aligned to the colour image to get poses."
    NO_INTRINSICS = "There are no intrinsics. Give the camera's calibration to get poses."
    DEPTH_NOT_ALIGNED = "The depth and colour images differ in size. Use depth aligned to colour."
    INTRINSICS_MISMATCH = "The intrinsics are for another image size. Use the colour camera's own."
    INTRINSICS_OFF_CENTRE = (
        "The principal point is far from the image's centre, so the calibration is likely for another image "
        "size. Calibrate at this size or, if the image is cropped, raise max_centre_offset."
    )
    NEAR_PERSON = "A person is within person_clearance of every grasp on the part. Wait until they are clear."
    UNSEEN_CHANGE = "Something has come near the part that the model has yet to look at."
    OUTSIDE_WORKSPACE = "Every grasp on the part is outside the workspace, or past max_approach_angle."
    POOR_DEPTH = "The part's depth is mostly holes. Try another viewpoint or less glare."
    OUT_OF_RANGE = (
        "The part is outside min_depth to max_depth. Move the camera, or check units and depth_scale."
    )
    TOO_FLAT = "The part does not stand out from the surface under it, so fingers cannot hold it."
    TOO_WIDE = "The part is wider than the gripper opens."
    BLOCKED = "No grasp on the part is both firm and clear. Make room around it, or try another viewpoint."
    UNDER_OBJECT = "Another object rests on it, and must be taken first."
    HELD = "The robot is holding or touching it."
    UNKNOWN_SPACE = (
        "Every grasp passes through space that gave no depth. Move the camera back, or lower blind_range."
    )
    AT_IMAGE_EDGE = (
        "The part is at the image's edge, and may belong to something larger. Turn the camera to it."
    )

    @property
    def message(self) -> str:
        return self.value


@dataclass(frozen=True, eq=False)
class Candidate:
    """The pose is in the optical frame, or the robot's: origin between the fingertips, +z approach, y closing."""

    score: float  # 0..1: it ranks, from the heat and the quality
    u: float  # pixels: where the fingers hold, or without a pose the heart of the region
    v: float
    outline: np.ndarray  # float32 [N, 2] pixels (u, v) around the region
    position: Vector | None = None  # metres
    orientation: Quaternion | None = None
    width: float | None = None  # metres: the opening to approach with
    reason: Reason | None = None  # set exactly when there is no pose
    heat: float = 0.0  # 0..1: the model's belief in the part between the fingers, or else in the region
    quality: float = 0.0  # 0..1: how well the fingers hold; 0 without a pose
    object_id: int = 0  # its object in the scene
    direction: Vector | None = None  # a unit vector: where to move after closing
    match: float = 1.0  # 0..1: how sure the name is; 1 where none was asked for
    center: Vector | None = None  # of the part, in metres. This and the next three need depth.
    normal: Vector | None = None  # the way that the part faces
    axis: Vector | None = None  # along its length
    size: Vector | None = None  # along `axis`, across it, and back along `normal`
    under: tuple[int, ...] = ()  # with `UNDER_OBJECT`, the objects to take first

    @property
    def has_pose(self) -> bool:
        return self.position is not None

    @property
    def pose(self) -> Transform:
        assert self.position and self.orientation
        return Transform.of(self.position, self.orientation)

    def transformed(self, pose: np.ndarray) -> "Candidate":
        """In another frame, in which `pose` [4, 4] places this one's."""
        motion, changes = Transform(pose), dict[str, Any]()
        if self.has_pose:
            changes = {"position": (moved := motion @ self.pose).position, "orientation": moved.orientation}
        for name in ("direction", "normal", "axis"):
            changes[name] = getattr(self, name) and vector(motion.rotate(getattr(self, name)))
        return replace(self, center=self.center and vector(motion.apply(self.center)), **changes)


def why_no_cloud(
    shape: tuple[int, ...], depth: np.ndarray | None, intrinsics: Intrinsics | None, settings: GraspSettings
) -> Reason | None:
    """For an image of `shape`."""
    if depth is None:
        return Reason.NO_DEPTH
    if depth.shape[:2] != shape[:2]:
        return Reason.DEPTH_NOT_ALIGNED
    if intrinsics is None:
        return Reason.NO_INTRINSICS
    if (intrinsics.height, intrinsics.width) != shape[:2]:
        return Reason.INTRINSICS_MISMATCH
    return Reason.INTRINSICS_OFF_CENTRE if intrinsics.centre_offset > settings.max_centre_offset else None


def describe(candidate: Candidate) -> str:
    text = f"score {candidate.score:.2f} at pixel ({candidate.u:.0f}, {candidate.v:.0f})"
    text = f"object {candidate.object_id}, " * bool(candidate.object_id) + text
    if candidate.position is None or candidate.width is None:
        return f"{text}, no pose" + (f" ({candidate.reason.name})" if candidate.reason else "")
    if not candidate.width:
        return f"{text}, a spot at ({', '.join(f'{metres:.3f}' for metres in candidate.position)}) m"
    position = ", ".join(f"{metres:.3f}" for metres in candidate.position)
    return f"{text}, grasp at ({position}) m, open {1000 * candidate.width:.0f} mm"


def as_json(candidate: Candidate) -> dict[str, Any]:
    values = {field.name: getattr(candidate, field.name) for field in fields(candidate)}
    return values | {
        "outline": candidate.outline.tolist(),
        "reason": candidate.reason and candidate.reason.name,
    }
