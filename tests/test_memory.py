import subprocess
import sys

import pytest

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
    model = "parse_backbone({}).network(Signature(3, (32, 32), 100))"
    assert peak_gigabytes(model, (64, 3, 32, 32), {"depthwise": False}) < 3


def test_xd_trains_on_burgers_at_length_8192_in_4_gb():
    model = "parse_backbone({'name': 'pde_cnn'}).network(Signature(1, (8192,), 1, dense=True))"
    assert peak_gigabytes(model, (20, 1, 8192), {"space": "xd"}) < 4
