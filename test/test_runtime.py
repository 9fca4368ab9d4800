import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from hag_model import Grounder, HagError
from hag_model.models.backbones import RESNET50
from hag_model.models.hagnet.backbone import load_backbone
from hag_model.models.hagnet.model import HagNetModel
from hag_model.models.hagnet.settings import ModelSettings
from hag_model.models.hagnet.winograd import WinogradConv
from hag_model.models.model_file import PEOPLE, STARTER, Action, ModelFile, read_model
from hag_model.runtime.hagnet_engine import HagNetEngine
from hag_model.runtime.live_engine import LiveEngine, load_encoder
from hag_model.runtime.networks import first_that_agrees


@pytest.fixture(scope="module", params=["live", "hagnet"])
def grounder(request, starter, hagnet_file):
    return starter if request.param == "live" else Grounder.load(hagnet_file)


@pytest.mark.parametrize("size", [(480, 640), (1, 1), (301, 97)])
def test_every_model_gives_probabilities_at_the_size_of_the_image(grounder, scene, size):
    rgb = scene.rgb[: size[0], : size[1]]
    heatmaps = grounder.heatmaps(rgb)
    assert tuple(heatmaps) == grounder.actions
    for heatmap in heatmaps.values():
        assert (heatmap.shape, heatmap.dtype) == (size, np.float32)
        assert 0 <= heatmap.min() <= heatmap.max() <= 1
    np.testing.assert_allclose(grounder.heatmaps(rgb, [" CUT "])[" CUT "], heatmaps["cut"], atol=1e-4)


def test_a_region_is_grounded_as_if_it_were_the_image(grounder, scene):
    zoomed = grounder.raw_heatmaps(scene.rgb, ["grasp"], roi=(300, 220, 900, 200))["grasp"]
    alone = grounder.raw_heatmaps(scene.rgb[220:420, 300:], ["grasp"])["grasp"]
    assert alone.max() > 0.5
    np.testing.assert_equal(zoomed, np.pad(alone, ((220, 60), (300, 0))))


def test_bad_arguments_get_clear_errors(grounder, scene):
    for arguments, cause in [
        ((scene.rgb, ["juggle"]), "knows: grasp"),
        ((scene.rgb / 255, ["grasp"]), "uint8"),
        ((scene.rgb[..., 0], ["grasp"]), "shape"),
        ((scene.rgb, ["grasp"], (640, 0, 9, 9)), "no pixel"),
    ]:
        with pytest.raises(HagError, match=cause):
            grounder.heatmaps(*arguments)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_fast_engine_agrees_with_torch_in_fp32(scene, exact, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    fast = Grounder.load(device=device)
    rgb = scene.rgb[30:, :60:-1, ::-1].copy()  # not the picture on which the precision was chosen
    ours, theirs = (np.stack(list(g.heatmaps(rgb).values())) for g in (fast, exact()))
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.98
    assert fast.device.startswith(device)


def test_training_sees_the_features_that_serving_does(scene):
    model = read_model(PEOPLE)
    served = LiveEngine(model, "cpu").predict(scene.rgb, []).features
    np.testing.assert_array_equal(
        load_encoder(model, "cpu")(model.spec.preprocessing.resize(scene.rgb)), served
    )


def test_the_first_precision_that_agrees_is_taken():
    assert first_that_agrees(["int8", "bf16", "fp32"], lambda precision: precision != "int8") == "bf16"
    with pytest.raises(HagError, match="even in fp32"):
        first_that_agrees(["fp32"], lambda precision: False)


@pytest.mark.parametrize("size", [(6, 8), (5, 1), (7, 3)])
def test_winograds_convolution_and_its_gradient_are_torchs(size):
    torch.manual_seed(0)
    conv = torch.nn.Conv2d(3, 5, 3, padding=1, bias=False).requires_grad_(False)
    maps = torch.randn(1, 3, *size, requires_grad=True)
    ours, theirs = WinogradConv(conv, torch.float32)(maps), conv(maps)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(out.square().sum(), maps) for out in (ours, theirs)))


def test_a_served_hagnet_with_the_papers_projection_agrees_with_plain_fp32(scene):
    torch.manual_seed(0)
    network = {"vocabulary": None, "projection": {"width": 64, "kernel": 3, "residual": False}}
    model = HagNetModel(2048, 1, ModelSettings(network=network)).eval()
    file = model.to_file([Action(name="grasp", graspable=True)], RESNET50)
    rgb = file.spec.preprocessing.resize(scene.rgb[200:, 200:])
    plain = model.heatmaps(load_backbone(RESNET50)(torch.tensor(rgb)[None])[0], [0]).numpy()
    served = HagNetEngine(file, "cuda" if torch.cuda.is_available() else "cpu").predict(rgb, [0]).heat
    assert np.corrcoef(served.ravel(), plain.ravel())[0, 1] > 0.99


def test_a_warm_start_needs_no_training_library_no_ros_and_no_connection(starter):
    program = """
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and sys.exit(event))
import numpy, hag_model
grounder = hag_model.Grounder.load(device="cpu")
hag_model.find_candidates(grounder.heatmaps(numpy.zeros((50, 50, 3), "u1"))["grasp"])
print(*sys.modules)
"""
    Grounder.load(device="cpu")
    modules = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert not {"torch", "timm", "transformers", "accelerate", "rclpy", "hag_model.training"} & set(
        modules.split()
    )


def test_no_cache_and_no_hub_fails_with_the_cure(tmp_path, scene):
    environment = os.environ | {
        "HAG_CACHE": str(tmp_path),
        "HF_HUB_CACHE": str(tmp_path),
        "HF_HUB_OFFLINE": "1",
    }
    environment.pop("HAG_BACKBONES", None)
    done = subprocess.run(["hag", "info"], capture_output=True, text=True, env=environment)
    assert done.returncode == 1 and "HAG_BACKBONES" in done.stderr and done.stderr.count("\n") == 1
    command = ["hag", "ground", scene.folder / "color.png", "--action", "pick_up", "--object", "mug"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 1 and "dinov2" in done.stderr and "siglip2" in done.stderr


def test_a_backbone_may_come_from_a_folder(tmp_path, monkeypatch):
    backbone = read_model().spec.backbone
    monkeypatch.setenv("HAG_BACKBONES", str(tmp_path))
    with pytest.raises(HagError, match="hf download"):
        backbone.weights()
    (tmp_path / backbone.name).mkdir()
    (tmp_path / backbone.name / "model.safetensors").touch()
    assert backbone.weights().is_relative_to(tmp_path)


def test_files_that_are_not_whole_models_are_refused(tmp_path):
    weights = {"w": np.zeros(1)}
    (tmp_path / "cut").write_bytes(STARTER.read_bytes()[:-10])
    save_file(weights, tmp_path / "foreign")
    save_file(weights, tmp_path / "newer", {"hag": json.dumps({"format_version": 99})})
    with (tmp_path / "vast").open("wb") as file:
        file.truncate(3 * 2**30)
    causes = {
        "absent": "no model",
        "cut": "cut off",
        "foreign": "not made by",
        "newer": "Upgrade",
        "vast": "limit",
    }
    for name, cause in causes.items():
        with pytest.raises(HagError, match=cause):
            Grounder.load(tmp_path / name)


def test_a_failed_save_leaves_the_old_model(tmp_path):
    model, path = read_model(), tmp_path / "model.safetensors"
    model.save(path)
    with pytest.raises(HagError, match="diverged"):
        ModelFile(model.spec, {"w": np.array([np.nan])}).save(path)
    assert read_model(path).spec == model.spec
    np.testing.assert_equal(read_model(path).weights, model.weights)


def test_a_capped_instruction_set_is_obeyed():
    program = "from hag_model.runtime.compiled import cpu_precisions; print(cpu_precisions())"
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    offered = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert "fp32" in offered and "bf16" not in offered
