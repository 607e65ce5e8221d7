import json
import subprocess
import sys

import numpy as np
import pytest
import torch
import yaml
from sklearn.metrics import f1_score
from torch import nn
from toys import DEVICES, KINDS, QUICK_ARGUMENTS, quick_run, toy, weights

import nasx
from nasx.pipeline import budget, journal
from nasx.pipeline.folder import RunFolder
from nasx.pipeline.request import resolve
from nasx.training import evaluation
from nasx.training.settings import Recipe
from nasx.training.watching import Watcher

DATA = toy("text labels")[0]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", KINDS)
def test_every_kind_runs_and_predicts_in_the_users_terms(name, device):
    (x, y), settings = toy(name)
    run = quick_run((x, y), device=device, **settings)
    predictions = nasx.load(run.path).predict(x)
    truth = x if y is None else y
    assert predictions.shape == truth.shape
    assert np.isfinite(run.scores["validation"][run.task.metric]) and "test" not in run.scores
    if run.task.targets == "continuous":
        assert abs(predictions.mean() - truth.mean()) < 2 * truth.std()
    else:
        assert np.isin(predictions, truth).all()
        assert run.predict_proba(x).min() >= 0


def test_the_score_is_that_of_predict_over_the_whole_set(monkeypatch):
    monkeypatch.setattr(evaluation, "inference_batch", lambda *_: 5)
    run = quick_run(DATA, DATA, **{"train.steps": 30})
    assert run.scores["test"]["macro_f1"] == pytest.approx(f1_score(DATA[1], run.predict(DATA[0]), average="macro"))


def test_test_data_chooses_nothing():
    x, y = DATA
    first, second = quick_run(DATA, (x, y)), quick_run(DATA, (-5 * x[:9], y[::-1][:9]))
    assert first.path != second.path and weights(first) == weights(second)


@pytest.mark.parametrize("backbone", ["wrn", "wrn1d", {"name": "tcn", "blocks": 2, "width": 8}])
def test_a_next_step_network_ignores_the_future(backbone):
    (x, _), settings = toy("next value")
    run, changed = quick_run(x, backbone=backbone, **settings), x.copy()
    changed[..., 11:] += 1000
    before, after = run.predict(x), run.predict(changed)
    assert (before[..., :11] == after[..., :11]).all() and (before[..., 11] != after[..., 11]).any()
    np.testing.assert_allclose(run.predict(x[..., :5]), before[..., :5], rtol=1e-4)


def peeks(channels, outputs):
    return nn.Conv1d(channels, outputs, 3, padding=1)


def shares_statistics(channels, outputs):
    return nn.Sequential(nn.ZeroPad1d((2, 0)), nn.Conv1d(channels, outputs, 3), nn.BatchNorm1d(outputs))


@pytest.mark.parametrize(
    "leak", [{"backbone": "test_runs:peeks"}, {"backbone": "test_runs:shares_statistics"}, {"space.causal": False}]
)
def test_a_model_that_would_see_the_future_is_refused(leak):
    data, settings = toy("next value")
    with pytest.raises(nasx.NasxError, match="see later ones"):
        quick_run(data, **settings, **leak)


def test_a_budget_becomes_steps_that_the_stored_config_repeats(monkeypatch):
    monkeypatch.setattr(budget, "seconds_per_step", lambda trainer, seconds: 1000.0)
    monkeypatch.setattr(journal.Journal, "elapsed", 0.0)
    monkeypatch.setattr(journal.time, "monotonic", lambda: 0.0)
    run = quick_run(DATA, budget="10h")
    assert run.record.steps == {"search": 3, "tune": 4, "train": 35}
    again = nasx.run(DATA, config=run.path / "config.yaml", quiet=True)
    assert again.path != run.path and weights(again) == weights(run)


def test_validation_is_scored_now_and_then_while_training():
    run = quick_run(DATA, **{"train.epochs": 20})
    entries = [json.loads(line) for line in (run.path / "metrics.jsonl").open()]
    scored = {entry["epoch"]: entry["validation_nll"] for entry in entries if "validation_nll" in entry}
    assert list(scored) == list(range(2, 21, 2)) and scored[20] == run.scores["validation"]["nll"]


def test_stages_of_fixed_length_are_paid_for_first():
    assert budget.share_out(115, {"search": 30.0, "tune": None, "train": None}) == pytest.approx(
        {"search": 30, "tune": 20, "train": 65}
    )


def test_later_settings_replace_earlier_ones():
    assert resolve("thesis", {"budget": "1h30m"}).budget == 5400
    assert resolve("thesis", {"budget": "1m", "search.epochs": 3}).train.epochs is None
    assert resolve("thesis", {"train.steps": 5}).train.epochs is None
    assert resolve("thesis", {"backbone": "tcn"}).search.backbone == {}
    assert resolve("thesis", {"space.dilations": [1]}).space.depthwise
    assert resolve("thesis", {"space": "none"}).space.kind == "none"


def test_nothing_is_overwritten(tmp_path):
    run = quick_run(DATA, out="run")
    before = {path: path.stat().st_mtime_ns for path in run.path.glob("[!.]*")}
    assert quick_run(DATA, out="run").scores == run.scores
    with pytest.raises(nasx.NasxError, match="seed was 0, not 1"):
        quick_run(DATA, out="run", seed=1)
    with pytest.raises(nasx.NasxError, match="other data"):
        quick_run((DATA[0] + 1, DATA[1]), out="run")
    with pytest.raises(nasx.NasxError, match="not a nasx run"):
        quick_run(DATA, out=tmp_path)
    assert before == {path: path.stat().st_mtime_ns for path in run.path.glob("[!.]*")}


def test_two_commands_cannot_write_one_run(tmp_path):
    with RunFolder(tmp_path / "run").locked(), pytest.raises(nasx.NasxError, match="Another command"):
        quick_run(DATA, out="run")


def test_a_diverging_trial_is_dropped_and_a_diverging_run_gets_advice():
    data, sgd = toy("regression")[0], {"train.optimizer.name": "sgd", "tune.steps": 6}
    run = quick_run(data, **sgd, **{"tune.values.lr": [1e30, 0.01]})
    assert run.record.trials["tune 1"].scores is None and run.record.tuned == {"lr": 0.01}
    with pytest.raises(nasx.NasxError, match=r"lower train\.optimizer\.lr"):
        quick_run(data, out="diverged", **sgd, **{"tune.trials": 0, "train.optimizer.lr": 1e30})
    assert all(values.isfinite().all() for values in torch.load("diverged/checkpoint-train.pt")["model"].values())


def test_the_best_epoch_is_kept_and_the_rate_drops_on_a_plateau():
    model, errors = nn.Linear(1, 1), iter([5, 3, 4, 6, 5, 7])
    watcher, rates = Watcher(Recipe(keep="best", plateau={"epochs": 2, "factor": 0.5}), lambda _: next(errors)), []
    for epoch in range(1, 7):
        model.bias.data.fill_(epoch)
        watcher.close_epoch(model, epoch / 6)
        rates.append(watcher.rate)
    assert rates == [1, 1, 1, 0.5, 0.5, 0.25] and model.bias.item() == 2


def test_tpe_draws_from_the_ranges_and_the_best_trial_wins():
    run = quick_run(toy("regression")[0], tune={"sampler": "tpe", "trials": 4, "values": {"dropout": [0, 0.3]}})
    assert len({trial.settings["lr"] for trial in run.record.trials.values()}) == 4
    assert all(0 <= trial.settings["dropout"] <= 0.3 for trial in run.record.trials.values())
    assert run.record.tuned == min(run.record.trials.values(), key=lambda trial: trial.scores["rmse"]).settings


def test_the_callers_random_state_is_left_alone():
    state = torch.get_rng_state()
    quick_run(DATA).predict(DATA[0])
    assert torch.get_rng_state().equal(state)


def test_only_ones_own_runs_import_their_backbone_unasked(monkeypatch):
    x = DATA[0]
    quick_run((x, x.astype(float) + 0.5), out="run", backbone="test_runs:peeks")
    assert nasx.load("run").predict(x).shape == x.shape
    monkeypatch.setenv("XDG_CACHE_HOME", "somebody else")
    with pytest.raises(nasx.NasxError, match="--trust"):
        nasx.load("run").predict(x)
    assert nasx.load("run", trust=True).predict(x).shape == x.shape


def test_another_process_with_the_same_seed_agrees_and_logs_to_wandb_offline(cli, tmp_path):
    pytest.importorskip("wandb")
    np.savez("data.npz", x=DATA[0], y=DATA[1])
    arguments = ["run", "data.npz", *QUICK_ARGUMENTS, "device=cpu"]
    assert cli(*arguments, "--out", "here")[0] == 0
    tracked = ["--out", "there", "wandb.project=test", "wandb.offline=true"]
    subprocess.run([sys.executable, "-m", "nasx", *arguments, *tracked], check=True, capture_output=True)
    assert weights(nasx.load("here")) == weights(nasx.load("there"))
    (log,) = tmp_path.glob("there/wandb/offline-run-*/*.wandb")
    assert b"search/entropy" in log.read_bytes() and not (tmp_path / "here/wandb").exists()
    assert yaml.safe_load((tmp_path / "here/config.yaml").read_text())["task"]["kind"] == "classification"
