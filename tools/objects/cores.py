"""One process for each core."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import cv2

from hag_model.core.progress import track

CORES = len(os.sched_getaffinity(0))


def on_every_core[Item](work: Callable[[Item], None], items: Sequence[Item], description: str) -> None:
    with ProcessPoolExecutor(CORES, get_context("spawn"), cv2.setNumThreads, (1,)) as pool:
        results = pool.map(work, items, chunksize=1 + len(items) // 1000)
        for _ in track(items, description):
            next(results)
