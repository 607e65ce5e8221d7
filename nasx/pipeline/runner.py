"""`nasx.run`: from data and settings to a finished run."""

import hashlib
import json
import math
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from rich.console import Console

from nasx import __version__
from nasx.core.errors import NasxError, import_extra
from nasx.pipeline.config import Config, resolve
from nasx.pipeline.folder import Record, RunFolder
from nasx.pipeline.journal import Journal
from nasx.pipeline.pipeline import Pipeline
from nasx.pipeline.result import Run
from nasx.pipeline.summary import show_result, show_task
from nasx.stages.workbench import Workbench
from nasx.tasks.problem import Problem, pose
from nasx.tasks.sources import read_data
from nasx.training.hardware import Hardware


def run(
    data: Any,
    test: Any = None,
    *,
    out: str | Path | None = None,
    config: str | Path | Mapping[str, Any] | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Search, tune, retrain and score. The same call resumes an unfinished run, and never overwrites one.

    `data` and `test` are each a path, a built-in task's name, (x, y), (x, y, groups), a dict of arrays or a torch
    Dataset. `settings` are laid over `config`: budget="10m", seed=1, space="dash", task={"metric": "auroc"}.
    """
    return execute(data, test, out, resolve(config, settings), Console(quiet=quiet), time.monotonic())


def execute(data: Any, test: Any, out: str | Path | None, config: Config, console: Console, started: float) -> Run:
    samples = read_data(data, test, config.task)
    problem = pose(samples, config.task, config.seed)
    record = Record(
        version=__version__,
        id=secrets.token_hex(8),
        data=samples.fingerprint(),
        request=config.as_data(),
        task=problem.task,
    )
    del samples
    folder = RunFolder(Path(out) if out else _default_folder(data, record))
    if not _earlier(folder, record).finished:
        hardware = Hardware.choose(config.device, config.precision, problem.task.targets == "continuous")
        bench = Workbench(problem, hardware, config.batch_size or _batch_size(problem), config.seed)
        show_task(console, config, bench)
        if config.wandb.project:
            import_extra("wandb", "wandb")
        pipeline = Pipeline(config, bench)
        with folder.locked():
            # Another command may have got further while this one was setting up.
            if not (record := _earlier(folder, record)).finished:
                if folder.record.exists():
                    console.print(f"Resuming {folder.path}", markup=False, highlight=False)
                folder.write_record(record)
                with closing(Journal(folder, record, config, console, started)) as journal:
                    pipeline.run(journal)
    result = Run(folder, trust=True)
    show_result(console, result.record, str(folder.path))
    return result


def _earlier(folder: RunFolder, new: Record) -> Record:
    """The record of this same run from an earlier command, or `new` if the folder is unused."""
    if folder.is_free():
        return new
    if not folder.record.is_file():
        raise NasxError(f"{folder.path} exists and is not a nasx run. Choose another --out.")
    old = folder.read_record()
    if old.data != new.data:
        raise NasxError(f"{folder.path} holds a run on other data. Choose another --out.")
    for difference in _differences(Config.parse(old.request).as_data(), new.request):
        raise NasxError(f"{folder.path} holds a run with other settings ({difference}). Choose another --out.")
    return old


def _differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}")
    elif old != new:
        yield f"{path[1:]} was {old}, not {new}"


def _default_folder(data: Any, record: Record) -> Path:
    digest = hashlib.sha256(json.dumps([record.data, record.request]).encode()).hexdigest()
    return Path("runs", f"{Path(data).stem if isinstance(data, str | Path) else 'run'}-{digest[:6]}")


def _batch_size(problem: Problem) -> int:
    """Up to 64, but small enough for 8 steps an epoch, and for large inputs to fit in memory."""
    positions = math.prod(problem.task.signature.size)
    return min(64, max(8, len(problem.train) // 8), max(2, 2**17 // positions), len(problem.train))
