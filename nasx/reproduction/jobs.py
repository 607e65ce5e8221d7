"""The runs behind a table's cells."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from nasx.core.errors import NasxError, suggest
from nasx.core.settings import Settings
from nasx.datasets.catalog import methods_of
from nasx.pipeline.config import STAGES, Config
from nasx.pipeline.folder import Record, RunFolder
from nasx.pipeline.request import resolve
from nasx.reproduction.table import Column, Row, Table


class Order(Settings):
    out: Path
    folder: Path | None = None
    tasks: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    seeds: PositiveInt | None = None
    scale: Annotated[float, Field(gt=0, le=1)] = 1.0
    worker: str = "1/1"
    collect: bool = False
    settings: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)

    @property
    def changes(self) -> dict[str, Any]:
        """How its runs differ from the thesis's. The device does not count."""
        own = {key: value for key, value in self.settings.items() if key != "device" and not key.startswith("wandb")}
        return ({"scale": self.scale} if self.scale != 1 else {}) | own

    @property
    def suffix(self) -> str:
        """Keeps reduced runs and tables apart from full ones."""
        return f"-reduced-{_digest(self.changes)}" if self.changes else ""

    def share(self) -> slice:
        found = re.fullmatch(r"(\d+)/(\d+)", self.worker)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise NasxError(f"Cannot read --worker {self.worker}. The second of four workers is 2/4.")
        return slice(int(found[1]) - 1, None, int(found[2]))


@dataclass(frozen=True)
class Job:
    """One run. Cells that need the same one, in any table, share it."""

    order: Order
    task: str
    method: str
    seed: int
    settings: dict[str, Any]
    cell_from: "Job | None" = None

    @property
    def folder(self) -> RunFolder:
        own = f"-{_digest(self.settings)}" if self.settings else ""
        source = f"-from-{self.cell_from.task}-{self.cell_from.method}" if self.cell_from else ""
        return RunFolder(
            self.order.out
            / f"runs{self.order.suffix}"
            / self.task
            / f"{self.method}{source}{own}"
            / f"seed-{self.seed}"
        )

    def finished(self) -> Record | None:
        record = self.folder.read_record() if self.folder.record.exists() else None
        return record if record and record.finished else None

    def config(self) -> Config:
        order = self.order
        cell = {"space.cell": self.cell_from.folder.read_architecture()["notation"]} if self.cell_from else {}
        settings = self.settings | cell | {"seed": self.seed, "source.folder": order.folder} | order.settings
        config = resolve(f"{self.task}/{self.method}", settings, self.task)
        shortened = {}
        for stage in STAGES:
            if (length := getattr(config, stage)).epochs and order.scale < 1:
                # Less than one epoch becomes a part of one.
                epochs = length.epochs * order.scale
                shortened[stage] = length.changed(
                    epochs=max(1, round(epochs)), subsample=length.subsample * min(1, epochs)
                )
        return config.changed(**shortened)


def jobs_of(table: Table, row: Row, column: Column, order: Order) -> list[Job]:
    """One for each seed, or none if nasx has no such cell."""
    method, task = (row.method or "").format(column.variant), row.searched_on or column.task
    transfers = row.searched_on and not column.lookup
    if method not in methods_of(task) or (transfers and row.trained_as not in methods_of(column.task)):
        return []
    jobs = [Job(order, task, method, seed, column.settings) for seed in range(order.seeds or table.seeds)]
    return [Job(order, column.task, str(row.trained_as), job.seed, {}, job) for job in jobs] if transfers else jobs


def chosen_jobs(table: Table, order: Order) -> list[Job]:
    """Those of the tasks and methods that were asked for, with every first seed before any second."""
    cells = [(row, column) for row in table.rows for column in table.columns.values()]
    every = [
        (column.task, (job.cell_from or job).method, job)
        for row, column in cells
        for job in jobs_of(table, row, column, order)
    ]
    for option, wanted, known in (
        ("task", order.tasks, {e[0] for e in every}),
        ("method", order.methods, {e[1] for e in every}),
    ):
        for name in set(wanted) - known:
            raise NasxError(f"Table {table.name} has no {option} {name}. {suggest(name, known)}")
    kept = (
        job for task, method, job in every if task in (order.tasks or [task]) and method in (order.methods or [method])
    )
    return sorted({job.folder.path: job for job in kept}.values(), key=lambda job: job.seed)


def _digest(values: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:6]
