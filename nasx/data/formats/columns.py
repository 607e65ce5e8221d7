"""Which columns of a table are its inputs, its targets and its groups."""

import re
from collections.abc import Container
from pathlib import Path

import numpy as np

from nasx.core.errors import NasxError, suggest
from nasx.data.contents import GROUP_NAMES, TARGET_NAMES, spelling
from nasx.data.formats.dialect import MISSING, is_number
from nasx.data.settings import Column, Form, TaskSettings

_ROW_NAMES = ("index", "unnamed:0", "name", "file", "filename", "sample", "sampleid", "indexlevel0")
_NO_INPUTS = {*_ROW_NAMES, *map(spelling, GROUP_NAMES)}
# As in id, "Trial ID" and imageId, but not in lipid.
_ENDS_IN_ID = re.compile(r"(?i:(^|[\W_])ids?)$|[a-z]I[Dd]$")


class Head:
    """The first rows of a table, as text. `names` is None if it has no header."""

    def __init__(self, path: Path, rows: list[list[str]], header: bool | None, settings: TaskSettings) -> None:
        self.path, self.settings = path, settings
        has_header = _looks_like_header(rows, settings) if header is None else header
        self.names = tuple(rows[0]) if has_header else None
        if not rows[has_header:]:
            raise NasxError(f"{path} has a header but no samples.")
        self.columns = list(zip(*rows[has_header:], strict=True))

    def form(self) -> Form:
        """For the training data."""
        settings = self.settings
        dropped = {self._place(column, "task.drop") for column in settings.drop}
        given = settings.y if isinstance(settings.y, tuple) else (settings.y,) * settings.differs("y")
        targets = tuple(self._place(column, "task.y") for column in given)
        group = self._group(targets)
        rest = [i for i in range(len(self.columns)) if i not in {group, *dropped, *targets} and not self._is_filler(i)]
        if not targets and settings.kind != "next_step":
            targets = (self._target(rest),)
        inputs = tuple(i for i in rest if i not in targets)
        if not inputs:
            raise NasxError(f"{self.path} has no column of inputs.")
        return Form(names=self.names, width=len(self.columns), inputs=inputs, targets=targets, group=group)

    def form_like(self, trained: Form, labelled: bool) -> Form:
        """For other data: by name if both have a header, and otherwise by position."""
        assert trained.inputs
        if self.names and trained.names and len(set(trained.names)) == len(trained.names):
            wanted = [trained.names[i] for i in (*trained.inputs, *trained.targets * labelled)]
            places = [self._place(name, "the training data") for name in wanted]
            group = None if trained.group is None else self._named((trained.names[trained.group],))
            count = len(trained.inputs)
            return trained.changed(inputs=tuple(places[:count]), targets=tuple(places[count:]), group=group)
        if len(self.columns) == trained.width:
            return trained if labelled else trained.changed(targets=(), group=None)
        used = [i for i in range(len(self.columns)) if not self._is_filler(i)]
        if len(used) != len(trained.inputs) or labelled:
            raise NasxError(f"{self.path} has {len(self.columns)} columns, but the training data had {trained.width}.")
        return trained.changed(inputs=tuple(used), targets=(), group=None)

    def describe(self, place: int) -> str:
        return f"column {self.names[place]!r}" if self.names else f"column {place} (counting from 0)"

    def _group(self, targets: tuple[int, ...]) -> int | None:
        if (wanted := self.settings.groups) is None:
            return self._named(GROUP_NAMES, but=targets)
        return None if wanted is False else self._place(wanted, "task.groups")

    def _place(self, column: Column, setting: str) -> int:
        if (place := self._named((str(column),))) is not None and (isinstance(column, str) or not self._fits(column)):
            return place
        if isinstance(column, int) and self._fits(column):
            return column % len(self.columns)
        advice = suggest(str(column), self.names[:50]) if self.names and isinstance(column, str) else ""
        advice = advice or f"It has {len(self.columns)} columns, which are counted from 0."
        raise NasxError(f"{self.path} has no column {column!r}, which {setting} names. {advice}")

    def _fits(self, place: int) -> bool:
        return -len(self.columns) <= place < len(self.columns)

    def _named(self, names: tuple[str, ...], but: Container[int] = ()) -> int | None:
        if self.names and len(names) == 1 and self.names.count(names[0]) == 1:
            return self.names.index(names[0])
        spellings = set(map(spelling, names))
        found = [i for i, name in enumerate(self.names or ()) if spelling(name) in spellings and i not in but]
        if len(found) > 1:
            raise NasxError(
                f"{self.path} has both {self.describe(found[0])} and {self.describe(found[1])}. "
                "Say which you mean with task.y or task.groups, and leave out the other with task.drop."
            )
        return found[0] if found else None

    def _is_filler(self, place: int) -> bool:
        """Row numbers, names and IDs would let a network tell the classes of a sorted file apart."""
        cells = self.columns[place]
        if not self.names:
            return (place == 0 and _counts_rows(cells)) or (place == len(self.columns) - 1 and not any(cells))
        if not (name := spelling(self.names[place])):
            return place == 0 or not any(cells)
        counts = place == 0 and name not in TARGET_NAMES and _counts_rows(cells)
        return counts or name in _NO_INPUTS or bool(_ENDS_IN_ID.search(self.names[place]))

    def _target(self, places: list[int]) -> int:
        if (named := self._named(TARGET_NAMES)) in places:
            return int(named or 0)
        texts = [i for i in places if not _is_numeric(self.columns[i])]
        ends = [i for i in (places[0], places[-1]) if _is_whole(self.columns[i])] if places else []
        if len(texts) == 1 or (not texts and len(ends) == 1 and sum(_is_whole(self.columns[i]) for i in places) == 1):
            return (texts or ends)[0]
        if not texts and not self.names and self.path.name.split(".")[0].endswith(("_TRAIN", "_TEST")):
            return 0  # The UCR archive's layout.
        raise NasxError(
            f"Cannot tell which column of {self.path} holds the targets. Name it, as in task.y=diagnosis, "
            "or give its position: task.y=0 for the first, task.y=-1 for the last."
        )


def _counts_rows(cells: tuple[str, ...]) -> bool:
    if len(cells) < 8 or not all(cell.isdecimal() for cell in cells):
        return False
    return len({int(cell) - row for row, cell in enumerate(cells)}) == 1


def _is_numeric(cells: tuple[str, ...]) -> bool:
    """Mostly so: a stray word is reported later, with its row."""
    present = [cell for cell in cells if cell not in MISSING]
    return not present or 2 * sum(is_number(cell) or cell.lower() in ("true", "false") for cell in present) > len(
        present
    )


def _is_whole(cells: tuple[str, ...]) -> bool:
    return all(is_number(cell) and float(cell.replace(",", ".")).is_integer() for cell in cells)


def _looks_like_header(rows: list[list[str]], settings: TaskSettings) -> bool:
    first, columns = rows[0], list(zip(*rows[1:], strict=True))
    names = *TARGET_NAMES, *GROUP_NAMES, settings.y, settings.groups
    known = {spelling(name) for name in names if isinstance(name, str)}
    pairs = list(zip(first, columns, strict=False))
    if any(spelling(cell) in known and cell not in below for cell, below in pairs):
        return True
    if any(not _is_numeric((cell,)) and _is_numeric(below) for cell, below in pairs) or not columns:
        return not _is_numeric(tuple(first)) or bool(columns)
    # Columns may be named by numbers: 0, 1, 2, or wavelengths.
    steps = np.diff([float(cell.replace(",", ".")) for cell in first if is_number(cell)])
    new_words = all(cell not in below for cell, below in pairs if not is_number(cell))
    counted = len(steps) >= 3 and new_words and bool(np.allclose(steps, steps[0])) and steps[0] != 0
    return bool(counted) and bool(steps[0] == 1 or len(steps) < len(first) - 1)
