"""Replays against eager passes. Without a GPU, a stand-in tests all but the graphs themselves."""

import copy
import pickle
from functools import partial

import pytest
import torch
from taped import Tape, stand_in
from torch import nn
from torch.utils.checkpoint import checkpoint
from toys import DEVICES, KINDS, raced, toy, weights

import nasx
from nasx.backbones.catalog import parse_backbone
from nasx.core.signature import Signature
from nasx.ops import stencil
from nasx.ops.replay.passes import ReplayedSequential
from nasx.ops.replay.recording import Recording, eager
from nasx.training.hardware import Hardware
from nasx.training.muon import Muon


@pytest.fixture(params=DEVICES)
def device(request, monkeypatch):
    if request.param == "cpu":
        stand_in(monkeypatch)
    with Hardware.choose(request.param).seeded(0):
        yield request.param


@pytest.fixture
def replays(monkeypatch):
    seen = []
    for kind in (Tape, Recording):
        monkeypatch.setattr(kind, "replay", lambda self, replay=kind.replay: seen.append(1) or replay(self))
    return seen


def small(device):
    layers = nn.Conv1d(2, 8, 3), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(0.2), nn.Conv1d(8, 3, 3)
    return ReplayedSequential(*layers).to(device)


def plainly(model, x, step, mixed=False):
    with torch.autocast(x.device.type, torch.bfloat16, enabled=mixed):
        y = model(x)
    y.float().square().mean().backward()
    return y


def assert_trains_as_eagerly(model, shape, device, use=plainly):
    """Outputs, gradients, weights and statistics are the same to the bit, and no step overwrites an earlier one's."""

    def train(own):
        optimizer, seen = torch.optim.SGD(own.parameters(), 0.01), []
        for step in range(6):
            torch.manual_seed(step)
            x = torch.randn(shape, device=device, requires_grad=True)
            seen += [use(own, x, step), x.grad, [p.grad for p in own.parameters()]]
            optimizer.step()
            optimizer.zero_grad()
        return seen, own.state_dict()

    with eager():
        expected = train(copy.deepcopy(model))
    torch.testing.assert_close(train(model), expected, rtol=0, atol=0)


def twice_before_backward(model, x, step):
    (model(x) * model(x.flip(0))).mean().backward()


def accumulating(model, x, step):
    return [plainly(model, part, step) for part in x.chunk(2)]


def retaining(model, x, step):
    (loss := model(x).square().mean()).backward(retain_graph=True)
    model(x + 1)
    loss.backward()


def changing_the_output(model, x, step):
    model(x).relu_().sum().backward()


def with_two_lengths(model, x, step):
    return plainly(model, x[..., : 12 + step % 2].contiguous(), step)


def changed(change):
    def use(model, x, step):
        if step == 3:
            change(model)
        return plainly(model, x, step)

    return use


def move(model):
    model[0].weight.data = 2 * model[0].weight.data


USES = {
    "plainly": plainly,
    "twice before backward": twice_before_backward,
    "accumulating": accumulating,
    "retaining": retaining,
    "changing the output": changing_the_output,
    "two lengths": with_two_lengths,
    "a new rate of dropout": changed(lambda model: setattr(model[3], "p", 0.6)),
    "evaluating": changed(nn.Module.eval),
    "a frozen layer": changed(lambda model: model[0].requires_grad_(False)),
    "a new layer": changed(lambda model: model.__setitem__(2, nn.Tanh())),
    "a hook": changed(lambda model: model[2].register_forward_hook(lambda module, x, y: 2 * y)),
    "moved weights": changed(move),
}


@pytest.mark.parametrize("use", USES)
def test_replays_give_what_eager_passes_do(use, device, replays):
    assert_trains_as_eagerly(small(device), (4, 2, 20), device, USES[use])
    assert replays


def test_checkpointing_is_left_alone(device, replays):
    def use(model, x, step):
        checkpoint(model, x, use_reentrant=False).sum().backward()

    assert_trains_as_eagerly(small(device), (4, 2, 20), device, use)
    assert not replays


def test_a_penalty_on_the_gradient_keeps_a_model_eager(device, replays):
    def use(model, x, step):
        (slope,) = torch.autograd.grad(model(x).sum(), x, create_graph=True)
        (model(x).mean() + slope.square().sum()).backward()

    assert_trains_as_eagerly(small(device), (4, 2, 20), device, use)
    assert not replays


def test_replays_can_be_turned_off(device, replays, monkeypatch):
    monkeypatch.setenv("NASX_REPLAY", "0")
    assert_trains_as_eagerly(small(device), (4, 2, 20), device)
    assert not replays


def test_methods_are_timed_as_replays(device, replays):
    conv = nn.Conv1d(64, 64, 19, padding=9, device=device)
    x = torch.randn(8 if device == "cpu" else 256, 64, 1000, device=device)
    torch.testing.assert_close(nasx.accelerate(conv, x)(x), conv(x), atol=0.01, rtol=0)
    assert len(replays) >= 2


class Counting(nn.ReLU):
    calls = 0

    def forward(self, x):
        self.calls += 1
        return x * self.calls


def test_other_peoples_python_runs_every_time_around_replayed_parts(device, replays):
    model = ReplayedSequential(small(device), Counting())
    assert_trains_as_eagerly(model, (4, 2, 20), device)
    assert model[1].calls == 6 and len(replays) == 2 * 5


def test_a_layer_that_changes_its_input_still_does(device, replays):
    def use(model, x, step):
        (model(own := x + 0).sum() + own.sum()).backward()

    assert_trains_as_eagerly(ReplayedSequential(nn.ReLU(True), *small(device)), (4, 2, 20), device, use)
    assert not replays


def test_sampled_choices_are_drawn_anew(device, replays):
    x = torch.randn(4, 2, 20, device=device)
    layer = nasx.convert(nn.Conv1d(2, 3, 3).to(device), x, kernel_sizes=[3, 5], sampling="gumbel")
    assert_trains_as_eagerly(layer, x.shape, device)
    assert not replays


def test_a_weight_that_moves_between_the_passes_is_an_error(device, replays):
    model, x = small(device), torch.randn(4, 2, 20, device=device)
    plainly(model, x, 0)
    y = model(x)
    with torch.no_grad():
        model[4].weight.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()
    assert len(replays) == 1


def test_a_model_that_has_recordings_can_be_saved(device):
    assert_trains_as_eagerly(model := small(device), (4, 2, 20), device)
    assert_trains_as_eagerly(pickle.loads(pickle.dumps(model)), (4, 2, 20), device)


@pytest.mark.cuda
def test_recordings_give_their_memory_back_with_their_model():
    held = []
    for _ in range(3):
        model = small("cuda")
        for step in range(3):
            plainly(model, torch.randn(64, 2, 20000, device="cuda"), step)
        del model
        torch.cuda.empty_cache()
        held.append(torch.cuda.memory_reserved())
    assert held[2] <= held[0]


def test_constants_in_use_outlive_their_cache():
    ones = stencil.constant(torch.ones)
    with stencil.constants_in_use() as used:
        first = ones(1)
    assert all(ones(size) is not first for size in [*range(2, 600), 1]) and used == [first]


def test_muon_moves_as_it_does_eagerly(device, replays):
    def train():
        torch.manual_seed(0)
        kernels = [nn.Parameter(torch.randn(16 * n, 16, 3, device=device)) for n in (1, 1, 4)]
        optimizer = Muon(kernels, 0.01, 0.9, 0.1)
        for _ in range(4):
            for kernel in kernels:
                kernel.grad = torch.randn_like(kernel)
            optimizer.step()
        return kernels

    with eager():
        expected = train()
    torch.testing.assert_close(train(), expected, rtol=0, atol=0)
    assert len(replays) == 3


def test_a_pass_that_waits_for_the_gpu_is_not_recorded(device, replays):
    model = small(device)
    model[1].momentum = None
    assert_trains_as_eagerly(model, (4, 2, 20), device)
    assert not replays


NETWORKS = {
    "signal": ({"name": "convnet", "differences": 2, "dropout": 0.1}, (200,), False),
    "sound": ({"name": "convnet", "hop": 32}, (4096,), False),
    "field": ({"name": "convnet", "circular": True, "smooth": True, "coordinates": True}, (12, 12), True),
    "image": ({"name": "wrn", "depth": 10}, (12, 12), False),
    "tcn": ({"name": "tcn", "blocks": 2, "width": 16, "kernel_size": 2, "dropout": 0.1}, (50,), True),
    "fno": ({"name": "fno"}, (64,), True),
}


@pytest.mark.parametrize("space", ["none", "dash", "depthwise", "xd", "darts-ops"])
@pytest.mark.parametrize("name", NETWORKS)
def test_every_space_is_replayed_whole(name, space, device, replays):
    if name == "fno" and space not in ("none", "xd"):
        pytest.skip("it has no kernels to search")
    settings, size, dense = NETWORKS[name]
    x = torch.randn(4, 2, *size, device=device)
    model = parse_backbone(settings).network(Signature(2, size, 3, dense)).to(device)
    if space != "none":
        model = nasx.convert(model, x, **({"depthwise": True} if space == "depthwise" else {"space": space}))
    hardware = Hardware.choose(device, "auto")
    with hardware.products():
        model = nasx.accelerate(model, x)
        replays.clear()
        assert_trains_as_eagerly(model, x.shape, device, partial(plainly, mixed=device == "cuda" or name == "signal"))
    assert len(replays) == 2 * 5


@pytest.mark.parametrize("space", ["nb201", "darts", "1shot1-1"])
def test_cell_supernets_are_replayed_whole(space, device, replays):
    x = torch.randn(4, 2, 12, 12, device=device)
    assert_trains_as_eagerly(nasx.supernet(space, x, 3, cells=3, channels=8), x.shape, device)
    assert len(replays) == 2 * 5


@pytest.mark.parametrize(
    ("device", "name"),
    [("cpu", "regression"), *(pytest.param("cuda", name, marks=pytest.mark.cuda) for name in KINDS)],
    indirect=["device"],
)
def test_the_default_run_gives_the_same_model_with_and_without_replays(name, device, replays):
    data, settings = toy(name)
    first = raced(data, device=device, **{"train.steps": 8, "search.steps": 4, "race.steps": 2}, **settings)
    assert replays
    with eager():
        second = nasx.run(data, config=first.path / "config.yaml", out="eager", quiet=True)
    assert weights(first) == weights(second)
    assert first.export("model.py") < 1e-2
