import json

import pytest
import timm
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from timm.layers import Conv2dSame, StdConv2d
from torch import nn

import nasx
from nasx.core.choice import choices
from nasx.ops.geometry import CONVS


def choose(supernet, pick):
    for number, choice in enumerate(choices(supernet).values()):
        choice.value.data = F.one_hot(torch.tensor(pick(number) % len(choice.options)), len(choice.options)).to(
            choice.value
        )


def assert_one_hot_supernet_is_the_built_network(model, x, **settings):
    supernet = nasx.convert(model, x, **settings).eval()
    choose(supernet, lambda number: 3 * number + 1)
    network = nasx.build(json.loads(json.dumps(nasx.derive(supernet))), model, x).eval()
    network.load_state_dict(nasx.discretize(supernet, x).state_dict())
    assert not any(type(module).__module__.startswith("nasx") for module in network.modules())
    assert network(x).shape == model.eval()(x).shape
    torch.testing.assert_close(network(x), supernet(x))


@given(
    st.integers(1, 3),
    st.integers(2, 4),
    st.integers(1, 2),
    st.sampled_from([0, 1, 2, "same", "valid"]),
    st.sampled_from(["zeros", "circular", "reflect", "replicate"]),
    st.booleans(),
)
@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_a_one_hot_supernet_is_the_network_built_from_it(dims, size, stride, padding, mode, causal):
    stride = 1 if padding == "same" else stride
    first = CONVS[dims](2, 4, size, stride, padding, groups=2, padding_mode=mode)
    model = nn.Sequential(first, nn.Tanh(), CONVS[dims](4, 3, 3, padding=1, bias=False)).double()
    x = torch.randn(2, 2, *(9, 6, 7)[:dims], dtype=torch.double)
    assert_one_hot_supernet_is_the_built_network(model, x, kernel_sizes=(2, 5), dilations=(1, 4, 3), causal=causal)


@pytest.mark.parametrize("name", ["resnet10t", "convnext_atto", "tf_efficientnet_lite0"])
def test_timm_models_convert_derive_and_build(name):
    model, x = timm.create_model(name, num_classes=3).double(), torch.randn(2, 3, 33, 40, dtype=torch.double)
    assert_one_hot_supernet_is_the_built_network(model, x, kernel_sizes=(3, 5), dilations=(1, 2))


def test_the_model_is_left_as_it_was():
    model, x = nn.Sequential(nn.Conv1d(1, 4, 3), nn.BatchNorm1d(4), nn.Conv1d(4, 4, 19)), torch.randn(4, 1, 200)
    before = repr(model), {key: value.clone() for key, value in model.state_dict().items()}
    supernet = nasx.convert(model, x)
    nasx.build(nasx.derive(supernet), model, x)
    nasx.accelerate(model, x)
    assert repr(model) == before[0]
    assert model.training and supernet.training
    torch.testing.assert_close(model.state_dict(), before[1])
    torch.testing.assert_close(supernet[1].state_dict(), model[1].state_dict())


class Awkward(nn.Module):
    def __init__(self):
        super().__init__()
        self.same, self.standardised = Conv2dSame(2, 2, 3, 2), StdConv2d(2, 2, 3)
        self.pointwise, self.transposed, self.unused = (
            nn.Conv2d(2, 2, 1),
            nn.ConvTranspose2d(2, 2, 2),
            nn.Conv2d(2, 2, 3),
        )
        self.shared = self.alias = nn.Conv2d(2, 2, 3, padding=1)

    def forward(self, x):
        return self.alias(self.transposed(self.pointwise(self.standardised(self.same(self.shared(x))))))


def test_skipped_layers_are_listed_with_reasons(caplog):
    supernet = nasx.convert(Awkward(), torch.randn(1, 2, 8, 8))
    assert list(nasx.derive(supernet)["layers"]) == ["same", "shared"]
    assert supernet.alias is supernet.shared
    for line in (
        "standardised: StdConv2d computes",
        "pointwise: it is pointwise",
        "transposed: it is",
        "unused: the model",
    ):
        assert line in caplog.text


@pytest.mark.parametrize(
    ("model", "cause"), [(nn.Linear(8, 2), "no Conv1d"), (nn.Sequential(nn.Conv1d(2, 2, 1)), "0: it is pointwise")]
)
def test_a_model_with_nothing_to_search_is_refused(model, cause):
    with pytest.raises(nasx.NasxError, match=f"(?s)nothing to search.*{cause}"):
        nasx.convert(model, torch.randn(1, 2, 8))


def test_mistakes_are_named():
    model, x = nn.Sequential(nn.Conv1d(2, 2, 3)), torch.randn(1, 2, 8)
    with pytest.raises(nasx.NasxError, match="Did you mean kernel_sizes"):
        nasx.convert(model, x, kernel_size=(3,))
    with pytest.raises(nasx.NasxError, match=r"\(1, 3, 8\)"):
        nasx.convert(model, torch.randn(1, 3, 8))
    with pytest.raises(nasx.NasxError, match="at stem"):
        nasx.build({"space": "dash", "layers": {"stem": {"kernel_size": 3}}}, model, x)
    with pytest.raises(nasx.NasxError, match="not a supernet"):
        nasx.derive(model)


class Inspects(nn.Module):
    def __init__(self, attribute):
        super().__init__()
        self.conv, self.attribute = nn.LazyConv1d(2, 3), attribute

    def forward(self, x):
        getattr(self.conv, self.attribute)
        return self.conv(x.to(self.conv.weight.dtype))


def test_a_model_may_read_a_layers_width_but_not_its_kernel_size():
    x = torch.randn(1, 2, 8)
    assert nasx.convert(Inspects("out_channels"), x)(x).shape == (1, 2, 6)
    with pytest.raises(nasx.NasxError, match=r"layers replaced.*kernel_size"):
        nasx.convert(Inspects("kernel_size"), x)


def test_a_bare_convolution_converts():
    conv, x = nn.Conv1d(2, 2, 3), torch.randn(1, 2, 8)
    assert_one_hot_supernet_is_the_built_network(conv, x)


def test_depthwise_search_builds_full_convolutions():
    model, x = nn.Sequential(nn.Conv1d(2, 4, 3), nn.Conv1d(4, 4, 3)), torch.randn(1, 2, 9)
    supernet = nasx.convert(model, x, depthwise=True)
    assert [layer.weight.shape[1:] for layer in supernet] == [(4, 2), (4, 1)]
    assert nasx.build(nasx.derive(supernet), model, x)[1].groups == 1


class Chomped(nn.Module):
    """The usual TCN layer: padded on both sides, with the end cut off, under hook-based weight norm."""

    def __init__(self):
        super().__init__()
        self.conv = nn.utils.weight_norm(nn.Conv1d(2, 2, 2, padding=1))

    def forward(self, x):
        return self.conv(x)[..., :-1]


class PadsItself(nn.Conv1d):
    def forward(self, x):
        return super().forward(F.pad(x, (2, 0)))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "make", [Chomped, lambda: PadsItself(2, 2, 3), lambda: nn.Sequential(nn.ZeroPad1d((2, 0)), nn.Conv1d(2, 2, 3))]
)
def test_a_causal_model_stays_causal_without_being_asked(make):
    model, x = nn.Sequential(make(), nn.Tanh(), make()).double(), torch.randn(2, 2, 40, dtype=torch.double)
    supernet = nasx.convert(model, x)
    choose(supernet, lambda number: 5)
    changed = torch.cat([x[..., :25], -x[..., 25:]], -1)
    for network in (nasx.convert(model, x), nasx.build(nasx.derive(supernet), model, x)):
        difference = (network(x) - network(changed)).abs().amax((0, 1))
        assert difference[:25].max() < 1e-12 < difference[25]


def test_a_head_that_starts_at_zero_does_not_hide_causality():
    model = nn.Sequential(nn.ZeroPad1d((2, 0)), nn.Conv1d(2, 2, 3), nn.Conv1d(2, 2, 1))
    nn.init.zeros_(model[2].weight)
    assert nasx.convert(model, torch.randn(2, 2, 20))[1].causal
