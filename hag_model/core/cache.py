"""The folder for what can be made again. An entry is named by all that it was made from, so none goes stale."""

import hashlib
import os
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    """`HAG_CACHE` overrides it."""
    return Path(os.environ.get("HAG_CACHE") or user_cache_path("hag"))


def digest(*inputs: object) -> str:
    """A cache key. The `repr` of `inputs` must say all that matters of them."""
    return hashlib.sha256(repr(inputs).encode(errors="replace")).hexdigest()[:24]


def content_digest(*contents: bytes) -> str:
    """A key for large inputs: weights, pixels or source files."""
    return digest(*(hashlib.sha256(content).digest() for content in contents))


def file_identity(path: Path) -> tuple[str, int, int]:
    """Changes when the file does, without reading it."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns


@cache
def source_digest(*patterns: str) -> str:
    """Of the package's own files that match, so that what their code made is made again when it changes."""
    package = Path(__file__).parents[1]
    return content_digest(*(path.read_bytes() for one in patterns for path in sorted(package.glob(one))))
