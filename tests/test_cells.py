import copy
import json
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
import yaml
from baselines import plain_mix
from exported import assert_exports_match
from reference import assert_same_values_and_gradients
from torch import nn
from toys import DEVICES, toy

import nasx
from nasx.cells import modules, notation
from nasx.cells.modules import DropPath
from nasx.core.choice import Choice, Relaxation, choices
from nasx.core.settings import presets, read_preset
from nasx.pipeline.request import resolve
from nasx.spaces.cells import architecture_of, unpacked
from nasx.training.augmentation import Augmentation

SPACES = ["darts", "nb201", "1shot1-1", "1shot1-2", "1shot1-3"]
CIFAR, IMAGENET = torch.zeros(2, 3, 32, 32), torch.zeros(2, 3, 224, 224)


def count(parameters):
    return sum(p.numel() for p in parameters)


def nb201(*names):
    edges = [f"{name}~{source}" for name, source in zip(names, (0, 0, 1, 0, 1, 2), strict=True)]
    return "|{}|+|{}|{}|+|{}|{}|{}|".format(*edges)


POOL, SKIP, ONE, THREE = "avg_pool_3x3", "skip_connect", "nor_conv_1x1", "nor_conv_3x3"
LARGE = {"cells": 20, "channels": 36}
MOBILE = {"cells": 14, "channels": 48, "stem": "imagenet"}


@pytest.mark.parametrize(
    ("space", "cell", "example", "outputs", "settings", "parameters"),
    [
        ("darts", "DARTS_V2", CIFAR, 10, LARGE, 3_349_342),
        ("darts", "DARTS_V2", CIFAR, 10, LARGE | {"auxiliary": 0.4}, 3_825_768),
        ("darts", "gaea_cifar10", CIFAR, 10, LARGE, 3_688_246),
        ("darts", "GAEA_CIFAR10", CIFAR, 10, LARGE | {"auxiliary": 0.4}, 4_164_672),
        ("darts", "DARTS_V2", IMAGENET, 1000, MOBILE, 4_718_752),
        ("darts", "GAEA_CIFAR10", IMAGENET, 1000, MOBILE, 5_297_344),
        ("darts", "GAEA_ImageNet", IMAGENET, 1000, MOBILE, 5_620_864),
        ("nb201", nb201(POOL, ONE, SKIP, ONE, SKIP, SKIP), CIFAR, 10, {}, 129_306),
        ("nb201", nb201(THREE, THREE, POOL, "none", THREE, POOL), CIFAR, 10, {}, 802_426),
        ("nb201", nb201(SKIP, SKIP, SKIP, "none", ONE, "none"), CIFAR, 100, {}, 101_306 + 5_850),
    ],
)
def test_parameter_counts_match_the_published(space, cell, example, outputs, settings, parameters):
    network = nasx.network(space, cell, example, outputs, **settings)
    assert count(network.parameters()) == parameters
    assert network.eval()(example[:1]).shape == (1, outputs)


def test_the_pc_darts_supernet_has_the_published_weights():
    weights, architecture = nasx.split_parameters(nasx.supernet("darts", CIFAR, outputs=10))
    assert count(weights) == 299_578 and count(architecture) == 2 * (14 * 8 + 14)


def small(space, x, **settings):
    supernet = nasx.supernet(space, x, 3, **{"cells": 3, "channels": 8, **settings})
    for choice in choices(supernet).values():
        choice.value.data = torch.randn_like(choice.value).softmax(-1)
    return supernet


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("size", [(11,), (7, 10)])
@pytest.mark.parametrize(
    ("space", "settings"),
    [
        *((space, {}) for space in SPACES),
        ("darts", {"partial": 1, "edge_weights": False, "cells": 4, "channels": 3}),
        ("darts", {"sampling": "hard", "dense": True}),
        ("nb201", {"sampling": "hard", "exclude": [], "parameterization": "logits"}),
        ("nb201", {"partial": 2, "edge_weights": True, "sampling": "gumbel"}),
        ("1shot1-3", {"sampling": "hard", "partial": 1}),
    ],
)
def test_the_supernet_equals_its_operations_run_one_by_one(space, settings, size, device, monkeypatch):
    x = torch.randn(4, 2, *size, dtype=torch.double, device=device, requires_grad=True)
    supernet = small(space, x, **settings)
    twin = copy.deepcopy(supernet)
    torch.manual_seed(1)
    fast = supernet(x)
    statistics = {name: value.clone() for name, value in supernet.named_buffers() if "running" in name}
    monkeypatch.setattr(modules, "mix", plain_mix)
    torch.manual_seed(1)
    assert_same_values_and_gradients(fast, supernet(x), [x, *supernet.parameters()], 1e-7)
    torch.manual_seed(1)
    twin(x)
    torch.testing.assert_close(statistics, {name: twin.get_buffer(name) for name in statistics})


def test_hard_sampling_runs_only_the_drawn_operations():
    supernet, ran = small("nb201", CIFAR, sampling="hard"), []
    for edge in supernet.layers[0].cell.decisions:
        for operation in edge[1:3]:
            operation.body.register_forward_hook(lambda module, *_: ran.append(module))
    supernet.choices["normal"].operations.value.data = torch.eye(4)[[0, 1, 3, 0, 2, 0]]
    supernet(torch.randn_like(CIFAR)).sum().backward()
    decisions = supernet.layers[0].cell.decisions
    assert ran == [decisions[1][1].body, decisions[4][2].body]


def test_a_hard_draw_is_one_hot_with_the_soft_draws_gradient():
    hard, soft = (
        Choice("abc", Relaxation(sampling=sampling, temperature=10, final_temperature=2), 5)
        for sampling in ("hard", "gumbel")
    )
    for choice in (hard, soft):
        nasx.set_progress(choice, 0.75)
        torch.manual_seed(0)
        (choice() * torch.arange(3)).sum().backward()
    assert hard.temperature == 4 and set(hard().flatten().tolist()) == {0, 1}
    torch.testing.assert_close(hard.value.grad, soft.value.grad)


def test_hand_set_weights_derive_the_known_cell():
    supernet, space = nasx.supernet("darts", CIFAR, outputs=10), resolve(None, {"space": "darts"}).space
    wanted = space.read("DARTS_V2")
    for kind, cell in wanted.items():
        choice = supernet.choices[kind].operations
        # `none` is the largest everywhere, and must not count.
        choice.value.data[:, 0] = 10
        for node, edges in enumerate(cell.nodes):
            for name, source in edges:
                choice.value.data[space.decision(node, source), choice.options.index(name)] = 1
    derived = unpacked(json.loads(json.dumps(nasx.derive(supernet))))[1]
    assert all(list(map(set, derived[kind].nodes)) == list(map(set, wanted[kind].nodes)) for kind in wanted)
    assert count(nasx.build(nasx.derive(supernet), supernet, CIFAR).parameters()) == count(
        nasx.network("darts", "DARTS_V2", CIFAR, 10).parameters()
    )
    supernet.choices["normal"].parents["3"].value.data = torch.tensor([0.01, 0.01, 0.01, 0.47, 0.5])
    assert [source for _, source in nasx.derive(supernet)["cells"]["normal"]["nodes"][3]] == [3, 4]


def test_a_pinned_supernet_is_the_found_network():
    x = torch.randn(4, 2, 9, 9, dtype=torch.double)
    supernet = small("nb201", x, exclude=[])
    cells = notation.read(nb201(THREE, POOL, "none", SKIP, ONE, THREE), supernet.graph)
    network = nasx.build(architecture_of(cells, supernet.graph), supernet, x)

    def convolutions(model):
        called = []
        for module in model.modules():
            if isinstance(module, nn.Conv2d | nn.Linear):
                module.register_forward_hook(lambda module, *_: called.append(module))
        model(x)
        return list(called)

    with supernet.pinned(cells):
        for ours, theirs in zip(convolutions(network), convolutions(supernet), strict=True):
            ours.load_state_dict(theirs.state_dict())
        torch.testing.assert_close(network(x), supernet(x))


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("space", SPACES)
def test_random_cells_round_trip_through_text_and_run(space, dense):
    x = torch.randn(2, 2, 9)
    supernet = small(space, x, dense=dense, sampling="uniform")
    for seed in range(10):
        cells = supernet.graph.draw(seed)
        text = notation.write(cells, supernet.graph)
        assert notation.read(text, supernet.graph) == cells
        assert [len(edges) for edges in cells["normal"].nodes] == list(supernet.graph.parents)
        network = nasx.network(space, text, x, 3, dense, cells=3, channels=4)
        network(x).sum().backward()
        assert all(parameter.grad is not None for parameter in network.parameters())
        assert network(x).shape == supernet(x).shape == (2, 3, 9)[: 2 + dense]


def test_genotypes_are_parsed_and_never_evaluated():
    space = resolve(None, {"space": "darts"}).space
    text = space.published["DARTS_V2"]
    assert space.read(text.replace("[2, 3, 4, 5]", "range(2, 6)").replace("'", '"')) == space.read("DARTS_V2")
    for bad in (
        text.replace("[2, 3, 4, 5]", "open('made', 'w')"),
        "Genotype(open('made', 'w'))",
        text.replace("('dil_conv_3x3', 2)", "('dil_conv_3x3', 5)"),
        text.replace("dil_conv_3x3", "conv_7x1"),
        text[:-20],
        "DARTS_V3",
    ):
        with pytest.raises(nasx.NasxError):
            space.read(bad)
    assert not Path("made").exists()


def test_drop_path_grows_and_keeps_the_mean():
    drop, x = DropPath(0.4, 1), torch.ones(4000, 2, 3)
    nasx.set_progress(drop, 0.5)
    assert drop(x).unique().tolist() == [0, 1.25] and drop(x).mean() == pytest.approx(1, abs=0.03)
    assert drop(x).std((1, 2)).max() == 0 and drop.eval()(x) is x


def test_augmentation_shifts_flips_and_cuts():
    x, y = torch.arange(1.0, 65).view(1, 1, 8, 8).expand(300, 2, 8, 8), torch.zeros(300)
    crops = F.pad(x[0], [1] * 4).unfold(1, 8, 1).unfold(2, 8, 1).flatten(1, 2).transpose(0, 1)
    assert Augmentation(shift=1)(x, y)[0].unique(dim=0).equal(crops.unique(dim=0))
    assert Augmentation(flip=True)(x, y)[0].unique(dim=0).equal(torch.stack([x[0], x[0].flip(-1)]))
    assert set((Augmentation(cutout=4)(x, y)[0] == 0)[:, 0].sum((1, 2)).tolist()) == {4, 6, 8, 9, 12, 16}


TINY = {"backbone": {"cells": 3, "channels": 8}, "batch_size": 8, "device": "cpu", "tune.trials": 0, "train.steps": 2}


def cell_run(data, **settings):
    return nasx.run(data, quiet=True, **TINY | {"search.steps": 3} | settings)


@pytest.mark.parametrize(
    ("space", "name"), [("darts", "text labels"), ("nb201", "dense"), ("1shot1-2", "channels last")]
)
def test_a_searched_cell_retrains_and_exports(space, name):
    (x, y), settings = toy(name)
    run = cell_run((x, y), space=space, **settings)
    assert "aten" not in assert_exports_match(run, x[:4])
    assert run.record.searches[0].details["discretised_loss"] != run.record.searches[0].details["mixture_loss"]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "config", ["darts", "gaea-darts", "gdas", "gaea-gdas", "pc-darts", "gaea-pc-darts", "random-ws"]
)
def test_every_method_runs(config, device):
    narrow = {"search.backbone": {"cells": 3, "channels": 8}, "search.batch_size": 8} if "pc" in config else {}
    samples = {"search.samples": 3} if config == "random-ws" else {}
    run = cell_run(toy("text labels")[0], config=config, device=device, **narrow, **samples)
    entry = json.loads((run.path / "metrics.jsonl").read_text().splitlines()[0])
    shares = torch.tensor(entry["shares"]["choices.normal.operations"])
    assert entry["entropy"] > 0 and (config == "random-ws") == ("cell" not in entry) == bool(shares.std() == 0)


def test_every_shipped_config_and_space_is_valid():
    assert all(resolve(name, {}) for name in presets("configs"))
    assert all(resolve(None, {"space": name}) for name in presets("search_spaces"))
    plain = resolve("gdas", {"space": "darts"}).space
    assert (plain.wiring, plain.partial, plain.edge_weights) == ("darts", 1, False)
    assert resolve("gdas", {"space": "1shot1-2"}).space.output_parents == 3


def test_the_three_stage_protocol_selects_on_validation_data_and_repeats():
    settings = {
        "search.repeats": 3,
        "select.steps": 4,
        "train.repeats": 2,
        "search.backbone": {"cells": 3, "channels": 8},
    }
    run = cell_run(toy("text labels")[0], config="three-stage", **settings, **{"task.metric": "nll"})
    searches = run.record.searches
    assert len({search.architecture["notation"] for search in searches}) == 3
    losses = [trial.scores["nll"] for trial in run.record.trials.values()]
    assert run.architecture == searches[losses.index(min(losses))].architecture
    assert run.scores == run.record.repeats[0] != run.record.repeats[1]


def test_a_given_cell_is_only_trained_and_collapse_is_called_out(capsys):
    cell = nb201(SKIP, SKIP, SKIP, SKIP, THREE, "none")
    run = nasx.run(toy("regression")[0], space={"from": "nb201", "cell": cell}, **TINY)
    assert list(run.record.steps) == ["train"] and run.architecture["notation"] == cell
    assert "collapsed to skips: 4 of its 5" in capsys.readouterr().out


def gate(dims, channels, stride):
    return nn.Sequential(nn.Conv1d(channels, 2 * channels, 1, stride), nn.GLU(1))


def test_a_user_adds_an_operation_and_a_space(monkeypatch):
    space = read_preset("search_spaces", "darts") | {"parents": [1, 2], "published": {}}
    space["operations"] = [
        {"name": "gate", "type": "imported", "path": "test_cells:gate"},
        {"name": "none", "type": "zero"},
    ]
    Path("mine.yaml").write_text(yaml.safe_dump(space))
    x, y = toy("regression")[0]
    run = cell_run((x, y), space="mine.yaml")
    assert run.architecture["notation"].count("gate") == 6
    assert nasx.load(run.path).predict(x).shape == y.shape
    monkeypatch.setenv("XDG_CACHE_HOME", "somebody else")
    with pytest.raises(nasx.NasxError, match="test_cells:gate"):
        nasx.load(run.path).predict(x)
