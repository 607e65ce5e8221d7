import copy
from itertools import product
from unittest import mock

import pytest
import reference
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from toys import DEVICES

from nasx.ops import engine, memory, products, spectral
from nasx.ops.aggregated import AggregatedConv, FixedMixture
from nasx.ops.geometry import Geometry
from nasx.ops.layout import channels_last
from nasx.ops.plain import plain_conv

SIZES = {1: [1, 2, 7, 46, 85, 211, 700], 2: [1, 2, 5, 8, 13, 53], 3: [1, 2, 5, 9]}


@st.composite
def layers(draw, method=None):
    """An aggregated convolution in double precision with uneven shares, and an input for it."""
    dims = draw(st.integers(1, 3))

    def axes(values):
        return draw(st.tuples(*[values] * dims))

    depthwise = method == "toeplitz" or draw(st.booleans())
    groups = 1 if method == "fft" and not depthwise else draw(st.integers(1, 3))
    channels = [groups * (1 if depthwise else draw(st.integers(1, 3))) for _ in range(2)]
    geometry = Geometry(
        *channels,
        kernel_size=axes(st.integers(1, 4)),
        dilation=axes(st.integers(1, 2)),
        stride=axes(st.sampled_from([1, 1, 2, 3])),
        padding=axes(st.tuples(st.integers(0, 3), st.integers(0, 3))),
        groups=groups,
        padding_mode=draw(st.sampled_from(["zeros", "zeros", "circular", "reflect", "replicate"])),
    )
    size = axes(st.sampled_from(SIZES[dims]))
    assume(min(geometry.output_size(size)) > 0)
    sizes = draw(st.lists(st.integers(1, {1: 19, 2: 7, 3: 4}[dims]), min_size=1, max_size=3, unique=True))
    dilations = draw(st.lists(st.integers(1, {1: 15, 2: 7, 3: 3}[dims]), min_size=1, max_size=2, unique=True))
    torch.manual_seed(0)
    layer = AggregatedConv(geometry, list(product(sizes, dilations)), causal=draw(st.booleans()), init_std=1).double()
    layer.choice.value.data = torch.randn_like(layer.choice.value).softmax(0)
    layer.bias.data.normal_()
    x = torch.randn(draw(st.sampled_from([1, 2, 3, 8])), channels[0], *size, dtype=torch.double)
    return layer, (channels_last(x) if draw(st.booleans()) else x).requires_grad_()


def check(layer, x, tolerance=1e-9):
    expected = reference.mixed_results(layer, x)
    reference.assert_same_values_and_gradients(layer(x), expected, [x, *layer.parameters()], tolerance)


@pytest.mark.parametrize("method", ["direct", "toeplitz", "fft", "products/1048576", "products/256", "products/12"])
@settings(max_examples=120)
@given(data=st.data())
def test_every_method_equals_the_weighted_sum_of_convolutions(method, data):
    layer, x = data.draw(layers(method))
    assume(method != "toeplitz" or x[0, 0].numel() < 800)
    with mock.patch.object(engine, "cheapest", lambda work: method):
        check(layer, x)


@given(layers())
def test_the_chosen_method_equals_the_weighted_sum_of_convolutions(case):
    check(*case)


@pytest.mark.parametrize("method", ["fft", "products/1048576"])
@given(data=st.data())
def test_working_in_chunks_changes_nothing(method, data):
    def one_at_a_time(count, bytes_each, device, multiple=1):
        return memory.chunks(count, 2**40, device)

    with (
        mock.patch.object(spectral, "chunks", one_at_a_time),
        mock.patch.object(products, "chunks", one_at_a_time),
        mock.patch.object(engine, "cheapest", lambda _: method),
    ):
        check(*data.draw(layers(method)))


@pytest.mark.parametrize("method", ["fft", "products/1048576", "products/48"])
@pytest.mark.parametrize("shape", [(16, 16, 997), (8, 16, 37, 53)])
def test_large_float32_layers_keep_float32_accuracy(method, shape):
    layer = AggregatedConv(same(len(shape) - 2, 16), list(product([3, 5], [1, 7])), init_std=0.1)
    x = torch.randn(shape, requires_grad=True)
    with mock.patch.object(engine, "cheapest", lambda _: method), mock.patch.object(memory, "_SMALLEST_POOLED", 1):
        y = layer(x)
        layer(2 * x).sum().backward()
        reference.assert_same_values_and_gradients(y, reference.mixed_results(layer, x), [x], 2e-5)


@settings(max_examples=200)
@given(layers())
def test_each_candidate_can_be_written_as_ordinary_layers(case):
    layer, x = case
    for index, geometry in enumerate(layer.kernels):
        plain = plain_conv(geometry, x.shape[2:], layer.weight_of(index), None)
        assert all(type(module).__module__.startswith("torch.nn") for module in plain.modules())
        torch.testing.assert_close(plain(x), reference.conv(x, layer.weight_of(index), geometry))


def same(dims, channels=4, groups=1):
    return Geometry(channels, channels, (3,) * dims, (1,) * dims, (1,) * dims, ((1, 1),) * dims, groups)


def test_candidates_are_centred_like_torch_pads_them():
    layer, x = AggregatedConv(same(2), list(product([3, 7], [1, 3])), bias=False), torch.randn(2, 4, 9, 12)
    pairs = enumerate([(3, 1), (3, 3), (7, 1), (7, 3)])
    expected = sum(torch.conv2d(x, layer.weight_of(i), padding=d * (k // 2), dilation=d) for i, (k, d) in pairs) / 4
    torch.testing.assert_close(layer(x), expected)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("groups", [1, 16])
@pytest.mark.parametrize("size", [(46,), (85,), (1000,), (5000,), (31, 40), (9, 12, 7)])
def test_is_a_drop_in_layer(device, groups, size):
    layer = AggregatedConv(same(len(size), 16, groups), list(product([3, 5], [1, 7])), init_std=0.1)
    x = torch.randn(3, 16, *size, device=device, requires_grad=True)
    with torch.inference_mode():
        layer.to(device)(x.detach())
    layer = AggregatedConv(same(len(size), 16, groups), list(product([3, 5], [1, 7])), init_std=0.1).to(device)
    check(copy.deepcopy(layer).double(), x.double())
    expected = reference.mixed_results(layer, x)
    torch.testing.assert_close(layer(x[0]), expected[0], atol=2e-3, rtol=0)
    with torch.autocast(device, torch.bfloat16):
        y = layer(x)
    y.float().sum().backward()
    assert y.dtype == torch.bfloat16
    assert layer.weight.grad.isfinite().all()
    torch.testing.assert_close(y.float(), expected, atol=0.1, rtol=0)


def test_a_wrong_input_is_named():
    with pytest.raises(ValueError, match=r"\(2, 5, 9\)"):
        AggregatedConv(same(1), list(product([3], [1])))(torch.randn(2, 5, 9))


@pytest.mark.parametrize(("size", "groups"), [((700,), 1), ((300,), 2), ((20, 9), 1)])
def test_wide_layers_equal_the_weighted_sum_of_convolutions(size, groups):
    layer = AggregatedConv(same(len(size), 64, groups), list(product([3, 5], [1, 7]))).double()
    with mock.patch.object(engine, "cheapest", lambda work: "products/1048576"):
        check(layer, torch.randn(2, 64, *size, dtype=torch.double, requires_grad=True))


def test_a_long_strided_3d_kernel_has_the_right_float32_gradients():
    geometry = Geometry(16, 16, (7, 7, 5), (1, 1, 1), (2, 2, 2), ((3, 3), (3, 3), (2, 2)))
    weight, x = torch.randn(16, 16, 7, 7, 5) / 30, torch.randn(8, 16, 6, 2, 2, requires_grad=True)
    plain = plain_conv(geometry, x.shape[2:], weight, None)
    weight = next(plain.parameters())
    with mock.patch.object(engine, "cheapest", lambda work: "direct"):
        for y in (plain(x), engine.convolve(x, engine.as_taps(weight), (geometry,), None)):
            reference.assert_same_values_and_gradients(y, reference.conv(x, weight, geometry), [x, weight], 1e-4)


@given(layers(), st.booleans())
def test_a_mixture_is_one_ordinary_convolution(case, normalized):
    layer, x = case
    layer.normalized, expected = normalized, layer.bias.view(-1, *[1] * (x.dim() - 2))
    for index, (share, kernel) in enumerate(zip(layer.choice.value, layer.kernels, strict=True)):
        weight = layer.weight_of(index)
        scale = layer.out_channels**0.5 / weight.norm() if normalized else 1
        expected = expected + share * scale * reference.conv(x, weight, kernel)
    reference.assert_same_values_and_gradients(layer(x), expected, [x, *layer.parameters()])
    geometry, weight = layer.summed()
    torch.testing.assert_close(plain_conv(geometry, x.shape[2:], weight, layer.bias)(x), expected)


@pytest.mark.parametrize(("dilation", "weights"), [(2, 5 * 5), (15, 2 * 3 * 3)])
def test_a_fixed_mixture_folds_into_one_convolution_unless_that_would_be_mostly_zeros(dilation, weights):
    geometry, x = Geometry(2, 3, (3, 3), (1, 1), (1, 2), ((1, 1), (1, 1))), torch.randn(2, 2, 31, 40)
    layer = FixedMixture(geometry, (31, 40), {(3, 1): 1.0, (3, dilation): 0.4}, causal=False, bias=True)
    layer.bias.data.normal_()
    torch.testing.assert_close(layer.folded()(x), layer(x))
    assert sum(p.numel() for p in layer.folded().parameters()) == 6 * weights + 3


@pytest.mark.parametrize("method", ["fft", "products/96"])
def test_a_second_derivative_is_refused_rather_than_left_out(method):
    layer, x = AggregatedConv(same(1, 4), [(3, 1), (5, 7)]), torch.randn(2, 4, 50, requires_grad=True)
    layer.chosen = {layer.workload(x.shape, x.device): method}
    with pytest.raises(ValueError, match="no second derivatives"):
        torch.autograd.grad(layer(x).sum(), x, create_graph=True)
