"""`nasx.run`: from data and settings to a finished run."""

import errno
import hashlib
import json
import math
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.console import Console

from nasx import __version__
from nasx.core.errors import NasxError
from nasx.data.samples import Data
from nasx.data.sources import read_data, read_held_out
from nasx.datasets.catalog import built_in, load_built_in
from nasx.ops import memory
from nasx.pipeline.config import Config
from nasx.pipeline.defaults import defaults_for
from nasx.pipeline.folder import Record, RunFolder
from nasx.pipeline.journal import Journal
from nasx.pipeline.pipeline import Pipeline
from nasx.pipeline.plan import Plan
from nasx.pipeline.preflight import preflight
from nasx.pipeline.request import Request
from nasx.pipeline.result import Run
from nasx.pipeline.starting import Start
from nasx.pipeline.summary import show_result, show_task
from nasx.stages.workbench import Workbench
from nasx.tasks.problem import Problem, pose
from nasx.training.hardware import Hardware
from nasx.training.team import Team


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
    request = Request.of(config, settings, built_in(data))
    return Run(execute(data, test, out, request, Console(quiet=quiet), time.monotonic()), trust=True)


def execute(
    data: Any, test: Any, out: str | Path | None, request: Request, console: Console, started: float
) -> RunFolder:
    team, config = Team.join(), request.before_the_data()
    console = console if team.leads else Console(quiet=True)
    samples = _read(data, test, config, console)
    start = Start(config.start.run, config.start.trust) if config.start.run else None
    problem = pose(samples, config.task, config.seed, start.run.task if start else None)
    hardware = Hardware.choose(config.device, config.precision, problem.task.targets == "continuous", team)
    if start:
        config = request.resolve(start.defaults(len(problem.whole)))
    elif not request.names_backbone:
        config = request.resolve(defaults_for(problem, config, not request.names_space, hardware.device.type == "cuda"))
        problem = problem.with_loss(config.task.loss)
    if len(set(team.gathered((problem.digest, str(_request(config)))))) > 1:
        raise NasxError("The processes of this run were given different data or settings.")
    record = Record(
        version=__version__,
        id=secrets.token_hex(8),
        data=problem.digest + (start.digest if start else ""),
        generated=samples.generated,
        notes=problem.notes,
        request=config.as_data(),
        task=problem.task,
        methods=config.methods,
    )
    folder = RunFolder(Path(out) if out else _default_folder(data, record.data, config))
    if not team.from_leader(lambda: earlier_record(folder, record, config).finished):
        bench = Workbench(problem, hardware, config.batch_size or _batch_size(problem), config.seed)
        show_task(console, config, bench)
        memory.keep_freed_memory()
        try:
            _work(Plan(config, bench, start), folder, record, console, started)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise NasxError(
                f"The disk of {folder.path} is full. Make room, and the same command resumes the run."
            ) from None
        finally:
            memory.release()
    team.from_leader(lambda: show_result(console, folder.read_record(), str(folder.path)))
    return folder


def _read(data: Any, test: Any, config: Config, console: Console) -> Data:
    if name := built_in(data):
        samples = load_built_in(name, config.source, console)
    elif config.differs("source"):
        raise NasxError("--data and the settings under `source` are only for built-in tasks.")
    else:
        samples = read_data(data, config.task)
    return samples if test is None else replace(samples, test=read_held_out(test, config.task, samples.form))


def _work(plan: Plan, folder: RunFolder, new: Record, console: Console, started: float) -> None:
    checked, team = preflight(plan), plan.bench.hardware.team
    with ExitStack() as held:

        def claim() -> Record:
            held.enter_context(folder.locked())
            # Another command may have got further while this one was setting up.
            if not (record := earlier_record(folder, new, plan.config)).finished:
                if record is not new:
                    console.print(f"Resuming {folder.path}", markup=False, highlight=False)
                folder.tidy()
                folder.write_record(record)
            return record

        if not (record := team.from_leader(claim)).finished:
            journal = held.enter_context(closing(Journal(folder, record, plan.config, console, started, team)))
            Pipeline(plan, checked, journal).run()


def earlier_record(folder: RunFolder, new: Record, config: Config) -> Record:
    """The record of this same run from an earlier command, or `new` if the folder is unused."""
    if folder.is_free():
        return new
    if not folder.record.is_file():
        raise NasxError(f"{folder.path} exists and is not a nasx run. Choose another --out.")
    old = folder.read_record()
    if old.data != new.data:
        raise NasxError(f"{folder.path} holds a run on other data. Choose another --out.")
    for difference in _differences(_request(Config.parse(old.request)), _request(config)):
        raise NasxError(f"{folder.path} holds a run with other settings ({difference}). Choose another --out.")
    return old


def _request(config: Config) -> dict[str, Any]:
    """The settings that make a run what it is. Where its files lie is not one, nor how many processes work on it."""
    return config.changed(source=config.source.changed(folder=None), workers="auto").as_data()


def _differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}")
    elif old != new:
        yield f"{path[1:]} was {old}, not {new}"


def _default_folder(data: Any, data_digest: str, config: Config) -> Path:
    digest = hashlib.sha256(json.dumps([data_digest, _request(config)]).encode()).hexdigest()
    return Path("runs", f"{Path(data).name.split('.')[0] if isinstance(data, str | Path) else 'run'}-{digest[:6]}")


def _batch_size(problem: Problem) -> int:
    """Up to 64, but small enough for 8 steps an epoch, and for large inputs to fit in memory."""
    positions = math.prod(problem.task.signature.size)
    return min(64, max(8, len(problem.train) // 8), max(2, 2**17 // positions), len(problem.train))
