import copy
import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from toys import problem, quick_run, toy

import nasx
from nasx.backbones.catalog import parse_backbone
from nasx.core.choice import Choice, Relaxation
from nasx.pipeline.request import resolve
from nasx.stages.architecture_optimizer import ArchitectureOptimizer
from nasx.stages.search import make_supernet, search_trainer
from nasx.stages.workbench import Workbench
from nasx.training.batches import Batches
from nasx.training.hardware import Hardware
from nasx.training.optimizers import rate_factor


def test_the_update_is_equation_9_8():
    theta, gradient = nn.Parameter(torch.rand(4, 6).softmax(-1)), torch.randn(4, 6)
    moved = theta.detach() * torch.exp(-0.3 * gradient)
    theta.grad = gradient
    nasx.ExponentiatedGradient([theta], lr=0.3).step()
    torch.testing.assert_close(theta.detach(), moved / moved.sum(-1, keepdim=True))


@given(st.lists(st.lists(st.floats(width=32), min_size=3, max_size=3), max_size=8), st.sampled_from([0, 1e-5]))
def test_no_gradient_drives_it_off_the_simplex(gradients, floor):
    theta = nn.Parameter(torch.full((3,), 1 / 3))
    optimizer = nasx.ExponentiatedGradient([theta], lr=10, floor=floor)
    for gradient in gradients:
        theta.grad = torch.tensor(gradient)
        optimizer.step()
        assert theta.min() > 0.99 * floor and abs(theta.sum() - 1) < 1e-6


def test_it_refuses_logits():
    with pytest.raises(nasx.NasxError, match="sum to 1"):
        nasx.ExponentiatedGradient([nn.Parameter(torch.zeros(3))])


@pytest.mark.parametrize("parameterization", ["simplex", "logits"])
def test_gumbel_noise_favours_each_option_as_often_as_its_probability(parameterization):
    choice = Choice("abc", Relaxation(parameterization=parameterization, sampling="gumbel"))
    wanted = torch.tensor([0.6, 0.3, 0.1])
    choice.value.data = wanted if parameterization == "simplex" else wanted.log()
    winners = torch.stack([choice().argmax() for _ in range(3000)])
    torch.testing.assert_close(winners.bincount() / 3000, wanted, atol=0.03, rtol=0)
    torch.testing.assert_close(choice.eval()().detach(), wanted)


def test_architecture_parameters_follow_copies_and_state_dicts():
    supernet = nasx.convert(nn.Sequential(nn.Conv1d(1, 2, 3)), torch.randn(1, 1, 9))
    weights, (shares,) = nasx.split_parameters(supernet)
    assert len(weights) == 2
    other = copy.deepcopy(supernet)
    shares.data = torch.eye(20)[7]
    assert nasx.derive(other) != nasx.derive(supernet)
    other.load_state_dict(supernet.state_dict())
    assert nasx.derive(other)["layers"]["0"] == {"kernel_size": 7, "dilation": 15, "causal": False}


def test_the_authors_rescaling_and_size_penalty():
    layer = nasx.convert(nn.Conv1d(1, 1, 3), torch.randn(1, 1, 9), kernel_sizes=(3, 5), dilations=(1, 7))
    layer.choice.value.grad = torch.tensor([3.0, 0, -4, 0])
    ArchitectureOptimizer(normalize="l2", gradient_divisor=100, size_penalty=1e-5).adjust_gradients([layer.choice])
    expected = torch.tensor([0.006, 0, -0.008, 0]) + 1e-5 * torch.tensor([3, 15, 5, 29])
    torch.testing.assert_close(layer.choice.value.grad, expected)


def test_the_thesis_schedule_drops_after_epoch_60():
    schedule = resolve("thesis", {}).search.schedule
    assert [rate_factor(schedule, step, 700) for step in (0, 61 * 7 - 1, 61 * 7)] == [1, 1, 0.2]


def trainer_for(steps, **settings):
    config = resolve(None, {"backbone": "wrn", "backbone.depth": 10, **settings})
    bench = Workbench(problem(toy("regression")[0]), Hardware.choose("cpu"), 8, 0)
    supernet = make_supernet(bench, config.space, config.backbone, config.search)
    return search_trainer(bench, supernet, config.search, bench.problem.train, steps)


@pytest.mark.parametrize("bilevel", [False, True])
@pytest.mark.parametrize("name", ["exponentiated_gradient", "adam", "sgd"])
def test_only_weights_move_during_warm_up(name, bilevel):
    trainer = trainer_for(4, search={"warmup": 0.5, "bilevel": bilevel, "architecture": {"name": name}})
    moved = []
    steps = trainer.run()
    for _ in range(4):
        before = [group[0].clone() for group in nasx.split_parameters(trainer.model)]
        next(steps)
        moved.append(
            [not group[0].equal(old) for group, old in zip(nasx.split_parameters(trainer.model), before, strict=True)]
        )
    assert moved == [[True, False]] * 2 + [[True, True]] * 2


def test_the_two_levels_share_no_sample():
    outer, inner = (
        {tuple(x.flatten().tolist()) for x in u.batches.split.samples.x}
        for u in trainer_for(1, search={"bilevel": True}).updates
    )
    assert len(outer) >= 20 and len(inner) >= 20 and not outer & inner


def test_subsampling_draws_other_samples_each_epoch():
    split = trainer_for(1).updates[0].batches.split
    batches = Batches(split, 4, 0.2, seed=0)
    assert batches.per_epoch == 2
    assert len({tuple(x.flatten().tolist()) for step in range(100) for x in batches[step][0]}) == len(split)


def one_layer(channels, outputs):
    return nn.Conv1d(channels, outputs, 3, padding=1)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("lag", "dilation"), [(21, 7), (45, 15)])
def test_search_finds_the_only_dilation_that_reaches_a_planted_lag(seed, lag, dilation):
    x = np.random.default_rng(seed).standard_normal((200, 1, 128))
    y = np.pad(x, ((0, 0), (0, 0), (lag, 0)))[..., :128]
    space = {"kernel_sizes": [3, 7], "dilations": [1, 3, 7, 15]}
    settings = {"search.steps": 150, "train.steps": 300, "tune.trials": 0, "train.optimizer.lr": 0.02}
    run = nasx.run((x, y), seed=seed, backbone="test_search:one_layer", space=space, quiet=True, **settings)
    assert run.architecture["layers"][""] == {"kernel_size": 7, "dilation": dilation, "causal": False}
    assert run.scores["validation"]["relative_l2"] < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_the_found_network_sees_what_the_backbone_cannot(seed):
    settings = {
        "search.steps": 40,
        "tune.trials": 0,
        "train.steps": 120,
        "batch_size": 32,
        "backbone": {"name": "wrn", "depth": 10},
    }
    found, plain = (
        nasx.run("long-range", seed=seed, space=space, quiet=True, **settings) for space in ("dash", "none")
    )
    assert found.scores["test"]["accuracy"] > 0.95
    assert plain.scores["test"]["accuracy"] < 0.6


def test_the_thesis_recipe_runs_and_searches_a_narrower_backbone():
    lengths = {"search.epochs": 2, "tune.steps": 1, "tune.trials": 3, "train.steps": 1, "backbone.widen": 2}
    run = nasx.run(toy("channels last")[0], config="thesis", quiet=True, task={"channels": "last"}, **lengths)
    assert [trial.settings["momentum"] for trial in run.record.trials.values()] == [0.9, 0.99, 0.9]
    assert run.config.search.backbone_from(run.config.backbone) == parse_backbone({"widen": 1, "pool": 1})
    assert run.model.network.head.linear.in_features == 128


def test_shares_and_entropy_are_logged_each_epoch():
    run = quick_run(toy("regression")[0], **{"search.epochs": 3})
    entries = [
        entry for line in (run.path / "metrics.jsonl").open() if (entry := json.loads(line))["stage"] == "search"
    ]
    assert [entry["epoch"] for entry in entries] == [1, 2, 3]
    assert 0 < entries[-1]["entropy"] < np.log(20)
    assert sum(entries[-1]["shares"]["stem.choice"]) == pytest.approx(1, abs=0.01)


def test_block_stochastic_search_moves_one_block_at_a_time():
    trainer, moved = trainer_for(12, search={"updates": "stochastic"}), set()
    before = [group[0].clone() for group in nasx.split_parameters(trainer.model)]
    for _ in trainer.run():
        after = [group[0].clone() for group in nasx.split_parameters(trainer.model)]
        moved.add(tuple(not new.equal(old) for new, old in zip(after, before, strict=True)))
        before = after
    assert moved == {(True, False), (False, True)}
