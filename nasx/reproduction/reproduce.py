"""`nasx reproduce`: run what a table still lacks, and write it."""

import time
from pathlib import Path

from rich.console import Console
from rich.markdown import Markdown

from nasx.core.errors import NasxError
from nasx.core.files import write_text
from nasx.pipeline.request import Request
from nasx.pipeline.runner import execute
from nasx.reproduction import profiles
from nasx.reproduction.jobs import Job, Order, chosen_jobs
from nasx.reproduction.results import benchmark_file, cells_of
from nasx.reproduction.table import Table
from nasx.reproduction.writing import as_csv, markdown, scale_of
from nasx.training.team import Team

__all__ = ["Order", "reproduce"]


def reproduce(name: str, order: Order, console: Console) -> None:
    """A run that fails leaves its cell empty, and the others go on."""
    table, team = Table.named(name), Team.join()
    console = console if team.leads else Console(quiet=True)
    jobs, failures = [] if order.collect else chosen_jobs(table, order)[order.share()], dict[str, list[str]]()
    if any(column.lookup for column in table.columns.values()) and jobs:
        benchmark_file(order)
    for job in jobs:
        (job.cell_from or job).config()
    for number, job in enumerate(jobs, 1):
        label = f"{job.task} {job.method} seed {job.seed}"
        if not team.from_leader(job.finished):
            console.rule(f"{number} of {len(jobs)}: {label}")
            try:
                _run(job, console)
            except NasxError as error:
                console.print(f"Failed: {error}", markup=False, highlight=False)
                failures.setdefault(str(error), []).append(label)
            team.from_leader(lambda: _write(table, order))
    path = team.from_leader(lambda: _write(table, order))
    if team.leads:
        console.print(Markdown(path.read_text(encoding="utf-8")), f"Wrote {path} and its .csv", markup=False)
    if failures:
        raise NasxError(
            "Some runs failed." + "".join(f"\n  {', '.join(own)}: {cause}" for cause, own in failures.items())
        )


def _run(job: Job, console: Console) -> None:
    for own in filter(None, (job.cell_from, job)):
        execute(own.task, None, own.folder.path, Request.of(own.config().as_data(), {}), console, time.monotonic())


def _write(table: Table, order: Order) -> Path:
    cells, stem = cells_of(table, order), f"table-{table.name}{order.suffix}"
    write_text(order.out / f"{stem}.csv", as_csv(cells, order))
    write_text(path := order.out / f"{stem}.md", markdown(table, cells, order))
    if table.profile:
        profiles.draw(order.out / f"{stem}.svg", cells, f"{table.title} ({scale_of(order)})")
    return path
