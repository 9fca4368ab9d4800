"""Files as people and cameras really save them, and caches and disks that have gone wrong."""

import errno
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from hag_model import HagError
from hag_model.core.cache import cache_dir
from hag_model.core.storage import file_name
from hag_model.datasets.layouts import read_dataset
from hag_model.media.image import read_image, write_image

RELEASED = Path(__file__).parent / "data" / "release_0.1"


@pytest.fixture
def ground(hag, scene):
    """The best grasp's position from `hag ground`, on the bundled table's files or on others."""

    def run(colour=None, depth=None, camera=None, *options):
        files = [
            given or scene.folder / name
            for given, name in ((colour, "color.png"), (depth, "depth.png"), (camera, "camera.yaml"))
        ]
        status, out, err = hag(
            "ground",
            files[0],
            "--depth",
            files[1],
            "--intrinsics",
            files[2],
            "--action",
            "grasp",
            "--json",
            *options,
        )
        assert status == 0, err
        return json.loads(out)["candidates"][0]["position"]

    return run


def tagged(image, path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image.save(path, exif=exif)
    return path


@pytest.mark.parametrize("orientation", [3, 6])
def test_an_exif_orientation_does_not_part_colour_from_depth(ground, scene, tmp_path, orientation):
    colour, depth = (Image.open(scene.folder / name) for name in ("color.png", "depth.png"))
    clean = ground()
    assert ground(tagged(colour, tmp_path / "tag.png", orientation)) == clean
    assert ground(tmp_path / "tag.png", tagged(depth, tmp_path / "depth.png", orientation)) == clean
    turned = colour.rotate({3: 180, 6: 90}[orientation], expand=True)  # and a viewer turns it back
    assert ground(tagged(turned, tmp_path / "turned.png", orientation)) == clean


def test_a_rectified_file_is_not_undistorted_twice(ground, scene, tmp_path):
    camera = yaml.safe_load((scene.folder / "camera.yaml").read_text())
    camera["camera_matrix"]["data"][0] = camera["camera_matrix"]["data"][4] = 700
    camera["distortion_coefficients"]["data"][0] = -0.32
    (tmp_path / "lens.yaml").write_text(yaml.safe_dump(camera))
    named, clean = shutil.copy(scene.folder / "color.png", tmp_path / "image_rect_color.png"), ground()
    assert ground(named, None, tmp_path / "lens.yaml") == clean
    assert ground(None, None, tmp_path / "lens.yaml", "--rectified") == clean
    assert ground(named, None, tmp_path / "lens.yaml", "--no-rectified") != clean


def test_depth_in_quarter_millimetres(ground, scene, tmp_path):
    write_image(tmp_path / "depth.png", np.rint(4000 * scene.depth).astype(np.uint16))
    assert ground(None, tmp_path / "depth.png", None, "--depth-scale", 0.00025) == pytest.approx(
        ground(), abs=1e-4
    )


def test_heic_is_read_and_what_a_folder_leaves_out_is_named(hag, scene, tmp_path):
    Image.fromarray(scene.rgb).save(tmp_path / "IMG_1.HEIC", quality=90)
    (tmp_path / "IMG_2.dng").touch()
    assert np.abs(read_image(tmp_path / "IMG_1.HEIC").astype(int) - scene.rgb).mean() < 3
    status, out, err = hag("ground", tmp_path, "--action", "grasp")
    assert status == 0 and "IMG_1.HEIC" in out and "IMG_2.dng" in err


@pytest.mark.parametrize("notes", [['"5 inch', "", ""], ['"big', "", '"small'], ['"big', 'is 12"', ""]])
def test_an_unclosed_quote_names_its_line(tmp_path, notes):
    rows = [f"{number}.mp4,pour,{note}" for number, note in enumerate(notes)]
    (tmp_path / "manifest.csv").write_text("\n".join(["clip,action,notes", *rows]))
    with pytest.raises(HagError, match="line 2: a quote is not closed"):
        read_dataset(tmp_path)


def test_a_note_may_span_lines(tmp_path):
    (tmp_path / "a.mp4").touch()
    (tmp_path / "manifest.csv").write_text('clip,action,notes\na.mp4,pour,"slow,\nthen fast, twice"\n')
    assert len(read_dataset(tmp_path).train_clips) == 1


def test_afformers_own_layout_is_read(tmp_path):
    write_image(tmp_path / "images/a/b/c/1.jpg", np.zeros((8, 8, 3), np.uint8))
    entry = {
        "image_path": "images/a/b/c/1.jpg",
        "video_path": "clips/a/b/c/1_2.mp4",
        "width": 256,
        "height": 256,
    }
    (tmp_path / "annotations").mkdir()
    (tmp_path / "annotations/test.json").write_text(
        json.dumps([entry | {"actions": [1], "heatmaps": [[[9, 9]]]}])
    )
    assert read_dataset(tmp_path).test_images[0].actions == ("hold",)


def test_different_actions_get_different_folders():
    names = ["open/close", "open+close", "open_close", "..", "verser_thé"]
    assert len({file_name(name) for name in names}) == len(names) and file_name("verser_thé") == "verser_thé"
    assert not any(set(file_name(name)) & set("/.") for name in names)


def test_distilling_stops_at_a_bad_manifest_row(hag, tmp_path):
    shutil.copytree(RELEASED / "clips", tmp_path, dirs_exist_ok=True)
    (tmp_path / "manifest.csv").write_text("clip,action,split\nlift/0.mp4,lift,train\nlift/1.mp4,lift,tset\n")
    status, _, err = hag(
        "distill", RELEASED / "hagnet.safetensors", tmp_path, "--out", tmp_path / "m.safetensors"
    )
    assert status == 1 and "line 3" in err


def test_a_full_disk_is_one_line_and_leaves_no_views(hag, tmp_path, monkeypatch):
    write_bytes = Path.write_bytes

    def fills_up(path, content):
        if len(list(path.parent.glob("*.int8"))) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", fills_up)
    status, _, err = hag("train", RELEASED / "masks", "--out", tmp_path / "m.safetensors")
    assert status == 1 and "no room left" in err and not list(tmp_path.rglob("*.tmp"))


@pytest.fixture
def warm_cache(ground, tmp_path):
    """A copy of what `hag ground --depth` needs, and a command that runs it on that."""
    ground()
    from hag_model.geometry.jit import _cache_folder
    from hag_model.models.model_file import PEOPLE, read_model
    from hag_model.runtime.live_engine import live_recipes

    folder = tmp_path / "cache" / "compiled"
    shutil.copytree(_cache_folder(), folder / Path(_cache_folder()).name)
    for recipe in live_recipes((read_model(), read_model(PEOPLE))):
        shutil.copy(recipe.path, folder)
    for path in (cache_dir() / "compiled").glob("*ServedObjects"):
        shutil.copy(path, folder)
    assert cache_dir() != folder.parent
    return folder


def ground_apart(scene, cache, *prefix):
    files = ("color.png", "--depth", "depth.png", "--intrinsics", "camera.yaml")
    command = [*prefix, "hag", "ground", *files, "--action", "grasp"]
    environment = os.environ | {"HAG_CACHE": str(cache.parent)}
    return subprocess.run(command, cwd=scene.folder, env=environment, capture_output=True, text=True)


def test_cut_off_files_in_the_cache_are_made_again(warm_cache, scene):
    for path in [
        *warm_cache.glob("*Heads"),
        *warm_cache.glob("*/*/planner*.nbi"),
        *warm_cache.glob("*/*/depth_profile.strips*.nbc"),
    ]:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    done = ground_apart(scene, warm_cache)
    assert done.returncode == 0 and "grasp at" in done.stdout, done.stderr


def test_a_warm_cache_serves_on_a_read_only_system(warm_cache, scene):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to mount")
    script = 'mount --bind -o ro "$HAG_CACHE" "$HAG_CACHE" && exec "$@"'
    done = ground_apart(scene, warm_cache, "unshare", "--mount", "sh", "-c", script, "sh")
    assert done.returncode == 0 and "grasp at" in done.stdout and "Compiling" not in done.stderr, done.stderr
