import copy
import gc
import itertools
import pickle

import pytest
import torch
from reference import assert_same_values_and_gradients
from torch import nn
from toys import DEVICES

import nasx
from nasx.backbones.catalog import parse_backbone
from nasx.core.choice import Relaxation
from nasx.core.signature import Signature
from nasx.ops import choosing, memory
from nasx.ops.choosing import Chooser
from nasx.ops.geometry import CONVS
from nasx.ops.layout import channels_last
from nasx.ops.spatial import CONVOLVE, torch_conv
from nasx.ops.weighted_sum import weighted_sum
from nasx.spaces.dash import Dash
from nasx.surgery import acceleration
from nasx.surgery.acceleration import accelerated


@pytest.fixture(autouse=True)
def small_networks_count(monkeypatch):
    monkeypatch.setattr(acceleration, "_FEWEST_VALUES", 0)


def assert_same_network(fast, model, x):
    torch.testing.assert_close(fast.state_dict(), model.state_dict())
    assert fast(x).is_contiguous() and model(x).is_contiguous()
    assert_same_values_and_gradients(fast(x), model(x), [x])
    for network in (fast, model):
        network(x).square().sum().backward()
    torch.testing.assert_close([p.grad for p in fast.parameters()], [p.grad for p in model.parameters()])
    torch.testing.assert_close(fast.state_dict(), model.state_dict())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("size", [(400,), (21, 24)])
def test_the_function_and_the_state_dict_are_kept(size, device):
    conv = CONVS[len(size)]
    model = nn.Sequential(
        conv(2, 32, 3, padding="same"),
        nn.utils.parametrizations.weight_norm(conv(32, 32, 15, padding=7, padding_mode="circular")),
        conv(32, 32, 19, padding=27, dilation=3, stride=2),
        conv(32, 32, 5, padding=600, dilation=300),
    ).to(device, torch.double)
    x = torch.randn(8, 2, *size, dtype=torch.double, device=device, requires_grad=True)
    fast = nasx.accelerate(model, x)
    assert not fast[-1].as_torch_does and (device == "cuda" or fast[0].as_torch_does)
    assert_same_network(fast, model, x)
    torch.testing.assert_close(fast(x[0]), model(x[0]))


@pytest.mark.parametrize("searched", [False, True])
@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("size", [(50,), (9, 12), (4, 5, 6)])
def test_whole_backbones_and_supernets_are_the_same_with_their_channels_last(size, dense, searched):
    model = parse_backbone({"depth": 10}).network(Signature(1, size, 3, dense)).double()
    x = torch.randn(4, 1, *size, dtype=torch.double, requires_grad=True)
    model = Dash(kernel_sizes=(3, 5), dilations=(1, 2)).supernet(model, x, Relaxation()) if searched else model
    fast = copy.deepcopy(nasx.accelerate(model, x))
    assert fast.stem.channels_last
    assert_same_network(fast, model, x)


class Views(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv1d(2, 16, 3), nn.BatchNorm1d(16), nn.ReLU(inplace=True), nn.Conv1d(16, 16, 19))

    def forward(self, x):
        return self.body(x).view(len(x), -1)


def test_a_model_that_views_its_activations_keeps_its_layout():
    model, x = Views().double(), torch.randn(8, 2, 300, dtype=torch.double, requires_grad=True)
    state = torch.get_rng_state()
    fast = nasx.accelerate(model, x[:1])
    assert torch.get_rng_state().equal(state)
    assert_same_network(pickle.loads(pickle.dumps(fast)), model, x)


def test_activations_may_be_changed_in_place():
    model, x = Views().body.double(), torch.randn(8, 2, 300, dtype=torch.double, requires_grad=True)
    assert_same_network(nasx.accelerate(model, x), model, x)


def test_a_machine_times_a_layer_once_and_a_stored_choice_comes_first(monkeypatch, tmp_path):
    layer, x, timed = nn.Conv1d(64, 64, 11), torch.randn(32, 64, 300), []

    def method(chooser):
        (name,) = vars(accelerated(layer, x, chooser))["chosen"].values()
        return name

    monkeypatch.setattr(choosing, "_fastest", lambda work, rivals, last: timed.append(rivals) or rivals[len(timed)])
    first = Chooser()
    assert method(first) == method(Chooser()) == timed[0][1] and len(timed) == 1 and "direct" in timed[0]
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another machine"))
    assert method(Chooser(first.chosen)) == timed[0][1] and len(timed) == 1
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert method(Chooser()) == timed[0][0] and len(timed) == 1


@pytest.mark.parametrize("weighted", [(True,), (False, False), (False, True, False, True)])
def test_a_weighted_sum_equals_the_obvious_one(weighted):
    xs = [torch.randn(2, 3, 4, dtype=torch.double).movedim(0, i % 3).contiguous().movedim(i % 3, 0) for i in range(4)]
    terms = [
        (x.requires_grad_(), torch.randn(()).double().requires_grad_() if w else None)
        for x, w in zip(xs, weighted, strict=False)
    ]
    expected = sum(x if weight is None else x * weight for x, weight in terms)
    assert_same_values_and_gradients(
        weighted_sum(terms), expected, [t for term in terms for t in term if t is not None]
    )


@pytest.mark.parametrize("dims", [1, 2])
def test_a_narrow_strided_pointwise_layer_has_the_right_gradients_with_its_channels_last(dims):
    x, weight = torch.randn(2, 8, *[56] * dims, requires_grad=True), torch.randn(4, 8, *[1] * dims, requires_grad=True)
    y = torch_conv(channels_last(x), weight, None, [2] * dims, [0] * dims, [1] * dims)
    assert_same_values_and_gradients(y, CONVOLVE[dims](x, weight, stride=2), [x, weight], 1e-3)


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("dims", [1, 2])
def test_layers_with_few_inputs_are_right_in_either_layout(dims, last):
    for inputs, outputs, size, stride in itertools.product([1, 3, 8], [4, 16], [1, 5, 19], [1, 3]):
        x = torch.randn(3, inputs, *[29] * dims, requires_grad=True)
        weight, bias = (torch.randn(s, requires_grad=True) for s in [(outputs, inputs, *[size] * dims), (outputs,)])
        shape = [stride] * dims, [size // 2] * dims, [1] * dims
        y, expected = torch_conv(x, weight, bias, *shape, last), CONVOLVE[dims](x, weight, bias, *shape)
        assert_same_values_and_gradients(y, expected, [x, weight, bias], 1e-3)


def test_the_allocator_keeps_large_blocks_only_while_a_large_network_lives(monkeypatch):
    gc.collect()
    memory.keep_freed_memory()
    calls = []
    monkeypatch.setattr(memory, "_set_allocator", lambda option, value: calls.append(value))
    monkeypatch.setattr(memory, "_SMALLEST_POOLED", 1000)
    small, *large = (nasx.accelerate(nn.Conv1d(2, 2, 1), torch.randn(1, 2, n)) for n in (10, 500, 500))
    del small, large[0]
    gc.collect()
    assert calls == [0, 0]
    large.clear()
    gc.collect()
    assert calls[2:] == [65536]


def test_an_accelerated_network_exports_as_plain_convolutions():
    model, x = Views().body.eval(), torch.randn(8, 2, 300)
    program = torch.export.export(nasx.accelerate(model, x), (x,))
    assert str(program.graph).count("aten.conv1d") == 2
    torch.testing.assert_close(program.module()(x), model(x))


def test_torch_compile_gets_plain_convolutions_in_one_graph():
    layers = (own for n in (1, 16) for own in (nn.Conv1d(n, 16, 31, padding=15), nn.BatchNorm1d(16), nn.ReLU()))
    model, x = nn.Sequential(*layers), torch.randn(16, 1, 400)
    compiled = torch.compile(nasx.accelerate(model, x), backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(compiled(x), model(x), atol=1e-4, rtol=1e-4)
