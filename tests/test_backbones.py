import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import nasx
from nasx.backbones.catalog import parse_backbone
from nasx.backbones.front_ends import Filterbank
from nasx.core.signature import Signature


def count(module):
    return sum(p.numel() for p in module.parameters())


def make(signature, **settings):
    return parse_backbone(settings).network(signature)


@pytest.mark.parametrize(
    ("settings", "signature", "parameters"),
    [
        ({"widen": 4}, Signature(3, (32, 32), 10), 2_751_146),
        ({"widen": 4}, Signature(3, (32, 32), 100), 2_774_276),
        ({"widen": 4}, Signature(3, (85, 85), 1, dense=True), 2_748_833),
        ({"widen": 4}, Signature(57, (128, 128), 1, dense=True), 2_756_609),
        ({"widen": 4}, Signature(1, (128, 128), 1, dense=True), 2_748_545),
        ({"widen": 4}, Signature(1, (16, 52), 18), 2_752_914),
        ({"widen": 4}, Signature(1, (96, 101), 200), 2_799_688),
        ({}, Signature(3, (32, 32), 100), 181_476),
        ({"name": "wrn1d"}, Signature(1, (1000,), 4), 2_240),
        ({"name": "wrn1d", "width": 64}, Signature(1, (1000,), 4), 504_260),
        ({"name": "wrn1d"}, Signature(1, (46,), 24), 506_840),
        ({"name": "wrn1d"}, Signature(4, (1000,), 36), 510_116),
        ({"name": "resnet"}, Signature(3, (32, 32), 10), 269_722),
        ({"name": "lenet"}, Signature(3, (32, 32), 10), 62_006),
        ({"name": "pde_cnn"}, Signature(1, (256,), 1, dense=True), 304_321),
        ({"name": "pde_cnn"}, Signature(1, (85, 85), 1, dense=True), 701_185),
        ({"name": "pde_cnn"}, Signature(10, (64, 64, 30), 1, dense=True), 1_171_337),
        ({"name": "tcn"}, Signature(4, (1000,), 36), 1_061_952),
    ],
)
def test_parameter_counts_match_the_authors(settings, signature, parameters):
    assert count(make(signature, **settings)) == parameters


def test_the_published_supernet_has_the_authors_parameter_count():
    model = make(Signature(3, (32, 32), 100))
    assert count(nasx.convert(model, torch.randn(1, 3, 32, 32), depthwise=True)) == 1_952_516


def test_the_xd_darcy_network_has_the_thesis_parameter_count():
    supernet = nasx.convert(
        make(Signature(1, (85, 85), 1, dense=True), name="pde_cnn"), torch.randn(1, 1, 85, 85), "xd"
    )
    weights, real_pairs = (sum(p.numel() for p in group) for group in nasx.split_parameters(supernet))
    assert weights + real_pairs // 2 == 744_193


def test_the_published_darcy_network_has_the_authors_parameter_count():
    kernels = zip([5, 3, 3, 3, 7, 9, 9, 3, 5, 5, 9, 3, 7], [3, 1, 1, 15, 15, 7, 7, 7, 7, 15, 7, 7, 7], strict=True)
    model, x = make(Signature(3, (9, 9), 1, dense=True), widen=4), torch.randn(1, 3, 9, 9)
    paths = nasx.derive(nasx.convert(model, x, kernel_sizes=[1], dilations=[1]))["layers"]
    layers = {path: {"kernel_size": k, "dilation": d} for path, (k, d) in zip(paths, kernels, strict=True)}
    assert count(nasx.build({"space": "dash", "layers": layers}, model, x)) == 12_809_377


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("size", [(1,), (701,), (1, 70), (5, 6, 7)])
def test_wrn_takes_any_axes(size, dense):
    outputs = make(Signature(2, size, 5, dense), depth=10)(torch.randn(2, 2, *size))
    assert outputs.shape == (2, 5, *(size if dense else ()))


def test_build_keeps_the_backbones_weight_norm_and_scale():
    model, x = make(Signature(8, (30,), 2), name="tcn", blocks=1), torch.randn(1, 8, 30)
    path = "blocks.0.sum.body.1.causal.conv"
    network = nasx.build({"space": "dash", "layers": {path: {"kernel_size": 3, "causal": True}}}, model, x)
    old, new = model.get_submodule(path), network.get_submodule(path)[-1]
    assert new.parametrizations.weight.original0.numel() == 1
    torch.testing.assert_close(new.weight.norm(), old.weight.norm(), rtol=0.02, atol=0)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"name": "wrm"}, "Did you mean wrn"),
        ({"name": "timm/resnet1"}, "timm has no model"),
        ({"name": "tcn"}, "takes 1D"),
        ({"depth": 12}, "backbone.depth"),
        ({"name": "nowhere.at_all:Net"}, "Cannot import"),
        ({"name": "torch.nn:Conv2d"}, "in_channels"),
    ],
)
def test_a_bad_backbone_is_named(settings, cause):
    with pytest.raises(nasx.NasxError, match=cause):
        make(Signature(3, (8, 8), 2), **settings)


@given(
    st.integers(1, 9), st.integers(2, 40), st.integers(0, 2), st.integers(1, 3), st.integers(0, 1), st.integers(0, 3)
)
def test_the_positional_head_fits_any_length_behind_any_front_end(hop, frames, rest, stride, differences, notes):
    length, front = hop * frames + rest, {"hop": hop if hop > 1 else None, "stride": stride, "differences": differences}
    network = make(Signature(1 + notes, (length,), 3, notes=notes), name="convnet", width=2, positions=True, **front)
    assert network(torch.randn(2, 1 + notes, length)).shape == (2, 3)


def test_quiet_bands_are_as_quiet_under_mixed_precision():
    bands, tone = Filterbank(1, 32, 0).eval(), 10 * torch.sin(0.1 * torch.arange(4096.0)).view(1, 1, -1)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = bands(tone)
    torch.testing.assert_close(mixed, bands(tone), atol=0.05, rtol=0)
