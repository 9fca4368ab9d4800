import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

pytest_plugins = ["hagnet_fixture"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real videos, images and labels."""
    if not os.environ.get("HAG_TEST_DATA"):
        pytest.skip("needs real data: set HAG_TEST_DATA")
    return Path(os.environ["HAG_TEST_DATA"])


@pytest.fixture(scope="session")
def starter():
    from hag_model import Grounder

    return Grounder.load()


@pytest.fixture(scope="session")
def pipeline(starter):
    from hag_model import Pipeline

    return Pipeline(starter)


@pytest.fixture(scope="session")
def real(data):
    """real(name) is a frame of `scenes/`, or real(number) one of `rgbd/`."""
    from hag_model import Frame
    from hag_model.media.intrinsics import read_intrinsics
    from hag_model.media.rgbd import read_rgbd

    def read(name):
        folder, start = (
            (data / "rgbd", f"{name:06}-") if isinstance(name, int) else (data / "scenes" / name, "")
        )
        images = read_rgbd(next(folder.glob(f"{start}color.*")), folder / f"{start}depth.png")
        return Frame(*images, read_intrinsics(folder / "camera.yaml"))

    return read


@pytest.fixture(scope="session")
def scene():
    """The bundled table, and the true mask of its handles."""
    from hag_model.core.storage import ASSETS
    from hag_model.media.depth import read_depth
    from hag_model.media.image import read_image, read_map
    from hag_model.media.intrinsics import read_intrinsics

    folder = ASSETS / "scene"
    return SimpleNamespace(
        folder=folder,
        rgb=read_image(folder / "color.png"),
        depth=read_depth(folder / "depth.png"),
        intrinsics=read_intrinsics(folder / "camera.yaml"),
        handles=read_map(Path(__file__).parent / "data" / "scene_handles.png") > 0,
    )


@pytest.fixture(scope="session")
def knife():
    """Staged demonstrations on the bundled table's knife, by a point on its handle."""
    from tools.staged import Stage

    return Stage((331, 151))


@pytest.fixture
def hag(capsys, monkeypatch):
    """Runs the command line in this process, and gives (exit status, standard output, standard error)."""
    from hag_model.cli.main import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["hag", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        status = stop.value.code
        return (1, out, err + status) if isinstance(status, str) else (status or 0, out, err)

    return run


@pytest.fixture
def exact(monkeypatch):
    """exact(model) is a `Grounder` on a live model in torch's fp32: the reference for the fast engines."""
    from hag_model import Grounder
    from hag_model.runtime import live_engine
    from hag_model.runtime.torch_network import TorchNetwork

    def load(model=None):
        with monkeypatch.context() as patch:
            patch.setattr(
                live_engine,
                "load_networks",
                lambda recipes, _: [TorchNetwork(r.build(), "cpu") for r in recipes],
            )
            return Grounder.load(model, "cpu")

    return load
