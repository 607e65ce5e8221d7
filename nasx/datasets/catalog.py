"""Built-in tasks by name, and the configs that go with them."""

import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from nasx.core.errors import NasxError, suggest
from nasx.core.settings import presets, read_preset
from nasx.data.samples import Data
from nasx.data.settings import SourceSettings
from nasx.datasets.shelf import Shelf


@dataclass(frozen=True)
class BuiltIn:
    loader: str
    """As module:function in this package, which is imported only when needed."""
    family: str | None
    """The file in configs/tasks that holds its defaults and its methods."""
    arguments: tuple[Any, ...] = ()


TASKS = {
    "long-range": BuiltIn("long_range:long_range", None),
    "cifar100": BuiltIn("images:cifar100", "cifar100"),
    "spherical": BuiltIn("images:spherical", "spherical"),
    "darcy-flow": BuiltIn("pdes:darcy_flow", "darcy-flow"),
    "psicov": BuiltIn("psicov:psicov", "psicov"),
    "cosmic": BuiltIn("cosmic:cosmic", "cosmic"),
    "ninapro": BuiltIn("signals:ninapro", "ninapro"),
    "fsd50k": BuiltIn("fsd50k:fsd50k", "fsd50k"),
    "ecg": BuiltIn("signals:ecg", "ecg"),
    "satellite": BuiltIn("signals:satellite", "satellite"),
    "deepsea": BuiltIn("signals:deepsea", "deepsea"),
    "cifar10": BuiltIn("images:cifar10", "cifar10"),
    "permuted-cifar10": BuiltIn("images:permuted_cifar10", "permuted-cifar10"),
    "imagenet16-120": BuiltIn("images:imagenet16", "imagenet16-120"),
    "imagenet": BuiltIn("imagenet:imagenet", "imagenet"),
    **{f"burgers-{n}": BuiltIn("pdes:burgers", "burgers", (n,)) for n in (256, 512, 1024, 2048, 4096, 8192)},
    **{f"darcy-{420 // step + 1}": BuiltIn("pdes:darcy", "darcy", (step,)) for step in (5, 4, 3, 2, 1)},
    "navier-stokes-1e-4": BuiltIn("pdes:navier_stokes", "navier-stokes", (1e-4,)),
    "navier-stokes-1e-5": BuiltIn("pdes:navier_stokes", "navier-stokes", (1e-5,)),
    "jsb-chorales": BuiltIn("sequences:music", "jsb-chorales", ("JSB_Chorales.mat",)),
    "nottingham": BuiltIn("sequences:music", "nottingham", ("Nottingham.mat",)),
    "permuted-mnist": BuiltIn("sequences:permuted_mnist", "permuted-mnist"),
    "penn-treebank": BuiltIn("sequences:penn_treebank", "penn-treebank"),
}


def built_in(data: Any) -> str | None:
    """The task that `data` names. A file or a folder of that name is ./NAME."""
    return data if isinstance(data, str) and data in TASKS else None


def load_built_in(name: str, settings: SourceSettings, console: Console) -> Data:
    module, function = TASKS[name].loader.split(":")
    for key in () if module == "pdes" else filter(settings.differs, ("generate", "samples", "grid")):
        raise NasxError(f"source.{key} is only for the PDE tasks, whose data can be generated.")
    with Shelf(name, settings, console) as shelf:
        return getattr(importlib.import_module(f"nasx.datasets.{module}"), function)(shelf, *TASKS[name].arguments)


def task_defaults(name: str) -> dict[str, Any]:
    family = TASKS[name].family
    return read_preset("configs/tasks", family).get("defaults", {}) if family else {}


def methods_of(name: str) -> dict[str, Any]:
    """The configs of a task, or of a family of tasks."""
    family = TASKS[name].family if name in TASKS else name
    return read_preset("configs/tasks", family)["methods"] if family in presets("configs/tasks") else {}


def read_config(name: str | Path) -> dict[str, Any]:
    """A shipped config, a task's as TASK/METHOD, or the user's file."""
    task, _, method = str(name).partition("/")
    if method and not Path(name).is_file() and (methods := methods_of(task)):
        if method not in methods:
            raise NasxError(f"The task {task} has no config {method}. {suggest(method, methods)}")
        return methods[method]
    return read_preset("configs", name)
