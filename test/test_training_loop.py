import errno
import os
import subprocess
import sys

import pytest
import torch
import toy_training
from safetensors.torch import load_file
from toy_training import SETTINGS, Toy, sample

from hag_model import HagError
from hag_model.training import checkpoint
from hag_model.training.loop import Validation, fit
from hag_model.training.muon import Muon
from hag_model.training.runs import open_run


def test_a_run_whose_disk_fills_during_a_save_resumes_to_the_same_weights(tmp_path, monkeypatch):
    unbroken = Toy(dropout=0.2)
    fit(unbroken, sample, SETTINGS)
    assert unbroken({"x": torch.eye(3)})["loss"] < 0.2 * Toy()({"x": torch.eye(3)})["loss"]

    def fill_the_disk(tensors, path, metadata):
        if metadata["step"] == "10":
            return save_file(tensors, path, metadata)
        path.write_bytes(b"half a file")
        raise OSError(errno.ENOSPC, "No space left on device")

    save_file = checkpoint.save_file
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(checkpoint, "save_file", fill_the_disk)
        fit(Toy(dropout=0.2), sample, SETTINGS, tmp_path)

    resumed, drawn = Toy(dropout=0.2), []
    fit(resumed, lambda rng: drawn.append(1) or sample(rng), SETTINGS, tmp_path)
    assert len(drawn) == 20 * SETTINGS.batch_size
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["checkpoint.safetensors", "tensorboard"]


def test_muon_steps_a_matrix_equally_far_in_every_direction_of_its_gradient():
    torch.manual_seed(0)
    weight, (left, _, right) = (
        torch.zeros(24, 16, requires_grad=True),
        torch.linalg.svd(torch.randn(24, 16), False),
    )
    weight.grad = left * torch.logspace(0, -1.5, 16) @ right
    Muon([weight], lr=1, weight_decay=0).step()
    lengths = torch.diag(-left.T @ weight @ right.T) / (0.2 * 24**0.5)
    assert 0.65 < lengths.min() <= lengths.max() < 1.25


def test_the_best_weights_are_kept():
    task, seen = Toy(), []

    def validate():
        seen.append(checkpoint.learned_state(task))
        return Validation(score=float(len(seen) == 2))

    fit(task, sample, SETTINGS, validate=validate)
    torch.testing.assert_close(dict(task.state_dict()), seen[1])


def test_two_cpu_ranks_learn_what_one_does(tmp_path):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
    ]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([*torchrun, toy_training.__file__, tmp_path], check=True, timeout=180, env=environment)
    alone = dict(toy_training.train_keeping_step_20(None).state_dict())
    for rank in (0, 1):
        torch.testing.assert_close(load_file(tmp_path / f"rank{rank}.safetensors"), alone, atol=1e-4, rtol=0)


def test_a_run_never_resumes_with_other_settings_or_data(tmp_path):
    for _ in range(2):
        open_run(tmp_path, {"steps": 5}, ["a"])
    with pytest.raises(HagError, match="other settings"):
        open_run(tmp_path, {"steps": 6}, ["a"])
    with pytest.raises(HagError, match="other data"):
        open_run(tmp_path, {"steps": 5}, ["a", "b"])
