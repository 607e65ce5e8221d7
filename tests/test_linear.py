"""The linear model that the race's winner has to beat."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from exported import assert_exports_match
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from toys import DEVICES, raced, toy, weights

import nasx
from nasx.pipeline import racing
from nasx.pipeline.folder import Trial
from nasx.pipeline.verdict import verdict
from nasx.training.ridge import ridge
from nasx.training.team import Team

ALONE = {"race": {"finalists": ["linear"]}, "quiet": True}


def spectra(count, seed=0):
    """Overlapping peaks on a large shared background. The target is the amount of the faintest."""
    random, grid = np.random.default_rng(seed), np.linspace(0, 1, 200)
    peaks = np.exp(-(((grid - np.linspace(0.2, 0.8, 8)[:, None]) / 0.15) ** 2))
    amounts = random.standard_normal((count, 8))
    x = 5 + 3 * grid + amounts * np.geomspace(0.1, 0.003, 8) @ peaks + 1e-5 * random.standard_normal((count, 200))
    return x[:, None].astype(np.float32), amounts[:, -1]


@pytest.mark.parametrize(("samples", "features"), [(12, 30), (30, 5)])
def test_ridge_and_its_left_out_predictions_are_scikit_learns(samples, features):
    random = np.random.default_rng(0)
    x = random.standard_normal((samples, 3)) @ random.standard_normal((3, features))
    y = 4 + x[:, :2] + 0.3 * random.standard_normal((samples, 2))
    x += 0.1 * random.standard_normal(x.shape)
    fit = ridge(torch.tensor(x - x.mean(0)), torch.tensor(y))
    np.testing.assert_allclose(fit.weight.T, Ridge(fit.penalty).fit(x, y).coef_, atol=1e-7)
    left_out = [cross_val_predict(Ridge(fit.penalty * k), x, y, cv=LeaveOneOut()) for k in (1, 0.1, 10)]
    np.testing.assert_allclose(fit.left_out, left_out[0], atol=1e-6)
    assert np.argmin([np.linalg.norm(own - y) for own in left_out]) == 0


def test_it_wins_on_spectra_and_is_saved_repeated_exported_and_reported():
    data, (x, y) = spectra(60), spectra(20, seed=1)
    run = raced(data, (x, y), tune={"values": {"lr": [0.1, 0.01]}, "steps": 1})
    assert run.record.winner == "linear" and not run.record.tuned
    assert verdict(run.record) == "Search did not help: a linear model won the race."
    assert np.abs(nasx.load(run.path).predict(x) - y).max() < 0.05
    assert weights(nasx.run(data, config=run.path / "config.yaml", quiet=True)) == weights(run)
    assert "nn.Linear" in assert_exports_match(run, x[:3])
    page = run.report().read_text("utf-8")
    assert "linear (winner)" in page and "One linear layer" in page


def test_it_loses_where_only_the_size_of_a_signal_tells():
    y = np.arange(120) % 2
    x = np.random.default_rng(0).standard_normal((120, 1, 32)) * (1 + 4 * y[:, None, None])
    run = raced((x, y), race={"finalists": ["backbone", "linear"], "steps": 30}, search={"steps": None})
    assert run.record.rounds[-1][-1] == "linear" and run.record.winner.startswith("backbone")


def test_a_network_that_starts_slowly_wins_the_rematch():
    x = np.random.default_rng(0).standard_normal((400, 1, 8))
    race = {"finalists": ["backbone", "linear"], "rematch": 150}
    record = raced((x, x.mean((1, 2)) + np.abs(x).mean((1, 2))), race=race, search={"steps": None}).record
    assert record.rounds[1:] == [[record.winner, "linear"]] and record.winning_trial.steps == 150


@pytest.mark.parametrize(("elapsed", "steps"), [(0, 300), (60, 140), (100, 100)])
def test_a_rematch_leaves_time_for_the_final_training(elapsed, steps):
    plan, journal = SimpleNamespace(config=SimpleNamespace(budget=100)), SimpleNamespace(elapsed=elapsed)
    last = Trial(settings={}, steps=100, scores=None, pace=0.1)
    assert racing._rematch_steps(SimpleNamespace(plan=plan, journal=journal, team=Team()), last) == steps


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", ["classification", "multilabel"])
def test_its_probabilities_are_near_the_true_ones(kind, device):
    random = np.random.default_rng(0)
    x = random.standard_normal((3000, 1, 8))
    true = 1 / (1 + np.exp(1 - 2 * x[:, 0, :2]))
    y = (random.random(true.shape) < true).astype(int)
    y, true = (y, true) if kind == "multilabel" else (y[:, 0], np.c_[1 - true[:, 0], true[:, 0]])
    assert np.abs(nasx.run((x, y), device=device, **ALONE).predict_proba(x) - true).mean() < 0.03


def test_it_makes_up_for_a_rare_class_if_the_metric_asks():
    y = np.arange(600) % 10 == 0
    data = np.random.default_rng(0).standard_normal((600, 1, 8)) + 0.4 * y[:, None, None], y
    plain, balanced = (nasx.run(data, task={"metric": name}, **ALONE) for name in ("accuracy", "balanced_accuracy"))
    assert plain.predict(data[0])[y].mean() < 0.3 < 0.6 < balanced.predict(data[0])[y].mean()


def test_inputs_that_never_change_give_the_mean():
    run = nasx.run((np.full((20, 1, 8), 3.0), np.linspace(0, 1, 20)), train={"use_validation": True}, **ALONE)
    assert run.predict(np.zeros((1, 1, 8))) == pytest.approx(0.5)


def test_a_dense_task_refuses_it():
    with pytest.raises(nasx.NasxError, match="one target for each sample"):
        nasx.run(toy("dense")[0], **ALONE)
