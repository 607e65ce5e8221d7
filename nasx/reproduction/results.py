"""What the finished runs say about each cell."""

import functools
import statistics
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from nasx.cells.tables import DataSet, open_table
from nasx.core.errors import NasxError
from nasx.data.settings import SourceSettings
from nasx.datasets.shelf import Shelf
from nasx.reproduction.jobs import Job, Order, jobs_of
from nasx.reproduction.table import Column, Row, Table
from nasx.spaces.cells import unpacked

_NATS_FILES = ("NATS-tss-v1_0-3ffb9-simple*", "NATS-tss-v1_0-3ffb9.pickle.pbz2", "nasbench201.csv")
_open_table = functools.lru_cache(maxsize=3)(open_table)


@dataclass(frozen=True)
class Cell:
    row: Row
    key: str
    column: Column
    runnable: bool
    values: list[float]
    hours: float | None
    generated: bool

    @property
    def published(self) -> str:
        return self.row.published.get(self.key, "")

    @property
    def value(self) -> float | None:
        return (
            None
            if not self.values
            else min(self.values)
            if self.column.statistic == "lowest"
            else statistics.fmean(self.values)
        )

    @property
    def deviation(self) -> float | None:
        return statistics.stdev(self.values) if len(self.values) > 1 and self.column.statistic == "mean" else None


def cells_of(table: Table, order: Order) -> list[Cell]:
    cells = []
    for row in table.rows:
        for key, column in table.columns.items():
            jobs = jobs_of(table, row, column, order)
            done = [(job, record) for job in jobs if (record := job.finished())]
            scores = (
                _looked_up(job, column.lookup) if column.lookup else record.scores["test"].get(str(column.metric))
                for job, record in done
            )
            values = [column.show(score) for score in scores if score is not None]
            hours = statistics.fmean(record.seconds["total"] / 3600 for _, record in done) if done else None
            cells.append(Cell(row, key, column, bool(jobs), values, hours, any(record.generated for _, record in done)))
    return cells


def benchmark_file(order: Order) -> Path:
    shelf = Shelf("nas-bench-201", SourceSettings(folder=order.folder), Console(quiet=True))
    for path in filter(None, map(shelf.find, _NATS_FILES)):
        return path
    raise NasxError(
        f"This table looks its cells up in NATS-Bench. Fetch {_NATS_FILES[1]} by the link at "
        f"https://github.com/D-X-Y/NATS-Bench, and put it in {order.folder or shelf.cache}."
    )


def _looked_up(job: Job, data_set: DataSet) -> float | None:
    graph, cells = unpacked(job.folder.read_architecture())
    return _open_table(benchmark_file(job.order), graph, data_set)(cells)
