import json
import shutil
import sys

import numpy as np
import pytest
import typer

from hag_model.cli.main import app
from hag_model.media.depth import depth_in_steps
from hag_model.media.image import read_image, read_map, write_image

KEYS = {
    "score",
    "u",
    "v",
    "outline",
    "position",
    "orientation",
    "width",
    "reason",
    "heat",
    "quality",
    "object_id",
    "direction",
    "match",
    "center",
    "normal",
    "axis",
    "size",
    "under",
}


@pytest.mark.parametrize("name", typer.main.get_command(app).commands)
def test_help_has_an_example(hag, name):
    status, out, _ = hag(name, "--help")
    assert status == 0 and f"hag {name}" in out.partition("Example")[2]


def test_ground_prints_json_alone_with_poses_from_depth(hag, scene):
    camera = ("--depth", scene.folder / "depth.png", "--intrinsics", scene.folder / "camera.yaml")
    status, out, _ = hag(
        "ground", scene.folder / "color.png", "--action", "Grasp", "--action", "cut", *camera, "--json"
    )
    grasp, cut = map(json.loads, out.splitlines())
    assert status == 0 and set(grasp) == {"image", "action", "object", "candidates", "status", "message"}
    assert all(set(candidate) == KEYS for candidate in grasp["candidates"] + cut["candidates"])
    assert np.linalg.norm(grasp["candidates"][0]["orientation"]) == pytest.approx(1)
    assert [candidate["position"] for candidate in cut["candidates"]] == [None]
    assert (grasp["candidates"][0]["reason"], cut["candidates"][0]["reason"]) == (None, "NOT_GRASPABLE")


def test_ground_gives_a_line_for_each_action_and_object_in_that_order(hag, scene, tmp_path):
    asked = ("--action", "grasp", "--action", "cut", "--object", "mug", "--object", "zebra/foal")
    status, out, _ = hag("ground", scene.folder / "color.png", *asked, "--json", "--out", tmp_path)
    lines = [json.loads(line) for line in out.splitlines()]
    assert status == 0 and [(line["action"], line["object"], bool(line["candidates"])) for line in lines] == [
        ("grasp", "mug", True),
        ("grasp", "zebra/foal", False),
        ("cut", "mug", False),
        ("cut", "zebra/foal", False),
    ]
    assert "no zebra/foal" in lines[1]["message"] and len(list(tmp_path.glob("overlays/*/*/color.jpg"))) == 4


def test_ground_pairs_a_colour_folder_with_a_depth_folder(hag, scene, tmp_path):
    for number in (1, 2, 10):
        write_image(tmp_path / f"color/rgb_{number}.png", scene.rgb)
    for number in (1, 10):
        write_image(tmp_path / f"depth/{number:04d}.png", depth_in_steps(scene.depth))
    camera = ("--depth", tmp_path / "depth", "--intrinsics", scene.folder / "camera.yaml")
    out = hag("ground", tmp_path / "color", "--action", "grasp", "--at", "380,320", *camera, "--json")[1]
    first, lone, last = (json.loads(line) for line in out.splitlines())
    assert first["candidates"][0]["position"] == pytest.approx(last["candidates"][0]["position"], abs=0.003)
    assert first["candidates"][0]["object_id"] == last["candidates"][0]["object_id"] > 0
    assert lone["candidates"][0]["reason"] == "NO_DEPTH" and "rgb_2.png" in lone["message"]


def test_ground_goes_through_a_folder_past_a_bad_file_and_overwrites_nothing(hag, scene, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a broken.jpg").write_text("no")
    shutil.copy(scene.folder / "color.png", tmp_path / "in" / "table.png")
    command = ("ground", tmp_path / "in", "--action", "grasp", "--out", tmp_path / "out")
    status, out, err = hag(*command)
    assert status == 1 and "a broken.jpg" in err and "table.png" in out
    assert read_map(tmp_path / "out/heatmaps/grasp/table.png")[scene.handles].mean() > 0.6
    overlay = tmp_path / "out/overlays/grasp/table.jpg"
    assert read_image(overlay).shape == scene.rgb.shape
    overlay.write_text("mine")
    assert "already exists" in hag(*command)[2] and overlay.read_text() == "mine"


def test_ground_samples_a_video_by_time(hag, data):
    out = hag("ground", data / "demos/pour/mug_functo.mp4", "--action", "grasp", "--fps", 1, "--json")[1]
    times = [float(json.loads(line)["image"].rpartition("#t=")[2]) for line in out.splitlines()]
    assert len(times) > 1 and times == pytest.approx(range(len(times)), abs=0.15)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--action", "juggle"], "knows: grasp"),
        (["--action", "grasp", "--roi", "1,2,3"], "X,Y,W,H"),
        (["--action", "grasp", "--at", "1,2", "--object", "mug"], "not both"),
        (["--action", "grasp", "--model", "absent.safetensors"], "no model file"),
        (["--action", "grasp", "--depth", "d.png"], "--intrinsics"),
    ],
)
def test_ground_fails_in_one_line(hag, scene, arguments, cause):
    status, out, err = hag("ground", scene.folder / "color.png", *arguments)
    assert (status, out) == (1, "") and cause in err and "\n" not in err


def test_eval_scores_anyones_predictions_and_reports_text_as_text(hag, tmp_path):
    left = np.zeros((224, 224), np.uint8)
    left[50:100, 20:70] = 255
    for name, prediction in (("<b>right", left), ("wrong", left[:, ::-1])):
        write_image(tmp_path / f"data/images/{name}.jpg", np.zeros((224, 224, 3), np.uint8))
        write_image(tmp_path / f"data/masks/hold/{name}.png", left)
        write_image(tmp_path / f"theirs/hold/{name}.png", prediction)
    command = ("eval", tmp_path / "data", "--predictions", tmp_path / "theirs")
    scores = json.loads(hag(*command, "--json", "--report", tmp_path / "report.html")[1])
    assert (scores["sim"], scores["hit"], scores["standard_error"]["sim"]) == pytest.approx((0.5, 0.5, 0.5))
    assert scores["baselines"]["uniform"]["kld"] == pytest.approx(np.log(224**2 / 50**2), abs=1e-4)
    assert {"kld", "auc_j", "nss"} <= set(scores)
    page = (tmp_path / "report.html").read_text()
    assert page.count("data:image/jpeg") == 2 and "&lt;b&gt;right" in page and "<b>right" not in page
    assert "Centre baseline" in hag(*command)[1]

    (tmp_path / "theirs/hold/wrong.png").unlink()
    assert "hold/wrong.png" in hag(*command)[2]


@pytest.mark.parametrize(("names", "cause"), [("\n", "is empty"), ("mugg_01", "no object 'mugg_01'")])
def test_a_hold_out_list_that_would_hold_nothing_out_is_refused(hag, data, tmp_path, names, cause):
    (tmp_path / "objects.txt").write_text(names)
    status, _, err = hag("eval", data / "umd", "--hold-out", tmp_path / "objects.txt")
    assert status == 1 and cause in err


def test_a_missing_extra_gives_the_command_that_installs_it(hag, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    monkeypatch.delitem(sys.modules, "hag_model.evaluation.report", raising=False)
    picture = np.full((8, 8), 255, np.uint8)
    for name in ("images/a.png", "masks/grasp/a.png"):
        write_image(tmp_path / name, picture)
    status, _, err = hag("eval", tmp_path, "--report", tmp_path / "report.html")
    assert status == 1 and err.endswith("pip install '.[train]'")
