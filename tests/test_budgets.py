"""A budget that is small for the data still buys a trained network."""

import numpy as np
import pytest
from toys import problem, quick_run, toy, weights

import nasx
from nasx.pipeline import budget, steward
from nasx.pipeline.journal import Journal


@pytest.fixture
def slow_steps(monkeypatch):
    monkeypatch.setattr(budget, "seconds_per_step", lambda *_: 100)
    monkeypatch.setattr(Journal, "elapsed", 0.0)


def test_trials_are_scored_on_a_part_of_much_validation_data(monkeypatch):
    seen, assess = [], steward.assess

    def noting(model, bench, split, *others, **keys):
        seen.append(split.samples.y[:])
        return assess(model, bench, split, *others, **keys)

    monkeypatch.setattr(steward, "assess", noting)
    x, y = np.random.default_rng(0).standard_normal((4000, 1, 8)), np.arange(4000) % 200 == 0
    quick_run((x, y), workers=1)
    assert len(seen) == 2 and np.array_equal(*seen) and 60 < len(seen[0]) < 70 and seen[0].any()


def test_scoring_a_large_test_set_does_not_starve_the_training(slow_steps):
    test = toy("regression", 4000)[0]
    run = nasx.run(toy("regression")[0], test, budget=9000, space="none", workers=1, quiet=True, device="cpu")
    assert run.record.steps["race"] > 5 and run.record.steps["train"] > 15 and run.record.members == 1


def test_a_race_too_short_for_all_has_two_finalists_and_resumes_and_repeats(slow_steps, monkeypatch):
    data, settings = toy("dense", 24)[0], {"budget": 8000, "workers": 1, "quiet": True, "device": "cpu"}
    settings["backbone.width"] = 4
    run = nasx.run(data, out="whole", **settings)
    assert [{name.split()[0] for name in names} for names in run.record.rounds] == [{"backbone", "derived"}]
    assert weights(nasx.run(data, config=run.path / "config.yaml", quiet=True)) == weights(run)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(steward, "assess", lambda *_, **__: 1 / 0)
        nasx.run(data, out="broken", **settings)
    assert weights(nasx.run(data, out="broken", **settings)) == weights(run)


def test_one_long_sequence_does_not_size_a_next_step_network():
    x, lengths = np.random.default_rng(0).standard_normal((12, 1, 900)), np.array([900, *[20] * 11])
    data, task = {"x": x, "lengths": lengths}, {"kind": "next_step"}
    assert problem(data, **task).task.signature.size == (60,)
    run = nasx.run(data, task=task, space="none", race={"steps": 1}, train={"steps": 2}, quiet=True)
    assert run.predict(x).shape == x.shape
