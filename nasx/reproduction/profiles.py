"""Performance profiles (Figure 10.8): on what fraction of the tasks each method is within a factor of the best."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from nasx.core.files import staged
from nasx.reproduction.results import Cell

Errors = dict[str, dict[str, float]]


def errors_of(cells: list[Cell]) -> Errors:
    """By curve and task. Of a task's metrics, a row takes the one that it was published in."""
    errors: Errors = {}
    for cell in sorted(cells, key=lambda cell: not cell.published):
        if cell.published:
            errors.setdefault(f"{cell.row.name}, published", {}).setdefault(
                cell.column.task, float(cell.published.split()[0])
            )
        if cell.value is not None:
            errors.setdefault(f"{cell.row.name}, nasx", {}).setdefault(cell.column.task, cell.value)
    return errors


def suboptimalities(errors: Errors) -> dict[str, np.ndarray]:
    """Each error over the task's lowest, sorted, on the tasks that nasx has run. A missing one is infinite."""
    ours = {task for name, own in errors.items() if name.endswith(", nasx") for task in own}
    tasks = sorted(ours or {task for own in errors.values() for task in own})
    table = np.array([[max(own.get(task, np.inf), 1e-12) for task in tasks] for own in errors.values()])
    return {
        name: np.sort(ratios)
        for name, ratios in zip(errors, table / table.min(0), strict=True)
        if ratios.min() < np.inf
    }


def draw(path: Path, cells: list[Cell], title: str) -> None:
    curves, figure = suboptimalities(errors_of(cells)), Figure((9, 4.5), layout="constrained")
    end = 1.2 * max(ratios[np.isfinite(ratios)].max() for ratios in curves.values())
    axes, rows = figure.subplots(), list(dict.fromkeys(name.rpartition(", ")[0] for name in curves))
    for name, ratios in curves.items():
        row, _, source = name.rpartition(", ")
        reached = ratios[np.isfinite(ratios)]
        fractions = np.r_[0 : len(reached) + 1, len(reached)] / len(ratios)
        style = {"linewidth": 2.5} if source == "nasx" else {"linewidth": 1.2, "linestyle": "--"}
        axes.step(
            np.r_[1, reached, end],
            fractions,
            where="post",
            label=name,
            color=colormaps["tab20"](2 * rows.index(row) % 19),
            **style,
        )
    axes.set(
        xscale="log", xlabel="Error, as a multiple of the best", ylabel=f"Fraction of {len(ratios)} tasks", title=title
    )
    figure.legend(loc="outside right upper", fontsize="small")
    with staged(path) as draft:
        figure.savefig(draft, metadata={"Date": None})
