"""Each choice that depends on the device, reached on a CPU. `make gpu-check` does the rest."""

import numpy as np
import pytest
import torch
from toy_training import SETTINGS, Toy, sample

from hag_model import Grounder, HagError
from hag_model.runtime import compiled, devices
from hag_model.runtime.devices import REHEARSAL
from hag_model.training import loop, processes


@pytest.fixture
def driver(monkeypatch):
    monkeypatch.setattr(devices, "_has_driver", lambda: True)
    monkeypatch.setattr(devices, "_why_unusable", devices._why_unusable.__wrapped__)


@pytest.fixture
def rehearsal(monkeypatch):
    processes.processes("cpu")
    monkeypatch.setattr(processes, "_picked", REHEARSAL)


@pytest.mark.parametrize(("cuda", "cause"), [(None, "built without CUDA"), ("12.6", "no kernel image")])
def test_a_gpu_that_torch_cannot_use_is_passed_over_with_the_cause(driver, monkeypatch, capsys, cuda, cause):
    def no_kernel(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert devices.pick_device("auto") == "cpu" and cause in capsys.readouterr().err
    with pytest.raises(HagError, match=cause):
        devices.pick_device("cuda")


def test_a_cpu_with_fp16_and_no_bf16_serves_in_fp16(monkeypatch, tmp_path, scene, starter):
    monkeypatch.setenv("HAG_CACHE", str(tmp_path))
    monkeypatch.setattr(compiled, "_capabilities", lambda: ["FP32", "FP16"])
    monkeypatch.setattr(compiled.cv2, "checkHardwareSupport", lambda _: False)
    arm = Grounder.load(device="cpu")
    assert "fp16" in arm.device
    assert np.corrcoef([np.ravel(one.heatmaps(scene.rgb)["grasp"]) for one in (arm, starter)])[0, 1] > 0.95


def test_a_gpus_engines_serve_in_half_precision_and_agree_with_the_cpus(scene, starter, hagnet_file):
    rgb = scene.rgb[120:232:, 260:372].copy()
    for model, reference in ((None, starter), (hagnet_file, Grounder.load(hagnet_file, "cpu"))):
        served = Grounder.load(model, REHEARSAL)
        assert "torch" in served.device and "16" in served.device
        assert np.corrcoef([np.ravel(one.heatmaps(rgb)["grasp"]) for one in (served, reference)])[0, 1] > 0.95


def test_runs_in_two_precisions_share_a_process(rehearsal):
    for mixed, dtype in ((True, torch.bfloat16), (False, torch.float32), (True, torch.bfloat16)):
        task, seen = Toy(), set()
        task.layers.register_forward_hook(lambda _, __, output, seen=seen: seen.add(output.dtype))
        loop.fit(task, sample, SETTINGS.model_copy(update={"mixed_precision": mixed}))
        assert (
            seen == {dtype} and task({"x": torch.eye(3)})["loss"] < 0.2 * Toy()({"x": torch.eye(3)})["loss"]
        )


def test_a_gpu_without_bf16_trains_in_fp32(monkeypatch):
    for supported, dtype in ((True, torch.bfloat16), (False, None)):
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda supported=supported, **_: supported)
        assert loop.training_precision("cuda:0") is dtype


def test_a_half_precision_run_with_loader_processes_resumes_to_the_same_weights(rehearsal, tmp_path):
    def stop():
        if (tmp_path / "checkpoint.safetensors").exists():
            raise KeyboardInterrupt
        return loop.Validation()

    unbroken, resumed, with_workers = Toy(), Toy(), SETTINGS.model_copy(update={"workers": 1})
    loop.fit(unbroken, sample, SETTINGS)
    with pytest.raises(KeyboardInterrupt):
        loop.fit(Toy(), sample, with_workers, tmp_path, stop)
    loop.fit(resumed, sample, with_workers, tmp_path)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)
