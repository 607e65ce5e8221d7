import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from toys import DEVICES

import nasx
from nasx.ops import pooling
from nasx.surgery import acceleration


class Averages(nn.Module):
    def __init__(self, dims, padding):
        super().__init__()
        conv, self.pool = (nn.Conv1d, F.avg_pool1d) if dims == 1 else (nn.Conv2d, F.avg_pool2d)
        self.first, self.second, self.padding = conv(2, 16, 3), conv(16, 16, 3), padding

    def forward(self, x):
        return self.second(self.pool(self.first(x), 3, 1, padding=self.padding))


@pytest.fixture(autouse=True)
def small_networks_count(monkeypatch):
    monkeypatch.setattr(acceleration, "_FEWEST_VALUES", 0)


def gradient(network, x):
    x = x.to(next(network.parameters()).device).detach().requires_grad_()
    return torch.autograd.grad(network(x).sin().sum(), x)[0].cpu()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("size", [(30,), (9, 12)])
def test_an_accelerated_network_that_pools_has_the_gradient_of_the_cpu(size, device):
    model, x = Averages(len(size), 1).double(), torch.randn(4, 2, *size, dtype=torch.double)
    fast = nasx.accelerate(copy.deepcopy(model).to(device), x.to(device))
    torch.testing.assert_close(gradient(fast, x), gradient(model, x))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("space", ["darts", "nb201", "1shot1-1"])
def test_cells_that_take_care_have_the_gradient_of_the_cpu(space, device, monkeypatch):
    x = torch.randn(4, 2, 7, 10, dtype=torch.double)
    supernet = nasx.supernet(space, x, 3, cells=3, channels=8)
    expected = gradient(copy.deepcopy(supernet), x)
    monkeypatch.setattr(pooling, "pools_wrongly", lambda device: True)
    torch.testing.assert_close(gradient(supernet.to(device), x), expected)


@pytest.mark.parametrize(("wrong", "padding", "last"), [(False, 1, True), (True, 0, True), (True, 1, None)])
def test_only_a_network_that_would_meet_the_fault_keeps_its_channels_first(wrong, padding, last, monkeypatch):
    assert not pooling.pools_wrongly(torch.device("cpu"))
    monkeypatch.setattr(pooling, "pools_wrongly", lambda device: wrong)
    assert nasx.accelerate(Averages(2, padding), torch.randn(4, 2, 9, 12)).first.channels_last is last
