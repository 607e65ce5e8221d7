import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from toys import QUICK, toy

import nasx
from nasx.training import pieces

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak resident memory")


def peak_gigabytes(model, shape, settings):
    """Of a new process that trains a supernet for two steps."""
    code = f"""
import torch, nasx
from nasx.backbones.catalog import parse_backbone
from nasx.core.signature import Signature
x = torch.randn({shape})
supernet = nasx.convert({model}, x, **{settings})
optimizer = torch.optim.Adam(supernet.parameters())
for _ in range(2):
    supernet(x).square().mean().backward()
    optimizer.step()
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
    return int(subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout) * 1024 / 1e9


def test_the_full_convolution_cifar_supernet_trains_in_3_gb():
    model = "parse_backbone({'name': 'wrn'}).network(Signature(3, (32, 32), 100))"
    assert peak_gigabytes(model, (64, 3, 32, 32), {"depthwise": False}) < 3


def test_xd_trains_on_burgers_at_length_8192_in_4_gb():
    model = "parse_backbone({'name': 'pde_cnn'}).network(Signature(1, (8192,), 1, dense=True))"
    assert peak_gigabytes(model, (20, 1, 8192), {"space": "xd"}) < 4


CAPPED = """
import resource, sys
import nasx.pipeline.runner, torch.nn.functional, torch._dynamo
from nasx import cli
def status(key): return 1024 * int(next(line.split()[1] for line in open("/proc/self/status") if line.startswith(key)))
cap, before = int(sys.argv.pop(1)), status("VmRSS")
resource.setrlimit(resource.RLIMIT_DATA, (status("VmData") + cap,) * 2)
try:
    cli.main()
finally:
    print(status("VmHWM") - before)
"""


def growth_under(cap, *arguments):
    """Run the command line with `cap` more bytes than its imports take. Returns how far its resident memory rose."""
    command = [sys.executable, "-c", CAPPED, str(cap), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    assert done.returncode == 0, done.stderr
    return int(done.stdout.split()[-1]), done.stdout


def test_data_three_times_the_memory_cap_trains_and_predicts_under_it():
    cap, count = 300_000_000, 1_000_000
    x = np.lib.format.open_memmap("x.npy", "w+", np.float32, (count, 1, 256))
    x[:, 0, 0] = np.arange(count) % 2
    np.save("y.npy", np.arange(count) % 2)
    del x
    Path("tiny.py").write_text(
        "from torch import nn\n"
        "def make(outputs): return nn.Sequential(nn.Conv1d(1, 1, 3), nn.Flatten(), nn.Linear(254, outputs))"
    )
    settings = "backbone=tiny.py:make", "search.steps=5", "tune.trials=0", "train.steps=100", "device=cpu"
    assert growth_under(cap, "run", "x.npy", "--out", "run", *settings)[0] < cap
    assert growth_under(cap, "predict", "run", "x.npy", "--out", "out.npy", "--device", "cpu")[0] < cap
    assert (np.load("out.npy") == np.load("y.npy")).all()
    Path("x.npy").unlink()


def test_a_cpu_splits_a_batch_before_it_would_be_killed(monkeypatch, capsys):
    monkeypatch.setattr(pieces, "memory_limit", lambda: 200_000)
    nasx.run(toy("regression")[0], config=QUICK, tune={"trials": 0})
    assert "Memory is short" in capsys.readouterr().out
