"""One tracked scene for each camera: its objects, supports and people.

track    carries them to each new frame                 `tracking.advance`, at the camera's rate
observe  the networks correct the tracks on a keyframe  `observer.observe`, at its own pace
"""

from hag_model.scene.records import Scene, SceneObject, SceneSupport

__all__ = ["Scene", "SceneObject", "SceneSupport"]
