"""A table of the thesis: what to run for each cell, and what was published there."""

from typing import Literal

from pydantic import JsonValue

from nasx.cells.tables import DataSet
from nasx.core.settings import Settings, read_preset

_ALIASES = {"nas-bench-360": "10.5", "10.6": "10.5", "nas-bench-201": "9.2"}


class Column(Settings):
    label: str
    task: str
    metric: str | None = None
    lookup: DataSet | None = None
    """In place of a metric: the found cell's accuracy in NAS-Bench-201."""
    shown: Literal["as is", "one minus", "percent", "percent error"] = "as is"
    statistic: Literal["mean", "lowest"] = "mean"
    variant: str = ""
    """Fills the {} in a row's method."""
    settings: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies it)

    def show(self, score: float) -> float:
        return {"as is": score, "one minus": 1 - score, "percent": 100 * score, "percent error": 100 - 100 * score}[
            self.shown
        ]


class Row(Settings):
    """Without a `method`, it is another system's and only published."""

    name: str
    method: str | None = None
    searched_on: str | None = None
    """The task to search on, if not the column's."""
    trained_as: str | None = None
    """The column's method that then trains the found cell, unless a lookup scores it."""
    published: dict[str, str] = {}  # noqa: RUF012
    published_hours: dict[str, float] = {}  # noqa: RUF012
    """By task, on the thesis's GPUs."""


class Table(Settings):
    name: str
    title: str
    note: str = ""
    seeds: int = 3
    profile: bool = False
    columns: dict[str, Column]
    rows: tuple[Row, ...]

    @classmethod
    def named(cls, name: str) -> "Table":
        name = _ALIASES.get(name.lower(), name)
        return cls.parse({"name": name.rpartition("/")[2].removesuffix(".yaml")} | read_preset("configs/tables", name))
