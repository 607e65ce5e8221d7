"""Models that are the mean of several trainings."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from exported import assert_exports_match
from toys import problem, toy, weights

import nasx
from nasx.pipeline import budget, members
from nasx.pipeline.folder import Record, Trial
from nasx.pipeline.journal import Journal
from nasx.pipeline.request import resolve
from nasx.stages.assessment import Assessment

DATA = toy("regression")[0]
SMALL = {"space": "none", "race.finalists": [], "tune.trials": 0, "backbone.width": 4, "device": "cpu", "quiet": True}
THREE = SMALL | {"train.members": 3, "train.steps": 4}


def test_the_model_is_the_mean_of_different_members_and_exports():
    run, x = nasx.run(DATA, **THREE), torch.tensor(DATA[0][:5], dtype=torch.float32)
    model = run.model
    each = [model.read_out(member(model.preprocess(x))).detach() for member in model.network.members]
    np.testing.assert_allclose(run.predict(x), np.mean(each, 0), rtol=1e-4)
    assert len(each) == 3 and not each[0].equal(each[1])
    assert run.record.whole_size.parameters == sum(p.numel() for p in model.parameters())
    assert_exports_match(run, DATA[0][:3])
    assert "mean of 3 trainings" in run.report().read_text("utf-8")


@pytest.mark.parametrize("finalist", ["xd", "folded"])
def test_members_that_are_not_plain_convolutions_are_saved_whole(finalist):
    lengths = {"train": {"members": 2, "steps": 2}, "race": {"finalists": [finalist], "steps": 1}}
    search = {"search.steps": 1} if finalist == "folded" else {}
    run = nasx.run(DATA, DATA, quiet=True, device="cpu", backbone={"width": 4}, **lengths, **search)
    rmse = np.sqrt(np.mean((nasx.load(run.path).predict(DATA[0]) - DATA[1]) ** 2))
    assert rmse == pytest.approx(run.scores["test"]["rmse"], rel=1e-3)


def test_resuming_keeps_the_members_that_are_finished(monkeypatch):
    fit, taken = Journal.fit, {}

    def stopping(journal, name, trainer, *details):
        if name == "train 3" and name not in taken:
            taken[name] = 0
            raise KeyboardInterrupt
        take = trainer._take
        trainer._take = lambda update: (taken.update({name: taken.get(name, 0) + 1}), take(update))[1]
        fit(journal, name, trainer, *details)

    whole = nasx.run(DATA, out="whole", **THREE)
    monkeypatch.setattr(Journal, "fit", stopping)
    with pytest.raises(KeyboardInterrupt):
        nasx.run(DATA, out="broken", **THREE)
    assert weights(nasx.run(DATA, out="broken", **THREE)) == weights(whole)
    assert taken == {"train 1": 4, "train 2": 4, "train 3": 4}


@pytest.mark.parametrize(("seconds", "count", "steps"), [(700, 1, 6), (1400, 3, 4), (10**4, 6, 16)])
def test_a_budget_buys_members_and_the_config_repeats_them(seconds, count, steps, monkeypatch):
    monkeypatch.setattr(budget, "seconds_per_step", lambda *_: 100)
    monkeypatch.setattr(members, "_enough_steps", lambda plan: 4)
    run = nasx.run(DATA, budget=seconds, **SMALL)
    assert (run.record.members, run.record.steps["train"]) == (count, steps)
    assert weights(nasx.run(DATA, config=run.path / "config.yaml", quiet=True)) == weights(run)


@pytest.mark.parametrize(
    ("errors", "count", "steps"),
    [((1, 0.9), 6, 2400), ((1, 1.1), 6, 2400), ((1, 0.5), 1, math.inf), ((1, 2), 6, 150)],
    ids=str,
)
def test_the_winners_rounds_say_how_long_to_train(errors, count, steps):
    assert shared(errors, 1, lambda members: 10**5 // members) == (count, steps)


@pytest.mark.parametrize(
    ("workers", "alone", "together", "count"),
    [(2, 1000, 600, 1), (2, 1000, 900, 2), (2, 3000, 2400, 4), (4, 10**5, 10**5, 4)],
)
def test_members_keep_the_workers_busy_unless_threads_do_much_more(workers, alone, together, count):
    assert shared((1, 0.9), workers, lambda n: alone if n == 1 else together // math.ceil(n / workers))[0] == count


@pytest.mark.parametrize(
    ("losses", "epoch", "validation", "steps"),
    [
        pytest.param((0.5, 0.49), 10, 500, 600, id="levelled off"),
        pytest.param((0.5, 0.49), 200, 500, 800, id="has hardly seen its samples"),
        pytest.param((0.5, 0.49), 10, 80, 4000, id="too few samples to tell"),
        pytest.param((0.5, 0.4), 10, 500, 4000, id="improving"),
        pytest.param((1.09, 1.08), 10, 500, 4000, id="guessing"),
    ],
)
def test_a_classifier_that_has_levelled_off_is_not_trained_much_longer(losses, epoch, validation, steps):
    assert shared(losses, 1, lambda members: 10**5 // members, "text labels", epoch, validation) == (6, steps)


def shared(errors, workers, steps_each, kind="dense", epoch=10, validation=500):
    task = problem(toy(kind)[0], **{"task.metric": "nll"} if kind != "dense" else {}).task
    config = resolve(None, {"budget": "1h", "train.members": "auto"})
    posed = SimpleNamespace(task=task, validation=range(validation))
    plan = SimpleNamespace(config=config, problem=posed, steps_per_epoch=lambda stage: epoch)
    trials = {
        f"race {n + 1} a": Trial(
            settings={},
            steps=100 * 3**n,
            scores={task.metric: error},
            assessment=Assessment(split="validation", deviations=[0.1 * n, -0.1 * n]),
        )
        for n, error in enumerate(errors)
    }
    record = Record(version="", id="", data="", request={}, task=task, trials=trials, rounds=[["a"]] * 2, winner="a")
    return members.share_among_members(plan, record, workers, steps_each)


def test_limits_hold_for_all_the_members(monkeypatch):
    monkeypatch.setattr(members, "_enough_steps", lambda plan: 1)
    one = nasx.run(DATA, **SMALL, **{"train.steps": 1}).record.size.parameters
    assert nasx.run(DATA, budget=3, limits={"parameters": 2 * one + 1}, **SMALL).record.members == 2
    narrowed = nasx.run(DATA, limits={"parameters": 2 * one}, **THREE)
    assert sum(p.numel() for p in narrowed.model.parameters()) <= 2 * one


def test_each_member_adapts_from_its_own_weights():
    first = nasx.run(DATA, **THREE)
    second = nasx.run(DATA, start={"run": first.path}, train={"steps": 1, "optimizer": {"lr": 1e-9}}, quiet=True)
    torch.testing.assert_close(dict(second.model.named_parameters()), dict(first.model.named_parameters()))
