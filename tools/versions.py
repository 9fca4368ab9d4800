"""Lists of `name==version` for pip. The Makefile's `constraints` and `newest` use them."""

import json
import sys
from importlib.metadata import distributions

import typer

app = typer.Typer()
_UNPINNED = ("hag", "ros-", "pip", "setuptools", "cmake", "nvidia-", "cuda-", "triton")  # or pinned by others


@app.command()
def pin() -> None:
    """What is installed. An older Python may have no such releases, and takes its own newest."""
    marker = f'python_version >= "{sys.version_info.major}.{sys.version_info.minor}"'
    print("# The versions that passed the tests together. `make constraints` renews them.")
    by_pip = [one for one in distributions() if one.read_text("INSTALLER")]  # not what ROS's wheels unpack
    for name, version in sorted({(one.name.lower(), one.version.partition("+")[0]) for one in by_pip}):
        if not name.startswith(_UNPINNED):
            print(f"{name}=={version}; {marker}")


@app.command()
def newer() -> None:
    """What pip's report on standard input would install."""
    for one in json.load(sys.stdin)["install"]:
        if not one["is_direct"]:
            print("{name}=={version}".format(**one["metadata"]))


if __name__ == "__main__":
    app()
