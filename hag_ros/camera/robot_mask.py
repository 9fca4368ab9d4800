"""The robot's own pixels, from an image file or a topic."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image

from hag_model.core.errors import HagError
from hag_model.media.folders import IMAGE_SUFFIXES
from hag_model.media.image import read_map
from hag_model.media.messages import decode_colour, stamp_of
from hag_model.media.pairing import History
from hag_ros.plumbing.subscription import MatchedSubscription

_TOLERANCE = 0.1  # seconds between a mask's stamp and its image's


class RobotMask:
    """Any pixel that is not black is the robot's. A mask with a zero stamp holds for every image."""

    def __init__(self, node: Node, source: str) -> None:
        self._masks, is_file = History(), Path(source).suffix.lower() in IMAGE_SUFFIXES
        self._fixed = read_map(Path(source).expanduser()) > 0.1 if is_file else None
        self._topic = (
            MatchedSubscription(node, source, [Image], self._on_mask, 3, latched=True)
            if source and not is_file
            else None
        )

    def refresh(self) -> None:
        if self._topic:
            self._topic.refresh()

    def at(self, header: Any) -> np.ndarray | None:
        if (found := self._masks.nearest(stamp_of(header), _TOLERANCE)) is None:
            return self._fixed
        with suppress(HagError):
            return decode_colour(found.message)[..., 0] > 0
        return None

    def _on_mask(self, message: Image) -> None:
        if stamp_of(message.header):
            self._masks.add(message, time.monotonic(), seconds=1.5)
            return
        with suppress(HagError):
            self._fixed = decode_colour(message).max(axis=2) > 0
