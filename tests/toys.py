"""Small data sets, and settings that train on them in a moment."""

from dataclasses import replace

import numpy as np
import pytest

import nasx
from nasx.data.settings import TaskSettings
from nasx.data.sources import read_data, read_held_out
from nasx.tasks.problem import pose

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
QUICK = {
    "backbone": {"name": "wrn", "depth": 10},
    "search.steps": 3,
    "tune.steps": 2,
    "tune.values.lr": [0.01, 0.003],
    "train.steps": 6,
    "batch_size": 8,
    "device": "cpu",
}
QUICK_ARGUMENTS = [
    "backbone=wrn",
    "backbone.depth=10",
    "search.steps=3",
    "tune.trials=0",
    "train.steps=4",
    "batch_size=8",
]


def quick_run(data, test=None, out=None, **settings):
    return nasx.run(data, test, out=out, config=QUICK, quiet=True, **settings)


def raced(data, test=None, **settings):
    """The default run, with a few steps for each stage."""
    brief = {"search.steps": 2, "race.steps": 1, "train.steps": 3, "device": "cpu"}
    return nasx.run(data, test, config=brief, quiet=True, **settings)


def problem(data, test=None, **settings):
    settings = TaskSettings.parse({key.removeprefix("task."): value for key, value in settings.items()})
    data = read_data(data, settings)
    return pose(data if test is None else replace(data, test=read_held_out(test, settings, data.form)), settings, 0)


def weights(run):
    return (run.path / "model.safetensors").read_bytes()


def toy(name, count=48):
    """(x, y) and the settings that it needs."""
    random = np.random.default_rng(0)
    signal = (100 * random.standard_normal((count, 2, 20)) + 300).astype(np.int16)
    image = random.integers(0, 256, (count, 3, 9, 12), dtype=np.uint8)
    volume = random.standard_normal((count, 1, 5, 6, 7))
    classes = np.arange(count) % 3
    next_step = {"task.kind": "next_step"}
    return {
        "text labels": ((signal, np.array(["é", '"""', "=1+1"])[classes]), {}),
        "no channel axis": ((signal[:, 0], np.array([-7, 3, 40])[classes][:, None]), {}),
        "channels last": ((image.transpose(0, 2, 3, 1), classes > 0), {"task.channels": "last"}),
        "volumes": ((volume, classes), {}),
        "multilabel": ((signal, signal[:, 0, :4] > 300), {}),
        "regression": ((signal, 1000 + signal.mean((1, 2))), {}),
        "several targets": ((image, image.mean((2, 3))), {}),
        "dense": ((image, np.sqrt(image[:, :2] + 0.5)), {}),
        "dense last": ((image.transpose(0, 2, 3, 1), image.mean(1)), {"task.channels": "last"}),
        "segmentation": ((image, image[:, 0] // 100), {}),
        "next value": ((signal.astype(float), None), next_step),
        "next notes": ((signal > 300, None), next_step),
        "next token": ((random.integers(2, 7, (count, 20)), None), next_step),
    }[name]


KINDS = {
    "text labels": "classification",
    "no channel axis": "classification",
    "channels last": "classification",
    "volumes": "classification",
    "multilabel": "multilabel",
    "regression": "regression",
    "several targets": "regression",
    "dense": "dense",
    "dense last": "dense",
    "segmentation": "segmentation",
    "next value": "next_step",
    "next notes": "next_step",
    "next token": "next_step",
}
