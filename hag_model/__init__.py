"""Show a robot where to act: affordance heatmaps and grasp candidates. Never imports ROS."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Nothing phones home. These libraries read their switches when they are first imported.
os.environ.update(
    OPENVINO_TELEMETRY_OPTOUT="1", NNCF_CI="1", ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1"
)

if TYPE_CHECKING:
    from hag_model.core.errors import HagError
    from hag_model.drawing.overlay import draw_answer, draw_scene
    from hag_model.grasping import GraspSettings, find_candidates
    from hag_model.media.frame import Frame
    from hag_model.media.intrinsics import Intrinsics
    from hag_model.media.reading import read_frame, read_recording
    from hag_model.pipeline import Pipeline, Query, Status, Stream
    from hag_model.runtime.grounder import Grounder
    from hag_model.scene import Scene, SceneObject

__all__ = [
    "Frame",
    "GraspSettings",
    "Grounder",
    "HagError",
    "Intrinsics",
    "Pipeline",
    "Query",
    "Scene",
    "SceneObject",
    "Status",
    "Stream",
    "draw_answer",
    "draw_scene",
    "find_candidates",
    "read_frame",
    "read_recording",
]

_HOMES = {
    "Frame": "hag_model.media.frame",
    "GraspSettings": "hag_model.grasping",
    "Pipeline": "hag_model.pipeline",
    "Query": "hag_model.pipeline",
    "Scene": "hag_model.scene",
    "SceneObject": "hag_model.scene",
    "Status": "hag_model.pipeline",
    "Stream": "hag_model.pipeline",
    "Grounder": "hag_model.runtime.grounder",
    "HagError": "hag_model.core.errors",
    "Intrinsics": "hag_model.media.intrinsics",
    "draw_answer": "hag_model.drawing.overlay",
    "draw_scene": "hag_model.drawing.overlay",
    "find_candidates": "hag_model.grasping",
    "read_frame": "hag_model.media.reading",
    "read_recording": "hag_model.media.reading",
}


def __getattr__(name: str) -> Any:
    """Import the public names on first use, so that `hag --help` stays quick."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
