"""Two processes under torchrun."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from sklearn.metrics import mean_absolute_error
from torch import nn
from toys import DEVICES, quick_run, toy

import nasx


def no_batch_norm(channels, outputs):
    convolutions = nn.Conv1d(channels, 8, 3, padding=1), nn.Tanh(), nn.Conv1d(8, 4, 3, padding=1)
    return nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(80, outputs))


# A batch of 7 gives the two processes uneven shares.
PLAIN = {"backbone": "test_team:no_batch_norm", "batch_size": 7}
CELLS = {"backbone": {"name": "cells", "cells": 3, "channels": 8}, "tune.trials": 0}
EXACT = {
    "bilevel": PLAIN | {"search.bilevel": True, "search.sampling": "gumbel", "tune.values.lr": [0.01, 0.003, 0.001]},
    "xd": PLAIN | {"space": "xd", "search.steps": None, "train.keep": "best", "search.architecture.name": "sgd"},
    "mixed": PLAIN | {"space": "darts-ops", "search.steps": None, "search.updates": "stochastic", "tune.trials": 0},
}
OTHERS = {
    "dropout": {
        "backbone.dropout": 0.2,
        "search.repeats": 2,
        "select.steps": 2,
        "tune.sampler": "tpe",
        "tune.trials": 3,
    },
    "gdas": CELLS | {"space": "nb201", "search.sampling": "hard", "search.bilevel": True},
    "random": CELLS | {"space": "darts", "search.sampling": "uniform", "search.samples": 2},
}


@pytest.mark.parametrize("device", DEVICES)
def test_two_processes_agree_with_each_other_and_with_one(device):
    if device == "cuda" and torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    runs, here = {out: own | {"device": device} for out, own in (EXACT | OTHERS).items()}, Path(__file__).parent
    Path("runs.json").write_text(json.dumps(runs))
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    subprocess.run([*torchrun, here / "teamed.py", "runs.json"], check=True, env=environment, timeout=600)

    first, second = torch.load("rank0.pt"), torch.load("rank1.pt")
    assert {name.split("/")[1].split()[0] for name in first.keys() & second.keys()} == {"search", "train"}
    assert {"bilevel/tune 1", "bilevel/tune 2", "bilevel/tune 3", "dropout/tune 3"} <= first.keys() ^ second.keys()
    for name in first.keys() & second.keys():
        torch.testing.assert_close(first[name], second[name], atol=0, rtol=0)
    x, y = toy("regression", 47)[0]
    for out, settings in runs.items():
        run = nasx.load(out)
        assert run.scores["test"]["mae"] == pytest.approx(mean_absolute_error(y[:29], run.predict(x[:29])), rel=1e-4)
        if out in EXACT:
            alone = quick_run((x, y), (x[:29], y[:29]), **settings)
            assert alone.record.tuned == run.record.tuned
            torch.testing.assert_close(run.model.state_dict(), alone.model.state_dict(), atol=1e-4, rtol=1e-3)
