import errno
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from toys import DEVICES, QUICK_ARGUMENTS, quick_run, toy, weights

import nasx
from nasx.pipeline import journal
from nasx.pipeline.checkpoints import Checkpoints
from nasx.pipeline.folder import RunFolder
from nasx.training.trainer import Trainer

DATA = toy("text labels")[0]
RANDOM = {"search.sampling": "gumbel", "search.bilevel": True, "backbone.dropout": 0.2, "train.augment.shift": 2}
EVERY_STAGE = [
    "search.repeats=2",
    "select.steps=3",
    "tune.trials=2",
    "tune.steps=3",
    "train.steps=12",
    "train.repeats=2",
]
ARGUMENTS = ["run", "data.npz", *QUICK_ARGUMENTS, *EVERY_STAGE, "device=cpu", *(f"{k}={v}" for k, v in RANDOM.items())]


def signalled(name, moment):
    command = [sys.executable, Path(__file__).with_name("killable.py"), name, moment, *ARGUMENTS, "--out", "broken"]
    return subprocess.run(command, capture_output=True, text=True)


def assert_same(first, second):
    runs = nasx.load(first), nasx.load(second)
    assert weights(runs[0]) == weights(runs[1]) and runs[0].record.repeats == runs[1].record.repeats
    losses = [[(entry["stage"], entry["loss"]) for entry in RunFolder(run.path).read_metrics()] for run in runs]
    assert losses[0] == losses[1]
    assert {path.name for path in runs[0].path.iterdir()} == {path.name for path in runs[1].path.iterdir()}


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_run_killed_in_every_stage_ends_as_an_unbroken_one(cli):
    np.savez("data.npz", x=DATA[0], y=DATA[1])
    assert cli(*ARGUMENTS, "--out", "whole")[0] == 0
    # In the middle of writing a checkpoint, between its two renames, after a line of metrics, and after the weights.
    for moment in ("save:search-2:3", "replace:select-1.earlier:2", "_log:tune 2:1"):
        assert signalled("SIGKILL", moment).returncode == -signal.SIGKILL
    for name, status, step in (("SIGTERM", -signal.SIGTERM, 5), ("SIGINT", 130, 10)):
        done = signalled(name, "_log:train 1:1")
        assert done.returncode == status and f"Saved train 1 at step {step}." in done.stdout and not done.stderr
    assert signalled("SIGKILL", "replace:model.safetensors:1").returncode == -signal.SIGKILL
    with pytest.raises(nasx.NasxError, match="unfinished"):
        nasx.load("broken")
    assert cli(*ARGUMENTS, "--out", "broken")[0] == 0
    assert_same("whole", "broken")


def stopped_at(step, monkeypatch, error, **settings):
    write = Checkpoints.write

    def write_or_fail(checkpoints, state):
        if "train" in checkpoints.latest.name and state["step"] == step:
            raise error
        write(checkpoints, state)

    with monkeypatch.context() as patch:
        patch.setattr(journal, "CHECKPOINT_SECONDS", 0)
        patch.setattr(Checkpoints, "write", write_or_fail)
        quick_run(DATA, out="broken", **settings)


@pytest.mark.parametrize("device", DEVICES)
def test_a_full_disk_and_then_a_damaged_checkpoint_each_cost_one_interval(monkeypatch, capsys, device):
    settings = RANDOM | {"device": device, "train.keep": "best", "train.steps": 12}
    quick_run(DATA, out="whole", **settings)
    with pytest.raises(nasx.NasxError, match="disk of broken is full"):
        stopped_at(8, monkeypatch, OSError(errno.ENOSPC, "No space left"), **settings)
    latest = Path("broken/checkpoint-train.pt")
    content = bytearray(latest.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 200] = bytes(200)
    latest.write_bytes(content)
    nasx.run(DATA, out="broken", config=nasx.load("whole").record.request)
    assert "was damaged. Going on from the one before, at step 6." in capsys.readouterr().out
    assert_same("whole", "broken")


def test_a_training_never_starts_again_unasked(monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        stopped_at(4, monkeypatch, KeyboardInterrupt())
    for path in Path("broken").glob("checkpoint-*"):
        path.write_bytes(b"")
    with pytest.raises(nasx.NasxError, match="only damaged checkpoints"):
        quick_run(DATA, out="broken")


def no_batch_norm(channels, outputs):
    layers = torch.nn.Conv1d(channels, 8, 3, padding=1), torch.nn.Tanh(), torch.nn.Conv1d(8, outputs, 3, padding=1)
    return torch.nn.Sequential(*layers)


def test_when_memory_runs_out_the_batch_is_split_and_the_result_is_the_same(monkeypatch, capsys):
    x = DATA[0] / 100
    data, loss = (x, np.where(x > 4, -1, x + 0.5)), Trainer._loss
    settings = {
        "backbone": "test_resuming:no_batch_norm",
        "task.ignore": -1,
        "search.sampling": "gumbel",
        "tune.trials": 0,
    }
    whole = quick_run(data, out="whole", **settings)

    def small_memory(trainer, x, y, recipe):
        if len(x) > 3:
            raise torch.OutOfMemoryError
        return loss(trainer, x, y, recipe)

    monkeypatch.setattr(Trainer, "_loss", small_memory)
    split = nasx.run(data, out="split", config=whole.record.request)
    assert "split into 4 pieces" in capsys.readouterr().out
    torch.testing.assert_close(split.model.state_dict(), whole.model.state_dict())


def test_the_costliest_network_takes_a_step_before_anything_is_written(monkeypatch):
    loss = Trainer._loss

    def fails_on_the_largest(trainer, x, y, recipe):
        if getattr(trainer.model.network.stem, "kernel_size", None) == (19,):
            raise torch.OutOfMemoryError
        return loss(trainer, x, y, recipe)

    monkeypatch.setattr(Trainer, "_loss", fails_on_the_largest)
    with pytest.raises(nasx.NasxError, match="Even one sample"):
        quick_run(DATA, out="run", space={"kernel_sizes": [3, 19]})
    assert not Path("run").exists()
