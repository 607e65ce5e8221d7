"""The default run: its race, its limits, its report and its estimators."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from exported import assert_exports_match
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toys import KINDS, problem, raced, toy, weights

import nasx
from nasx.core.signature import Signature
from nasx.ops.aggregated import FixedMixture
from nasx.ops.geometry import Geometry
from nasx.pipeline import racing, trainers
from nasx.pipeline.folder import Trial
from nasx.pipeline.racing import qualifying, standings
from nasx.pipeline.verdict import verdict
from nasx.report.drawing import layer_rows
from nasx.spaces.candidates import fitting_candidates
from nasx.stages.assessment import Assessment
from nasx.training.augmentation import Augmentation
from nasx.training.averaging import Average
from nasx.training.muon import Muon, orthogonalised

DATA = toy("text labels")[0]


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_races_and_has_a_report(name):
    (x, y), settings = toy(name, 24)
    run = raced((x, y), **settings)
    finalists = {entrant.finalist for entrant in run.record.entrants.values()}
    last, linear = "xd" if run.task.kind in ("dense", "next_step") else "folded", ["linear"] * (not run.task.dense)
    assert {"backbone", "derived", "random", last, *linear} == finalists
    assert [len(names) for names in run.record.rounds[:2]] == [8, 4 + len(linear)]
    assert run.record.winner in run.record.rounds[-1]
    assert nasx.load(run.path).predict(x).shape == (x if y is None else y).shape
    page = run.report().read_text("utf-8")
    assert all(f"<h2>{title}" in page for title in ("Score", "The race", "The network", "The search", "Cost"))
    assert ("Confusion" if run.labels else "Predictions") in page


def test_the_best_go_on_the_winner_trains_on_everything_and_the_config_repeats_it():
    networks = {"race.steps": 3, "space": "dash"}
    run = raced(toy("regression")[0], **networks)
    record = run.record
    errors = [{name: record.heat(n, name).scores["rmse"] for name in names} for n, names in enumerate(record.rounds)]
    for variant in ("invariant", "positional"):
        own = [name for name in errors[0] if name.endswith(variant)]
        assert min(own, key=errors[0].get) in errors[1] and len(errors[1].keys() & own) == 2
    variants = {name: record.entrants[name].variant for name in errors[1]}
    assert record.winner == qualifying({name: record.heat(1, name) for name in errors[1]}, variants, run.task)[0]
    assert record.winning_trial.steps == 9 and run.scores == {"validation": record.winning_trial.scores}
    again = nasx.run(toy("regression")[0], config=run.path / "config.yaml", quiet=True)
    assert weights(again) == weights(run)
    assert weights(raced(toy("regression")[0], **networks, train={"use_validation": False})) != weights(run)


def test_a_later_entrant_wins_only_by_more_than_luck():
    hard, luck = np.random.default_rng(0).standard_normal((2, 50))

    def trial(accuracy, deviations):
        assessment = Assessment(split="validation", deviations=deviations)
        return Trial(settings={}, steps=1, scores=accuracy and {"accuracy": accuracy}, assessment=assessment)

    task, first = problem(DATA).task, {"diverged": trial(None, []), "plain": trial(0.8, 0.1 * hard)}
    assert standings(first | {"lucky": trial(0.82, 0.1 * hard + 0.05 * luck)}, task) == ["plain", "lucky", "diverged"]
    assert standings(first | {"better": trial(0.82, 0.1 * hard + 0.005 * luck)}, task)[0] == "better"


@pytest.mark.parametrize(
    ("accuracy", "nll", "winner"), [(0.81, 0.4, "b"), (0.8, 0.4, "b"), (0.81, 0.6, "a"), (0.79, 0.4, "a")]
)
def test_within_noise_later_settings_win_if_the_likelihood_agrees(accuracy, nll, winner):
    def trial(accuracy, nll, luck):
        assessment = Assessment(split="validation", deviations=[luck, -luck])
        return Trial(settings={}, steps=1, scores={"accuracy": accuracy, "nll": nll}, assessment=assessment)

    results = {"a": trial(0.8, 0.5, 0), "b": trial(accuracy, nll, 0.05)}
    assert qualifying(results, {"a": "first", "b": "second"}, problem(DATA).task)[0] == winner
    assert qualifying(results, {"a": "same", "b": "same"}, problem(DATA).task)[0] == "a"


@pytest.mark.parametrize(
    ("accuracy", "nll", "winner"),
    [(0.83, 0.45, "a"), (0.85, 0.45, "b"), (0.8, 0.35, "b"), (0.79, 0.35, "a"), (0.83, None, "b")],
)
def test_before_augmentation_can_pay_it_loses_only_if_it_does_harm(accuracy, nll, winner):
    results = {
        "a": Trial(settings={}, steps=1, scores={"accuracy": 0.8, "nll": 0.5}),
        "b": Trial(settings={}, steps=1, scores={"accuracy": accuracy, "nll": nll}),
    }
    assert qualifying(results, {"a": "first", "b": "second"}, problem(DATA).task, early=True)[0] == winner


@pytest.mark.parametrize(
    ("name", "race", "train", "early"),
    [("volumes", 1, 20, True), ("volumes", 16, 20, False), ("volumes", 1, 2, False), ("text labels", 1, 20, False)],
)
def test_a_round_is_early_if_only_the_final_training_can_overfit_images(monkeypatch, name, race, train, early):
    seen = []
    monkeypatch.setattr(racing, "overtakes", lambda trial, other, task, early: seen.append(early))
    lengths = {"search": {"steps": None}, "race": {"epochs": race}, "train": {"epochs": train}}
    raced(toy(name, 12)[0], space="none", **lengths)
    assert seen == [early]


def test_settings_that_start_slowly_still_reach_the_last_round():
    scores = {"a quick": 0.8, "a slow": 0.5, "b quick": 0.9, "b slow": None, "c quick": 0.7, "c slow": 0.6}
    results = {name: Trial(settings={}, steps=1, scores=own and {"accuracy": own}) for name, own in scores.items()}
    order = qualifying(results, {name: name[2:] for name in scores}, problem(DATA).task)
    assert order == ["b quick", "c slow", "a quick", "a slow", "c quick", "b slow"]


@pytest.mark.parametrize(
    ("space", "finalists"),
    [("none", {"backbone"}), ("xd", {"xd"}), ("dash", {"backbone", "derived", "folded", "random"})],
)
def test_a_space_restricts_the_race(space, finalists):
    run = raced(toy("dense", 24)[0], space=space, search={"steps": 2 if space == "dash" else None})
    assert {entrant.finalist for entrant in run.record.entrants.values()} == finalists
    assert run.architecture["space"] == space


@pytest.mark.parametrize(("finalist", "name"), [("folded", "text labels"), ("xd", "dense"), ("random", "long")])
def test_any_winner_exports(finalist, name):
    loud = np.random.default_rng(0).standard_normal((16, 1, 5000)) * np.geomspace(1e-3, 1, 16)[:, None, None]
    x, y = (loud, np.arange(16) % 2) if name == "long" else toy(name, 24)[0]
    run = raced((x, y), race={"finalists": [finalist]})
    assert ("search" in run.record.steps) == (finalist == "folded") and run.task.by_sample == (name == "long")
    assert "nn.Conv" in assert_exports_match(run, x[:3])


def test_the_report_draws_a_sum_of_convolutions_as_one_layer():
    geometry = Geometry(1, 2, (3,), (1,), (1,), ((1, 1),))
    layer = FixedMixture(geometry, (100,), {(3, 1): 1.0, (5, 12): 0.5}, causal=False, bias=True)
    ((_, channels, kernel, taps, field),) = layer_rows(torch.nn.Sequential(layer.folded()), Signature(1, (100,), 2))
    assert (channels, kernel) == ("2 at 100", "3, dilation 1 + 5, dilation 12")
    assert taps.count("<circle") == 7 and field.endswith(" 49")


def test_the_race_finds_that_search_helps_where_it_does():
    shallow = {"backbone.stages": 1, "backbone.kernel_size": 3, "backbone.width": 16, "race.variants.positional": None}
    lengths = {"search.steps": 60, "race.steps": 80, "train.steps": 150, "race.finalists": ["backbone", "derived"]}
    run = nasx.run("long-range", quiet=True, batch_size=32, **shallow, **lengths)
    assert run.scores["test"]["accuracy"] > 0.95 and verdict(run.record).startswith("Search helped")
    for trial in run.record.trials.values():
        trial.assessment.deviations = []
    assert verdict(run.record).startswith("Search did not clearly help")
    run.record.winner = "backbone invariant"
    assert verdict(run.record) == "Search did not help: the plain backbone won the race."


def test_candidates_follow_each_axis():
    def reach(size):
        return np.max(
            [np.multiply(np.subtract(k, 1), d) * np.ones(len(size)) for k, d in fitting_candidates(size, None, None)], 0
        )

    assert reach((12,)) < reach((100,)) < reach((1000,)) < 1000
    assert reach((8, 200))[0] < 8 < 50 < reach((8, 200))[1]
    layer = nasx.convert(torch.nn.Conv2d(1, 1, 3), torch.zeros(1, 1, 9, 9), kernel_sizes=[(3, 5)], dilations=[(2, 1)])
    assert nasx.derive(layer)["layers"][""] == {"kernel_size": [3, 5], "dilation": [2, 1], "causal": False}


CELLS = {"space": "nb201", "backbone.cells": 3, "tune.trials": 0, "race.steps": None}


@pytest.mark.parametrize("settings", [{}, CELLS])
def test_a_parameter_cap_holds(settings):
    run = raced(DATA, limits={"parameters": 3000}, **settings)
    assert 500 < sum(p.numel() for p in run._folded().parameters()) == run.record.size.parameters <= 3000


def test_a_latency_cap_holds_and_an_impossible_cap_is_refused_at_once(monkeypatch):
    measure = trainers.size_of

    def by_weights(bench, network):
        return (size := measure(bench, network)).changed(latency_ms=size.parameters / 1000)

    monkeypatch.setattr(trainers, "size_of", by_weights)
    assert all(
        entrant.size.latency_ms <= 4 for entrant in raced(DATA, limits={"latency_ms": 4}).record.entrants.values()
    )
    with pytest.raises(nasx.NasxError, match="At its narrowest"):
        raced(DATA, out="run", limits={"parameters": 10})
    assert not Path("run").exists()


def test_the_report_is_offline_and_keeps_text_as_text(cli):
    labels = np.array(["<script>alert(1)</script>", "$x^{$", "a & b"])[np.arange(48) % 3]
    raced((DATA[0], labels), (DATA[0], labels), out="<b>run", **{"race.variants": {"<i>$": {}}})
    status, printed, _ = cli("report", "<b>run")
    page = Path("<b>run/report.html").read_text("utf-8")
    assert status == 0 and "95% interval" in printed and "Search " in printed
    assert not re.search(r"<script|<b>run|<i>|(src|href)=\"(?!#|data:)", page) and "&lt;script&gt;" in page
    run = nasx.load("<b>run")
    low, high = run.record.assessment.interval
    accuracy = run.scores["test"]["accuracy"]
    assert np.trace(run.record.assessment.confusion) == round(48 * accuracy)
    assert (high - low) / 2 == pytest.approx(1.96 * (accuracy * (1 - accuracy) / 48) ** 0.5, rel=0.2)


def test_estimators_work_in_a_pipeline_and_in_cross_validation():
    x = np.random.default_rng(0).standard_normal((90, 12))
    settings = {"race.steps": 2, "train.steps": 60}
    for kind, y in (
        (nasx.NasxClassifier, np.where(x.mean(1) > 0, "up", "down")),
        (nasx.NasxRegressor, 100 + x.mean(1)),
    ):
        model = make_pipeline(StandardScaler(), kind(space="none", settings=settings))
        assert cross_val_score(model, x, y, cv=2, error_score="raise").min() > 0.3
        copy = pickle.loads(pickle.dumps(model.fit(x, y)))
        np.testing.assert_array_equal(copy.predict(x), model.predict(x))
    assert not Path("runs").exists()


def test_muon_moves_by_an_orthogonal_matrix():
    matrices = torch.randn(3, 40, 16)
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    values = (left.mT @ orthogonalised(matrices) @ right.mT).diagonal(dim1=1, dim2=2)
    assert values.min() > 0.6 and values.max() < 1.25
    weight, bias = torch.nn.Parameter(torch.ones(16, 8, 5)), torch.nn.Parameter(torch.ones(2))
    weight.grad, bias.grad = matrices[0].T.reshape(16, 8, 5).clone(), torch.tensor([3.0, -2])
    Muon([weight, bias], 0.1, 0.9, 0.5).step()
    torch.testing.assert_close(
        weight.detach().flatten(1), 0.95 - 0.02 * 40**0.5 * orthogonalised(matrices)[0].T, atol=1e-4, rtol=0
    )
    torch.testing.assert_close(bias.detach(), torch.tensor([0.85, 1.05]))


def test_the_average_of_the_last_steps_replaces_the_weights():
    model = torch.nn.Linear(1, 1)
    average, expected = Average(model, 0.1, 80), 44
    for step in range(1, 81):
        model.bias.data.fill_(step)
        average.after(step)
    for step in range(48, 81, 4):
        expected = (expected + step) / 2
    assert model.bias.item() == pytest.approx(expected)


def test_dense_targets_turn_with_their_inputs_and_mixup_weighs_both_targets():
    x = torch.randn(32, 2, 5, 5)
    turned, y = Augmentation(flip=True, transpose=True)(x, 2 * x[:, :1])
    assert not turned.equal(x) and y.equal(2 * turned[:, :1])
    rolled, y = Augmentation(roll=(1,))(x, 2 * x[:, :1])
    distances = [next(n for n in range(5) if own.roll(n, -1).equal(new)) for own, new in zip(x, rolled, strict=True)]
    assert len(set(distances)) == 5 and y.equal(2 * rolled[:, :1])
    mixed, targets = Augmentation(mixup=1).blended(x, x)
    torch.testing.assert_close(mixed, sum(share * own for own, share in targets))


def test_each_sample_is_stretched_by_its_own_factor_and_ends_in_zeros():
    ramp = torch.arange(100.0).expand(200, 2, 100)
    stretched = Augmentation(stretch=0.2)(ramp, torch.zeros(200))[0]
    speeds = stretched[:, :1, 1:2]
    assert 0.8 <= speeds.min() < 0.82 and 1.18 < speeds.max() <= 1.2
    places = ramp * speeds
    torch.testing.assert_close(stretched[places <= 99], places[places <= 99])
    assert not stretched[places >= 100].any()
    with pytest.raises(nasx.NasxError, match="away from its targets"):
        raced(toy("dense", 24)[0], train={"augment": {"stretch": 0.1}})


def test_balancing_makes_up_for_a_rare_class():
    random = np.random.default_rng(0)
    y = np.arange(1000) % 10 == 0
    x = random.standard_normal((1000, 1, 8)) + 0.3 * y[:, None, None]
    settings = {"space": "none", "race.steps": 1, "train.steps": 80, "backbone.width": 4}
    plain, balanced = (
        raced((x, y), task={"metric": name}, **settings).predict(x).mean() for name in ("accuracy", "balanced_accuracy")
    )
    assert plain < 0.1 < 0.25 < balanced
