"""Everything that can be set about regions and grasps. The node makes its parameters from these fields."""

from collections import namedtuple
from functools import lru_cache
from typing import Any, Literal, cast

from pydantic import Field, model_validator

from hag_model.core.settings import Settings
from hag_model.media.depth import MILLIMETRE

# Measured on the makers' meshes, as MuJoCo Menagerie has them. The Robotiq's fingertips advance by 13 mm as they
# close, so its sizes run from their closed place; its palm takes in the open linkage and the coupling.
_SIZE_NAMES = (
    "gripper_opening",
    "finger_length",
    "finger_width",
    "finger_thickness",
    "palm_width",
    "palm_span",
    "palm_length",
)
GRIPPER_SIZES = {
    "franka_hand": dict(zip(_SIZE_NAMES, (0.08, 0.046, 0.021, 0.026, 0.064, 0.208, 0.092), strict=True)),
    "robotiq_2f85": dict(zip(_SIZE_NAMES, (0.085, 0.045, 0.027, 0.032, 0.075, 0.15, 0.129), strict=True)),
}


class GraspSettings(Settings):
    """Lengths are in metres. x, y and z are the grasp's axes: +z approaches, and the fingers close on y."""

    threshold: float = Field(
        default=0.4, ge=0.01, le=1, description="The heat at which a pixel joins a region"
    )
    max_candidates: int = Field(default=64, ge=1, le=100, description="The most candidates given for a frame")

    gripper: Literal["default", "franka_hand", "robotiq_2f85"] = Field(
        default="default",
        description="The gripper, whose sizes stand for those below that are not given",
    )
    gripper_opening: float = Field(
        default=0.08, ge=0.01, le=0.3, description="The widest gap between the fingers, m"
    )
    finger_length: float = Field(
        default=0.045, ge=0.01, le=0.3, description="From the palm to a fingertip (z), m"
    )
    finger_width: float = Field(default=0.02, ge=0.002, le=0.1, description="A finger's size along x, m")
    finger_thickness: float = Field(default=0.01, ge=0.002, le=0.1, description="A finger's size along y, m")
    palm_width: float = Field(default=0.04, ge=0.002, le=0.3, description="The palm's size along x, m")
    palm_span: float = Field(default=0.1, ge=0.01, le=0.5, description="The palm's size along y, m")
    palm_length: float = Field(default=0.04, ge=0.002, le=0.3, description="The palm's size along z, m")

    clearance: float = Field(default=0.003, ge=0, le=0.05, description="The gap kept around the gripper, m")
    finger_gap: float = Field(
        default=0.01, ge=0.002, le=0.1, description="The gap wanted between each open finger and the part, m"
    )
    approach_distance: float = Field(
        default=0.1, ge=0, le=0.5, description="The straight approach kept free, m"
    )
    assumed_thickness: float = Field(
        default=0.02, ge=0, le=0.2, description="How far behind each seen surface is taken to be solid, m"
    )
    min_depth: float = Field(
        default=0.15, ge=0.01, le=10, description="No grasp nearer to the camera than this, m"
    )
    max_depth: float = Field(
        default=1.5, ge=0.05, le=10, description="No grasp farther from the camera than this, m"
    )

    blind_range: float = Field(
        default=0.55, ge=0, le=10, description="How near a thing may be and still give no depth, m"
    )

    person_clearance: float = Field(
        default=0.1, ge=0, le=2, description="The gap kept between people and the gripper's whole approach, m"
    )
    depth_scale: float = Field(
        default=MILLIMETRE, gt=0, le=0.1, description="One step of 16-bit depth, m. Float depth is in metres"
    )
    max_centre_offset: float = Field(
        default=0.12, gt=0, description="How far off-centre a principal point may be, as a share of the image"
    )

    workspace: tuple[float, ...] = Field(
        default=(),
        description="No grasp outside this box: least x, y, z, then greatest x, y, z, m. Empty: anywhere",
    )
    max_approach_angle: float = Field(
        default=180.0, gt=0, le=180, description="How far an approach may be from straight down, degrees"
    )

    @property
    def sweep(self) -> float:
        """How far back from the fingertips the gripper and its approach reach."""
        return self.finger_length + self.palm_length + self.approach_distance

    @property
    def reach(self) -> float:
        """How far from the camera anything may matter."""
        return self.max_depth + self.sweep + self.person_clearance

    @model_validator(mode="before")
    @classmethod
    def _size_the_gripper(cls, values: Any) -> Any:
        return (
            GRIPPER_SIZES.get(str(values.get("gripper")), {}) | values if isinstance(values, dict) else values
        )

    @model_validator(mode="after")
    def _check_range(self) -> "GraspSettings":
        if self.min_depth >= self.max_depth:
            raise ValueError("min_depth must be less than max_depth")
        box = self.workspace
        if box and not (
            len(box) == 6 and all(low < high for low, high in zip(box[:3], box[3:], strict=True))
        ):
            raise ValueError("workspace must be six numbers: the least x, y and z, then the greatest")
        return self


DEFAULT_SETTINGS = GraspSettings()


_FLOATS = (
    *(name for name, field in GraspSettings.model_fields.items() if field.annotation is float),
    "sweep",
)
PlainSettings = namedtuple("PlainSettings", _FLOATS)  # type: ignore[misc]


@lru_cache(maxsize=4)
def plain(settings: GraspSettings) -> GraspSettings:
    """The same numbers in a named tuple, which compiled code can read."""
    return cast(GraspSettings, PlainSettings(*(getattr(settings, name) for name in _FLOATS)))
