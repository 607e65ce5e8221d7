import json
import math

import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F
from exported import assert_exports_match
from hypothesis import assume, given
from hypothesis import strategies as st
from reference import assert_same_values_and_gradients
from torch import nn
from toys import DEVICES, toy

import nasx
from nasx.ops.fourier_operator import FourierOperator
from nasx.ops.geometry import CONVS
from nasx.ops.graph import GraphConv
from nasx.ops.xd import filters
from nasx.ops.xd import layer as xd_layer
from nasx.ops.xd.causal import CausalXD
from nasx.ops.zero import Zero
from nasx.surgery.folding import fold

EVERYTHING = {"space": "xd", "pointwise": True, "causal": False, "also": ["identity", "zero", "average_pooling"]}
SIZES = {1: [1, 4, 7, 16, 85, 256, 300], 2: [1, 4, 7, 8, 13], 3: [1, 4, 5]}
depths = st.integers(1, 4) | st.tuples(*[st.integers(1, 3)] * 3)


def axes(data, dims, values):
    return data.draw(st.tuples(*[values] * dims))


def inputs(data, dims, channels):
    return torch.randn(2, channels, *axes(data, dims, st.sampled_from(SIZES[dims])))


def assert_warm_start(data, source, x, **settings):
    try:
        expected = source(x)
    except RuntimeError:
        assume(False)
    settings |= {
        "depth": data.draw(depths),
        "frequency_bias": data.draw(st.booleans()),
        "gates": data.draw(st.booleans()),
    }
    layer = nasx.convert(source, x, **EVERYTHING, **settings)
    assert isinstance(layer, xd_layer.XD)
    for form in (layer, fold(layer)):
        torch.testing.assert_close(form(x), expected, atol=1e-5, rtol=1e-5)


@given(st.data(), st.integers(1, 3), st.integers(1, 2), st.sampled_from(["zeros", "circular", "reflect", "replicate"]))
def test_it_starts_as_any_convolution(data, dims, groups, mode):
    kernel, stride, dilation = (axes(data, dims, st.integers(1, top)) for top in (4, 3, 3))
    conv = CONVS[dims](2, 4, kernel, stride, axes(data, dims, st.integers(0, 3)), dilation, groups, padding_mode=mode)
    assert_warm_start(data, conv, inputs(data, dims, 2), kernel_size=data.draw(st.sampled_from([1, 5])))


@given(st.data(), st.integers(1, 3), st.integers(1, 2))
def test_it_starts_as_any_transposed_convolution(data, dims, groups):
    kernel, stride, dilation = (axes(data, dims, st.integers(1, top)) for top in (3, 3, 2))
    extra = [data.draw(st.integers(0, s - 1)) for s in stride]
    kind = getattr(nn, f"ConvTranspose{dims}d")
    conv = kind(2, 4, kernel, stride, axes(data, dims, st.integers(0, 1)), extra, groups, dilation=dilation)
    x = inputs(data, dims, 2)
    assume(all((n - 1) * s + d * (k - 1) > 1 for n, s, d, k in zip(x.shape[2:], stride, dilation, kernel, strict=True)))
    assert_warm_start(data, conv, x)


@given(st.data(), st.integers(1, 3), st.booleans(), st.booleans(), st.sampled_from([1, 5]))
def test_it_starts_as_any_average_pooling(data, dims, ceil_mode, count_include_pad, kernel_size):
    kernel, stride = (axes(data, dims, st.integers(1, top)) for top in (4, 3))
    padding = tuple(data.draw(st.integers(0, k // 2)) for k in kernel)
    pool = getattr(nn, f"AvgPool{dims}d")(kernel, stride, padding, ceil_mode, count_include_pad)
    assert_warm_start(data, pool, inputs(data, dims, 2), kernel_size=kernel_size)


@given(st.data(), st.integers(1, 3), st.sampled_from([nn.Identity, Zero]), st.sampled_from([1, 3]))
def test_it_starts_as_the_identity_or_zero(data, dims, kind, kernel_size):
    assert_warm_start(data, kind(), inputs(data, dims, 3), kernel_size=kernel_size)


@given(st.data(), st.integers(1, 3))
def test_it_starts_as_a_fourier_neural_operator(data, dims):
    x, modes = inputs(data, dims, 2), axes(data, dims, st.integers(1, 4))
    operator, space = FourierOperator(2, 3, modes, tuple(x.shape[2:])), tuple(range(-dims, 0))
    spectrum, kept = torch.fft.rfftn(x, dim=space), (..., *np.ix_(*operator.frequencies))
    mixed = spectrum.new_zeros(2, 3, *spectrum.shape[2:])
    mixed[kept] = torch.einsum("bi...,oi...->bo...", spectrum[kept], torch.view_as_complex(operator.weight))
    expected = torch.fft.irfft(torch.fft.ifftn(mixed, dim=space[:-1]) if dims > 1 else mixed, x.shape[-1])
    torch.testing.assert_close(operator(x), expected)
    assert_warm_start(data, operator, x)


@given(st.data(), st.sampled_from([2, 9, 150]), st.booleans())
def test_it_starts_as_a_graph_convolution(data, nodes, diffusion):
    adjacency = (torch.rand(nodes, nodes) < 0.2) | torch.eye(nodes, dtype=torch.bool).roll(1, 0)
    adjacency = (adjacency | adjacency.T).float().fill_diagonal_(0)
    conv, x = GraphConv(2, 3, adjacency, diffusion), torch.randn(2, 2, nodes)
    looped = adjacency + torch.eye(nodes)
    matrix = adjacency / adjacency.sum(1, True) if diffusion else looped / (looped.sum(1) * looped.sum(1, True)).sqrt()
    torch.testing.assert_close(conv(x), conv.mix(x @ matrix.T))
    assert_warm_start(data, conv, x)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("weight_norm", [nn.utils.weight_norm, nn.utils.parametrizations.weight_norm])
def test_weight_norm_is_kept(weight_norm):
    conv, x = weight_norm(nn.Conv1d(2, 3, 3)), torch.randn(2, 2, 9)
    layer = nasx.convert(conv, x, space="xd")
    torch.testing.assert_close(layer(x), conv(x))
    assert layer.parametrizations.weight.original0.shape == (3, 1, 1)


def test_a_timm_resnet_gives_the_logits_that_it_gave():
    model, x = timm.create_model("resnet10t", num_classes=5, zero_init_last=False).eval(), torch.randn(2, 3, 30, 27)
    supernet = nasx.convert(model, x, space="xd")
    assert len(nasx.derive(supernet)["layers"]) == 11
    with torch.no_grad():
        torch.testing.assert_close(supernet(x), model(x), atol=1e-5, rtol=1e-4)


def k_matrix(twiddles):
    """Factor by factor, pair by pair."""
    twiddles = torch.view_as_complex(twiddles)
    size = 2 * twiddles.shape[-1]
    matrix = torch.eye(size, dtype=twiddles.dtype)
    for index, block in enumerate(twiddles):
        falling = (len(twiddles) - index) % 2
        for level in reversed(range(len(block))) if falling else range(len(block)):
            factor, low = torch.zeros_like(matrix), torch.tensor([i for i in range(size) if not i >> level & 1])
            for row, column in np.ndindex(2, 2):
                factor[low + (row << level), low + (column << level)] = block[level, row, column]
            matrix = (factor if falling else factor.T) @ matrix
    return matrix


def definition(layer, x):
    """Equation 10.4, with every matrix written out."""
    operation, filters, signal = layer.operation, layer.weight + 0j, layer.before(x) + 0j
    matrices = [[k_matrix(part) for part in axis.split(operation.depth)] for axis in operation.twiddles]
    for dim, ((_, l_matrix, m_matrix), (columns, _)) in enumerate(zip(matrices, layer.places, strict=True)):
        taps = torch.view_as_complex(layer.get_buffer(f"taps{dim}"))
        filters = torch.tensordot(filters, l_matrix @ taps, ([2], [1]))
        signal = torch.tensordot(signal, m_matrix[:, columns], ([2], [1]))
    filters = filters + torch.view_as_complex(operation.bias)
    y = torch.einsum("oi,oi...,bi...->bo...", torch.view_as_complex(operation.gates), filters, signal)
    for (k_adjoint, _, _), (_, rows) in zip(matrices, layer.places, strict=True):
        y = torch.tensordot(y, k_adjoint.mH[rows], ([2], [1]))
    return y.real + layer.bias.view(-1, *[1] * (x.dim() - 2))


def moved(model, x, **settings):
    supernet = nasx.convert(model.double(), x, space="xd", frequency_bias=True, gates=True, **settings)
    for parameter in nasx.split_parameters(supernet)[1]:
        parameter.data += 0.2 * torch.randn_like(parameter)
    return supernet


@given(st.data(), st.integers(1, 3), depths, st.sampled_from([0, 8, 128]), st.sampled_from([5, 40, 10**6]))
def test_it_equals_its_definition_however_the_operation_has_moved(data, dims, depth, longest_dense, tile):
    batch = data.draw(st.sampled_from([2, 7]))
    x = torch.randn(batch, 2, *axes(data, dims, st.integers(2, 20 // dims)), dtype=torch.double, requires_grad=True)
    layer = moved(CONVS[dims](2, 3, 3, axes(data, dims, st.integers(1, 2)), 1), x, depth=depth, causal=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(xd_layer, "LONGEST_DENSE", longest_dense)
        for module in (filters, xd_layer):
            patch.setattr(
                module, "chunks", lambda count, each, device: iter([slice(min(count, max(1, 48 * tile // each)))])
            )
        assert_same_values_and_gradients(layer(x), definition(layer, x), [x, *layer.parameters()], 1e-8)


@pytest.mark.parametrize("settings", [{"causal": False}, {"causal": True, "window": 4, "hop": 2}])
def test_gradients_pass_gradcheck(settings):
    x = torch.randn(1, 2, 5, dtype=torch.double, requires_grad=True)
    layer = moved(nn.Conv1d(2, 2, 2), x, depth=2, **settings)
    names, values = zip(*layer.named_parameters(), strict=True)
    assert not any(value.is_complex() for value in values)
    assert torch.autograd.gradcheck(
        lambda x, *values: torch.func.functional_call(layer, dict(zip(names, values, strict=True)), x), (x, *values)
    )


@given(st.integers(1, 4), st.integers(1, 9), st.integers(1, 2), st.sampled_from([1, 3, 16]), st.integers(2, 50), depths)
def test_the_causal_layer_starts_as_its_convolution_and_stays_causal(size, dilation, groups, hop, length, depth):
    model = nn.Sequential(
        nn.ZeroPad1d((dilation * (size - 1), 0)), nn.Conv1d(2, 4, size, dilation=dilation, groups=groups)
    )
    x, settings = torch.randn(2, 2, length), {"depth": depth, "hop": hop, "pointwise": True}
    start = nasx.convert(model, torch.randn(2, 2, 30), space="xd", frequency_bias=True, gates=True, **settings)
    assert isinstance(start[1], CausalXD)
    torch.testing.assert_close(start(x), model(x), atol=1e-5, rtol=1e-5)
    layer, x = moved(model, x.double(), causal=True, **settings), x.double()
    torch.testing.assert_close(fold(layer)(x), layer(x))
    for now in {1, length // 2, length - 1}:
        changed = layer(torch.cat([x[..., :now], 1e6 * torch.randn_like(x[..., now:])], -1))
        assert changed[..., :now].equal(layer(x)[..., :now]) and not changed[..., now].equal(layer(x)[..., now])


@pytest.mark.parametrize("hop", [1, 4])
def test_the_causal_layer_is_the_xd_operation_on_each_outputs_past(hop):
    x, conv = torch.randn(2, 2, 8, dtype=torch.double, requires_grad=True), nn.Conv1d(2, 3, 3, padding=2)
    layer = moved(conv, x, causal=True, window=8, hop=hop, depth=2)
    layer.before, layer.places = nn.Identity(), [(range(8), range(8))]
    expected = []
    for now in range(8):
        place = 8 - hop + now % hop
        expected.append(definition(layer, F.pad(x[..., : now + 1], (place - now, 7 - place)))[..., place])
    assert_same_values_and_gradients(layer(x)[..., :8], torch.stack(expected, -1), [x, *layer.parameters()])


def test_another_size_of_input_is_refused():
    layer = nasx.convert(nn.Conv2d(1, 1, 3), torch.randn(1, 1, 8, 8), space="xd")
    for form in (layer, fold(layer)):
        with pytest.raises(nasx.NasxError, match=r"\(batch, 1, 8, 8\).*\(1, 1, 9, 8\)"):
            form(torch.randn(1, 1, 9, 8))


def test_build_gives_the_found_operations_frozen_and_reports_their_distance():
    model, x = nn.Sequential(nn.Conv1d(2, 2, 3)), torch.randn(2, 2, 9, dtype=torch.double)
    assert nasx.derive(nasx.convert(model.double(), x, space="xd"))["layers"]["0"]["distance"] == 0
    supernet = moved(model, x, depth=2)
    architecture = json.loads(json.dumps(nasx.derive(supernet)))
    network = nasx.build(architecture, model, x)
    torch.testing.assert_close(network(x), supernet(x))
    assert nasx.split_parameters(network)[1] == [] and architecture["layers"]["0"]["distance"] > 0.1
    with pytest.raises(nasx.NasxError, match="size of input at 0"):
        nasx.build(architecture, model, x.repeat(1, 1, 3))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("size", "causal"), [((300,), False), ((30,), True), ((9, 12), False)])
def test_it_runs_under_autocast(size, causal, device):
    conv, x = CONVS[len(size)](4, 4, 3).to(device), torch.randn(2, 4, *size, device=device)
    layer = nasx.convert(conv, x, space="xd", causal=causal, gates=True, frequency_bias=True, depth=3)
    with torch.autocast(device, torch.bfloat16):
        y = layer(x)
    y.float().square().sum().backward()
    torch.testing.assert_close(y.float(), conv(x), atol=0.05, rtol=0)
    assert all(parameter.grad.isfinite().all() for parameter in layer.parameters())


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("channels", [2, 3, 5])
def test_the_darts_baseline_is_the_weighted_sum_of_its_operations(channels, stride):
    x = torch.randn(2, 3, 9, 8, dtype=torch.double, requires_grad=True)
    layer = nasx.convert(nn.Conv2d(3, channels, 3, stride, 1, bias=False).double(), x, space="darts-ops")
    assert layer.choice.options[layer.choice.best()] == "conv_3"
    layer.choice.value.data = torch.randn(8, dtype=torch.double).softmax(0)
    fitted, small = F.pad(x, (1, 1, 1, 1, 0, channels - 3)), layer.weight[..., 1:4, 1:4]
    outputs = [
        0,
        fitted[..., 1:-1:stride, 1:-1:stride],
        F.avg_pool2d(fitted, 3, stride),
        F.max_pool2d(fitted, 3, stride),
    ]
    outputs += [F.conv2d(x, w, None, stride, d * (w.shape[-1] // 2), d) for d in (1, 2) for w in (small, layer.weight)]
    expected = sum(share * output for share, output in zip(layer.choice.value, outputs, strict=True))
    assert_same_values_and_gradients(layer(x), expected, [x, *layer.parameters()])
    torch.testing.assert_close(fold(layer)(x), expected)


def xd_run(data, **settings):
    config = {"train.steps": 8, "tune.trials": 0, "batch_size": 8, "device": "cpu", "space": "xd"}
    return nasx.run(data, config=config, quiet=True, **{"search.architecture.lr": 0.02, **settings})


SMALL_TCN = {"name": "tcn", "blocks": 2, "width": 6, "kernel_size": 2, "norm": False, "dilated": False}
LONG = np.random.default_rng(0).standard_normal((24, 1, 200))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        (
            "dense",
            {
                "backbone": {"name": "pde_cnn", "width": 3, "modes": 2},
                "space.gates": True,
                "space.frequency_bias": True,
            },
        ),
        ("dense", {"backbone": {"name": "fno", "width": 3, "modes": 2}, "space.depth": 2}),
        ("dense", {"backbone": {"name": "fno", "width": 3, "modes": 2}, "space": "none"}),
        ("text labels", {"backbone": "lenet", "space.also": ["max_pooling"]}),
        ("volumes", {"backbone": {"name": "protein_resnet", "blocks": 1, "width": 2}}),
        ("long", {"backbone": {"name": "protein_resnet", "blocks": 1, "width": 2, "dilated": True}}),
        ("segmentation", {"backbone": {"name": "resnet", "blocks": 1}, "space": "darts-ops"}),
    ],
)
def test_a_run_exports_in_every_format(name, settings):
    x, y = (LONG, LONG.cumsum(-1)) if name == "long" else toy(name)[0]
    source = assert_exports_match(xd_run((x, y), **settings), x[:5])
    assert "complex" not in source and "aten" not in source


@pytest.mark.parametrize("settings", [{}, {"space.hop": 4, "space.gates": True}, {"backbone.window": 6}])
def test_a_trained_next_step_network_ignores_the_future(settings):
    (x, _), task = toy("next notes")
    run, changed = xd_run(x, backbone=SMALL_TCN, **task, **settings), x.copy()
    changed[..., 9:] = ~x[..., 9:]
    before, after = run.predict_proba(x), run.predict_proba(changed)
    assert min(layer["distance"] for layer in run.architecture["layers"].values()) > 0.01
    assert (before[..., :9] == after[..., :9]).all() and (before[..., 9] != after[..., 9]).any()
    assert_exports_match(run, x[:3, :, :13])


def test_the_searched_weights_are_final_unless_retraining_is_asked_for():
    data, backbone = toy("regression")[0], {"backbone": "lenet"}
    joint = xd_run(data, **backbone, tune={"trials": 2, "steps": 2, "values": {"architecture_lr": [0.01, 0.1]}})
    assert list(joint.record.steps) == ["tune", "train"] and "architecture_lr" in joint.record.tuned
    rmse = math.sqrt(np.mean((xd_run(data, test=data, **backbone).predict(data[0]) - data[1]) ** 2))
    assert xd_run(data, test=data, **backbone).scores["test"]["rmse"] == pytest.approx(rmse, rel=1e-4)
    frozen = xd_run(data, **backbone, search={"retrain": True, "steps": 4})
    assert list(frozen.record.steps) == ["search", "train"]
    assert nasx.derive(frozen.model.network)["layers"] == frozen.architecture["layers"]
    with pytest.raises(nasx.NasxError, match=r"Set train\.epochs instead"):
        xd_run(data, **{"search.epochs": 3})


def test_a_transform_that_is_made_again_gives_the_same_gradients(monkeypatch):
    x = torch.randn(2, 3, 600, dtype=torch.double, requires_grad=True)
    layer = nasx.convert(nn.Sequential(nn.Conv1d(3, 4, 5, padding=2)).double(), x, space="xd")
    inputs = [x, *(own for own in layer.parameters() if own.requires_grad)]
    kept = torch.autograd.grad(layer(x).square().sum(), inputs)
    monkeypatch.setattr("nasx.ops.xd.planar._LARGEST_KEPT", 0)
    torch.testing.assert_close(torch.autograd.grad(layer(x).square().sum(), inputs), kept)
