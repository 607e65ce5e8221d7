"""A reproduced table as Markdown and CSV."""

import csv
import io
import itertools
from collections.abc import Iterable

from nasx.reproduction.jobs import Order
from nasx.reproduction.results import Cell
from nasx.reproduction.table import Table


def scale_of(order: Order) -> str:
    changes = ", ".join(f"{key}={value}" for key, value in order.changes.items())
    return f"reduced: {changes}" if changes else "full"


def markdown(table: Table, cells: list[Cell], order: Order) -> str:
    by_row = [list(own) for _, own in itertools.groupby(cells, lambda cell: id(cell.row))]
    scores, costs = [], []
    for own in by_row:
        row, by_task = own[0].row, {cell.column.task: cell for cell in own}
        if row.method:
            scores.append([f"**{row.name}**, nasx", *map(_measured, own)])
            costs.append(
                [f"**{row.name}**, nasx", *("" if c.hours is None else f"{c.hours:.2g}" for c in by_task.values())]
            )
        if row.published:
            scores.append([f"{row.name}, published", *(cell.published for cell in own)])
        if row.published_hours:
            costs.append([f"{row.name}, published", *(str(row.published_hours.get(task, "")) for task in by_task)])
    parts = [
        f"# Table {table.name}: {table.title}",
        f"**At {scale_of(order).replace(':', ' scale:', 1)}. These are not the thesis's settings.**"
        * bool(order.changes),
        _grid(["Method", *(column.label for column in table.columns.values())], scores),
        "nasx's figures are test scores: the mean ± the standard deviation (and the number of seeds). "
        "An empty cell was not run, or not published.",
        "† On data that nasx generated from the same equation, so not comparable with the published figures."
        * any(cell.generated for cell in cells),
        table.note.strip(),
        "## Hours for one run, with search and tuning",
        _grid(["Method", *dict.fromkeys(column.task for column in table.columns.values())], costs),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _measured(cell: Cell) -> str:
    if cell.value is None:
        return ""
    spread = "" if cell.deviation is None else f" ± {cell.deviation:.2g}"
    return f"{cell.value:.4g}{spread} ({len(cell.values)}){' †' * cell.generated}"


def _grid(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows))


def as_csv(cells: list[Cell], order: Order) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["method", "column", "source", "value", "deviation", "seeds", "hours", "data", "scale"])
    for cell in cells:
        place = cell.row.name, cell.column.label
        if cell.runnable:
            about = ["generated" if cell.generated else "published", scale_of(order)] if cell.values else ["", ""]
            writer.writerow([*place, "nasx", cell.value, cell.deviation, len(cell.values), cell.hours, *about])
        if cell.published:
            value, _, deviation = cell.published.partition(" ± ")
            hours = cell.row.published_hours.get(cell.column.task)
            writer.writerow([*place, "published", value, deviation, "", hours, "published", "full"])
    return text.getvalue()
