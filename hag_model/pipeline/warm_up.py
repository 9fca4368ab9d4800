"""Compiling the networks and the loops, or loading them from the cache, so that no camera's frame waits for that."""

from dataclasses import replace

import numpy as np

from hag_model.core.storage import ASSETS
from hag_model.grasping import find_candidates
from hag_model.media.frame import Frame
from hag_model.media.intrinsics import read_intrinsics
from hag_model.media.rgbd import read_rgbd
from hag_model.pipeline.steps import Pipeline
from hag_model.pipeline.stream import Stream
from hag_model.runtime.grounder import Grounder


def warm_up(grounder: Grounder) -> None:
    folder, stream = ASSETS / "scene", Stream(Pipeline(grounder))
    frame = Frame(
        *read_rgbd(folder / "color.png", folder / "depth.png"), read_intrinsics(folder / "camera.yaml")
    )
    labels = stream.observe(frame).labels
    people = np.zeros(labels.shape, bool)
    people[:20, :20] = True
    find_candidates(labels > 0, frame.depth, frame.intrinsics, people=people)
    assert frame.depth is not None
    stream.observe(replace(frame, rgb=np.roll(frame.rgb, 40, 1), depth=np.roll(frame.depth, 40, 1)))
