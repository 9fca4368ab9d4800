"""Which of a camera's frames is tracked next, and how long it waits for its depth and its pose. Free of ROS."""

import math
from dataclasses import replace
from typing import Protocol

from pydantic import Field

from hag_model.core.errors import HagError
from hag_model.media.pairing import Capture, Pairer, PairingSettings


class DispatchSettings(PairingSettings):
    transform_timeout: float = Field(
        0.2, ge=0, le=10, description="How long a frame waits for its transform, s"
    )
    max_frame_age: float = Field(1.0, gt=0, description="A frame that has waited longer is never used, s")
    frame_timeout: float = Field(
        2.0, gt=0, description="How long a request waits for an image, or its depth, s"
    )
    answer_timeout: float = Field(60.0, gt=0, description="How long a request waits for the model, s")


class Camera(Protocol):
    pairer: Pairer

    @property
    def has_colour(self) -> bool: ...
    @property
    def has_depth(self) -> bool: ...
    @property
    def silence(self) -> float: ...
    def why_silent(self) -> str: ...
    def placed(self, capture: Capture) -> Capture: ...
    def refresh(self, wanted: bool) -> None: ...


class FrameQueue:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._taken = (
            self._paired
        ) = -math.inf  # when the last frame that was taken arrived, and the last with depth
        self._unpaired: float | None = None  # since when images have come with no depth

    def take(self, after: float, settings: DispatchSettings, now: float) -> Capture | None:
        """The newest pair that arrived after `after`. Colour goes alone once it has had no depth for `frame_timeout`."""
        camera, oldest = self._camera, max(after, now - settings.max_frame_age)
        # A pair that is older than the last lone image is still better than the next one.
        pairs = list(camera.pairer.pairs(max(self._paired, oldest)))
        lone = camera.pairer.newest(max(self._taken, oldest))
        if pairs or camera.silence > settings.frame_timeout:
            self._unpaired = None
        elif lone and self._unpaired is None:
            self._unpaired = lone.arrived
        overdue = self._unpaired is not None and now - self._unpaired > settings.frame_timeout
        for capture in pairs or ([lone] if lone and (overdue or not camera.has_depth) else []):
            try:
                capture = camera.placed(capture)
            except HagError as error:  # an older pair may have its transform by now
                if capture.depth is not None and now - capture.arrived < settings.transform_timeout:
                    continue
                capture = (
                    capture if capture.depth is None else replace(capture, info=None, lacking=str(error))
                )
            self._taken = capture.arrived
            self._paired = self._paired if capture.depth is None else capture.arrived
            return capture
        return None
