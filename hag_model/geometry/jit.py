"""Loops over points, compiled by Numba on first use and kept in the cache."""

import atexit
import os
import pickletools
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba

from hag_model.core.cache import cache_dir, source_digest

_FAST_MATH = {"arcp", "contract", "nsz", "reassoc"}  # but NaN and infinity keep their meaning


def jit[Function: Callable[..., Any]](function: Function) -> Function:
    config: Any = numba.config
    folder = _cache_folder()
    theirs, config.CACHE_DIR = config.CACHE_DIR, folder
    try:
        return cast(
            Function,
            numba.njit(cache=bool(folder), nogil=True, error_model="numpy", fastmath=_FAST_MATH)(function),
        )
    finally:
        config.CACHE_DIR = theirs


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """For what a loop calls on every point. It allocates nothing, so it need not count references."""
    options: dict[str, Any] = {"forceinline": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", fastmath=_FAST_MATH, **options)(function))


@cache
def _cache_folder() -> str:
    """Numba needs a folder that it can write to, and whole files in it. Empty if there is none."""
    # It notices a change in a function's own file alone, so the folder's name follows all of them.
    folder = cache_dir() / "compiled" / source_digest("geometry/*.py", "scene/*.py", "grasping/*.py")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        try:
            stored, folder = folder, Path(tempfile.mkdtemp())
        except OSError:
            return ""
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        for path in stored.glob("*/*.nb[ic]"):
            (folder / path.parent.name).mkdir(exist_ok=True)
            shutil.copyfile(path, folder / path.parent.name / path.name)
    for path in folder.glob("*/*.nb[ic]"):
        if not _is_whole(path):
            path.unlink(missing_ok=True)
    return str(folder)


def _is_whole(path: Path) -> bool:
    """An index is two pickles, and a compiled function is one."""
    try:
        with path.open("rb") as file:
            for _ in range(2 if path.suffix == ".nbi" else 1):
                list(pickletools.genops(file))
    except (ValueError, OSError):
        return False
    return True
