"""Trainings that run side by side in forked processes."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from toys import toy, weights

import nasx
from nasx.data import rows
from nasx.pipeline import budget, workers
from nasx.pipeline.folder import RunFolder
from nasx.pipeline.journal import Journal
from nasx.pipeline.pipeline import Pipeline
from nasx.training.evaluation import error_of
from nasx.training.trainer import Trainer

pytestmark = pytest.mark.skipif(sys.platform != "linux" or torch.cuda.is_available(), reason="needs to fork")
DATA = toy("text labels")[0]
BRIEF = {"search.steps": 2, "race.steps": 2, "train.steps": 6, "train.members": 3, "backbone.width": 4}
MEMBERS = {"space": "none", "race.finalists": [], "tune.trials": 0, "backbone.width": 4, "train.members": 2}


@pytest.fixture
def four_threads():
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(1)


def outcome(run):
    losses = sorted((entry["stage"], entry["step"], entry["loss"]) for entry in RunFolder(run.path).read_metrics())
    trials = [(name, trial.scores) for name, trial in run.record.trials.items()]
    return weights(run), losses, trials, run.record.seconds.keys(), {path.name for path in run.path.iterdir()}


def test_workers_give_the_run_of_one_process(capsys):
    together = nasx.run(DATA, out="together", workers=2, **BRIEF)
    assert capsys.readouterr().out.count(" 6/6 loss") == 7
    at_once = {("linear" in name, trial.at_once) for name, trial in together.record.trials.items()}
    assert at_once == {(False, 2), (True, 1)}
    assert outcome(together) == outcome(nasx.run(DATA, out="alone", quiet=True, **BRIEF))


def places(monkeypatch, **settings):
    """The process and the threads of each training."""
    fit = Journal.fit

    def noting(journal, name, *arguments):
        if not (path := Path(name)).exists():
            path.write_text(f"{os.getpid()} {torch.get_num_threads()}")
        fit(journal, name, *arguments)

    monkeypatch.setattr(Journal, "fit", noting)
    nasx.run(DATA, quiet=True, **MEMBERS | {"train.steps": 2} | settings)
    return [tuple(map(int, path.read_text().split())) for path in sorted(Path().glob("train *"))]


def test_the_threads_are_shared_out_even_after_this_process_has_used_them(monkeypatch, four_threads):
    torch.ones(2**20).sum()
    processes, threads = zip(*places(monkeypatch, **{"train.members": 6}), strict=True)
    assert threads == (1, 1, 1, 1, 2, 2) and os.getpid() not in processes


@pytest.mark.parametrize("shortage", [(workers, "memory_limit", lambda: 2**29), (rows, "_MOST_HELD", 100)])
def test_without_the_memory_there_is_one_process(monkeypatch, four_threads, shortage):
    monkeypatch.setattr(*shortage)
    assert places(monkeypatch) == [(os.getpid(), 4)] * 2


def test_workers_that_cannot_be_had_are_refused(monkeypatch):
    monkeypatch.setattr(rows, "_MOST_HELD", 100)
    with pytest.raises(nasx.NasxError, match="workers=2 needs data that is held in memory"):
        nasx.run(DATA, out="run", quiet=True, workers=2, **BRIEF)
    assert not Path("run").exists()


def test_a_budget_goes_twice_as_far(monkeypatch):
    monkeypatch.setattr(budget, "seconds_per_step", lambda *_: 100)
    steps = [nasx.run(DATA, out=str(n), quiet=True, budget=1350, workers=n, **MEMBERS).record.steps for n in (1, 2)]
    assert steps == [{"train": 6}, {"train": 12}]


@pytest.mark.parametrize(
    ("accident", "error", "message"),
    [
        (lambda: 1 / 0, ZeroDivisionError, "In a worker process"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), nasx.NasxError, "A worker process was killed"),
    ],
)
def test_an_accident_in_a_worker_stops_the_run_which_resumes(monkeypatch, accident, error, message):
    settings, take = MEMBERS | {"train.steps": 70, "quiet": True}, Trainer._take
    with monkeypatch.context() as patch, pytest.raises(error, match=message):
        patch.setattr(Trainer, "_take", lambda own, update: accident() if own.step == 65 else take(own, update))
        nasx.run(DATA, out="broken", workers=2, **settings)
    assert outcome(nasx.run(DATA, out="broken", **settings)) == outcome(nasx.run(DATA, out="whole", **settings))


def test_signals_reach_the_workers_and_none_outlives_the_run():
    np.savez("data.npz", x=DATA[0], y=DATA[1])
    settings, folder = MEMBERS | {"train.steps": 600, "workers": 2}, RunFolder(Path("broken"))
    command = [sys.executable, "-m", "nasx", "run", "data.npz", "--out", "broken"]
    command += [f"{key}={value}" for key, value in settings.items()]
    for send, number, status in [
        (os.kill, signal.SIGKILL, -signal.SIGKILL),
        (os.killpg, signal.SIGINT, 130),
        (os.kill, signal.SIGTERM, -signal.SIGTERM),
    ]:
        pipes, began = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}, time.time()
        seen = max((entry["seconds"] for entry in folder.read_metrics()), default=0)
        process = subprocess.Popen(command, start_new_session=True, preexec_fn=hear_ctrl_c, **pipes)
        while len({entry["stage"] for entry in folder.read_metrics() if entry["seconds"] > seen}) < 2:
            assert process.poll() is None and time.time() < began + 120
            time.sleep(0.05)
        send(process.pid, number)
        # The pipes stay open for as long as any worker lives.
        printed, errors = process.communicate(timeout=60)
        assert (process.returncode, errors) == (status, "")
        assert number == signal.SIGKILL or all(f"Saved train {n} at step" in printed for n in (1, 2))
    runs = (nasx.run("data.npz", out=out, quiet=True, **settings) for out in ("broken", "whole"))
    assert outcome(next(runs)) == outcome(next(runs))


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_tuning_that_resumes_with_other_workers_keeps_settings_that_it_tried(monkeypatch):
    settings = MEMBERS | {"tune": {"sampler": "tpe", "trials": 6, "steps": 2}, "train.steps": 1, "quiet": True}
    with pytest.raises(nasx.NasxError, match="something to tune"):
        nasx.run(DATA, **settings)
    settings["tune.values.lr"] = [1e-3, 1e-1]
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Pipeline, "_train", lambda *_: 1 / 0)
        nasx.run(DATA, out="run", workers=3, **settings)
    record = nasx.run(DATA, out="run", **settings).record
    assert record.tuned == min(record.trials.values(), key=lambda trial: error_of(trial.scores, record.task)).settings
