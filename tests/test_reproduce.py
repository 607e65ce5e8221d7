import csv
import itertools
from pathlib import Path

import numpy as np
import pytest
import torch

import nasx
from nasx.core.settings import presets
from nasx.datasets.catalog import TASKS
from nasx.ops import choosing
from nasx.pipeline.config import STAGES
from nasx.pipeline.steward import Steward
from nasx.reproduction.jobs import Job, Order, chosen_jobs, jobs_of
from nasx.reproduction.profiles import suboptimalities
from nasx.reproduction.table import Table

TABLES = [Table.named(name) for name in presets("configs/tables")]
ONE_SEED = Order(out="out", seeds=1)


@pytest.fixture(autouse=True)
def no_timing(monkeypatch):
    """At the benchmarks' shapes, it would take longer than the few steps that are trained."""
    monkeypatch.setattr(choosing, "_fastest", lambda work, rivals, last: rivals[0])
    monkeypatch.setattr(Steward, "_pace", lambda *_: 1)


def briefly(job, folder):
    """The job's own config with one small step in each stage, on a narrow network."""
    config = Job(ONE_SEED, job.task, job.method, 0, job.settings).config()
    values = config.changed(**{s: getattr(config, s).changed(epochs=None) for s in STAGES}).as_data()
    small = {"widen": 1, "depth": 10, "width": 4, "cells": 3, "channels": 8, "blocks": 2}
    values["backbone"] |= {key: value for key, value in small.items() if key in values["backbone"]}
    if "convnext" in job.method:
        values["backbone"]["arguments"] = {"depths": [1, 1, 1, 1], "dims": [8, 8, 8, 8]}
    searches = config.search.retrain and config.space.given is None
    search = {"search.steps": 1} if searches else {}
    values["search"] |= {"batch_size": None, "backbone": {}} | (
        {"samples": 2} if config.search.sampling == "uniform" else {}
    )
    steps = {
        "tune.steps": 1,
        "tune.trials": min(1, config.tune.count),
        "train.steps": 2,
        "batch_size": 2,
        "tune.values.lr": [1e-5],
    }
    run = nasx.run(job.task, config=values, quiet=True, source={"folder": folder}, **steps, **search)
    assert run.record.finished and np.isfinite(run.scores["test"][run.task.metric])
    return run


def one_for_each_row():
    """Every row of every table on its cheapest task, with its own method."""
    cheap = [
        "satellite",
        "jsb-chorales",
        "cifar10",
        "burgers-256",
        "darcy-85",
        "navier-stokes-1e-5",
        "psicov",
        "imagenet",
    ]
    for table, row in ((own, row) for own in TABLES for row in own.rows if row.method):
        jobs = [job for column in table.columns.values() for job in jobs_of(table, row, column, ONE_SEED)]
        yield min(jobs, key=lambda job: cheap.index(job.task) if job.task in cheap else len(cheap))


def others():
    """DASH on every task of NAS-Bench-360, and each backbone or kind of task that those rows leave out."""
    yield from chosen_jobs(Table.named("10.5"), ONE_SEED.changed(methods=("dash",)))
    pairs = (
        "penn-treebank/tcn-xd permuted-mnist/undilated-tcn-xd imagenet/convnext-dash darcy-flow/gaea imagenet/pc-darts"
    )
    yield from (Job(ONE_SEED, *pair.split("/"), 0, {}) for pair in pairs.split())


JOBS = {f"{job.task}/{job.method}": job for job in itertools.chain(one_for_each_row(), others())}


@pytest.mark.parametrize("name", JOBS)
def test_each_row_trains_by_its_own_method(name, published_files):
    run = briefly(JOBS[name], published_files)
    needed = {column.metric for table in TABLES for column in table.columns.values() if column.task == JOBS[name].task}
    assert needed - {None} <= run.scores["test"].keys()


FAMILIES = {task.family: name for name, task in reversed(TASKS.items()) if task.family}


@pytest.mark.parametrize(
    "name", sorted(set(FAMILIES.values()) - {job.task for job in JOBS.values() if "dash" in job.method})
)
def test_every_task_trains_with_dash(name, published_files):
    small = {
        "backbone.width": 4,
        "race.finalists": [],
        "space.kernel_sizes": [3],
        "space.dilations": [1, 2],
        "batch_size": 2,
        "tune.trials": 0,
    }
    run = nasx.run(
        name,
        quiet=True,
        space="dash",
        source={"folder": published_files},
        **small,
        **{"search.steps": 1, "train.steps": 1},
    )
    assert run.architecture["space"] == "dash" and np.isfinite(run.scores["test"][run.task.metric])


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.name)
def test_every_cell_has_a_valid_config(table):
    jobs = chosen_jobs(table, ONE_SEED)
    assert jobs and all((job.cell_from or job).config().seed == 0 for job in jobs)
    assert all(row.published.keys() <= table.columns.keys() for row in table.rows)


def rows_of(pattern):
    (path,) = Path("reproduced").glob(pattern)
    return {
        (row["method"], row["column"], row["source"]): row
        for row in csv.DictReader(path.read_text("utf-8").splitlines())
    }


def test_workers_share_a_table_that_resumes_and_is_labelled(cli, published_files):
    arguments = (
        "reproduce",
        "10.3",
        "--data",
        published_files,
        "--tasks",
        "jsb-chorales",
        "--methods",
        "tcn",
        "--scale",
        "0.02",
    )
    assert cli(*arguments, "--worker", "2/3")[0] == 0
    assert rows_of("table-10.3-reduced-*.csv")["TCN", "JSB Chorales", "nasx"]["seeds"] == "1"
    status, printed, _ = cli(*arguments)
    assert status == 0 and "seed 0" in printed and "tcn seed 1" not in printed and "At reduced scale" in printed
    rows, runs = rows_of("table-10.3-reduced-*.csv"), [nasx.load(path) for path in Path("reproduced").rglob("seed-*")]
    scores, ours = [run.scores["test"]["nll"] for run in runs], rows["TCN", "JSB Chorales", "nasx"]
    assert (float(ours["value"]), float(ours["deviation"])) == pytest.approx((np.mean(scores), np.std(scores, ddof=1)))
    assert ours["scale"] == "reduced: scale=0.02" and runs[0].record.steps == {"train": 8}
    assert (
        rows["TCN", "Nottingham", "nasx"]["value"] == "" and rows["TCN", "Nottingham", "published"]["value"] == "2.97"
    )
    assert cli("reproduce", "10.3", "--collect")[0] == 0
    assert rows_of("table-10.3.csv")["TCN", "JSB Chorales", "nasx"]["value"] == ""


def test_generated_data_is_marked(cli):
    settings = "source.samples=8", "source.grid=64", "train.steps=1", "backbone.width=4"
    assert cli("reproduce", "10.11", "--tasks", "burgers-256", "--methods", "fno", "--seeds", "1", *settings)[0] == 0
    assert rows_of("*.csv")["FNO", "s = 256", "nasx"]["data"] == "generated"
    assert "(1) †" in next(Path("reproduced").glob("*.md")).read_text("utf-8")


def test_a_failed_run_leaves_its_cell_empty_and_the_others_go_on(cli, published_files):
    Path("mine").mkdir()
    for name in ("satellite_train.npy", "satellite_test.npy"):
        Path("mine", name).symlink_to(published_files / name)
    Path("mine/challenge2017.pkl").write_text("<html>")
    arguments = "--tasks", "ecg,satellite", "--methods", "wrn", "--seeds", "1", "train.steps=1"
    status, _, message = cli("reproduce", "nas-bench-360", "--data", "mine", *arguments)
    assert status == 2 and "ecg wrn seed 0" in message and "web page" in message
    rows = rows_of("*.csv")
    assert rows["WRN", "Satellite, %", "nasx"]["value"] and not rows["WRN", "ECG, 1 - F1 by recording", "nasx"]["value"]
    assert "WRN, nasx" in next(Path("reproduced").glob("*.svg")).read_text("utf-8")


def test_one_search_fills_a_row_of_lookups(cli, published_files):
    names = ["skip_connect", "nor_conv_1x1", "nor_conv_3x3", "avg_pool_3x3"]
    cells = ("|{}~0|+|{}~0|{}~1|+|{}~0|{}~1|{}~2|".format(*own) for own in itertools.product(names, repeat=6))
    Path("mine").mkdir()
    Path("mine/cifar-10-batches-py").symlink_to(published_files / "cifar-10-batches-py")
    arguments = (
        "reproduce",
        "9.2",
        "--data",
        "mine",
        "--tasks",
        "cifar10",
        "--methods",
        "nb201-gaea-erm",
        "--seeds",
        "1",
    )
    assert "Fetch NATS-tss" in cli(*arguments)[2]
    header = "arch,cifar10_test_200ep,cifar100_test_200ep,imagenet16_test_200ep\n"
    Path("mine/nasbench201.csv").write_text(header + "".join(f"{cell},90,70,40\n" for cell in cells))
    assert cli(*arguments, "search.steps=1", "backbone.cells=3")[0] == 0
    found = [(key[0], row["value"]) for key, row in rows_of("*.csv").items() if key[2] == "nasx" and row["value"]]
    assert [value for _, value in found] == ["90.0", "70.0", "40.0", "90.0"] and found[0][0].endswith("on CIFAR-10")


def test_a_cell_found_on_cifar_is_the_one_trained_on_imagenet():
    (job,) = (job for job in chosen_jobs(Table.named("9.1"), ONE_SEED.changed(methods=("pc-darts",))) if job.cell_from)
    found = nasx.derive(nasx.supernet("darts", torch.zeros(2, 3, 8, 8), 10, cells=3))
    job.cell_from.folder.write_architecture(found)
    assert job.config().space.given["cells"] == found["cells"] and job.config().backbone.stem == "imagenet"


def test_performance_profiles_by_hand():
    curves = suboptimalities({"a, nasx": {"s": 2, "t": 3}, "b, published": {"s": 1, "u": 9}, "c, published": {"u": 1}})
    assert {name: ratios.tolist() for name, ratios in curves.items()} == {
        "a, nasx": [1, 2],
        "b, published": [1, np.inf],
    }
