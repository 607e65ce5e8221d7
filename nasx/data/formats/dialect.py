"""How a text table was saved: its separator, its decimal mark, and the line on which it starts."""

import csv
import itertools
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from nasx.core.errors import NasxError
from nasx.data.formats.text import open_text

_HEAD = 200
_SEPARATORS = ("\t", ";", "|", ",", " ")
MISSING = ("", "NaN", "nan", "NAN", "NA", "N/A", "n/a", "na", "null", "NULL", "None", "?", "#N/A", "<NA>")
_NUMBER = re.compile(r"[+-]?(([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]+)?|inf|infinity)", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str
    rows: list[list[str]]
    """The first rows, from the header if there is one."""
    starts: list[int]
    """How many lines come before each of them."""


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def sniff(path: Path) -> Dialect:
    with open_text(path) as file:
        numbered = ((number, line) for number, line in enumerate(file) if line.strip(' \t\n,;|"'))
        lines = dict(itertools.islice(numbered, _HEAD))
    if not lines:
        raise NasxError(f"{path} is empty.")
    if any("\0" in line for line in lines.values()):
        raise NasxError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.")
    for separator in _SEPARATORS:
        rows = {number: _cells(line, separator) for number, line in lines.items()}
        width, count = Counter(len(row) for row in list(rows.values())[::-1]).most_common(1)[0]
        cells = [cell for row in rows.values() if len(row) == width for cell in row]
        # Splitting at decimal commas leaves the ends of two numbers in a cell.
        torn = sum(bool(re.fullmatch(r"[0-9]+\s+[+-]?[0-9]+", cell)) for cell in cells)
        if width > 1 and 2 * count >= len(rows) and any(map(is_number, cells)) and 4 * torn < len(cells):
            break
    else:
        raise NasxError(
            f"Cannot find the columns of {path}. Its rows must be numbers, equally many in each, "
            "between commas, semicolons, tabs or spaces. Fill the ends of shorter series with NaN."
        )
    rows = dict(itertools.dropwhile(lambda item: _is_title(item[1], width, separator), rows.items()))
    for number, row in rows.items():
        if len(row) != width:
            hint = " If commas are its decimal marks, save it with semicolons." * (
                separator == "," and len(row) < width
            )
            raise NasxError(f"Line {number + 1} of {path} has {len(row)} fields, but the others have {width}.{hint}")
    return Dialect(separator, _decimal(path, separator, list(rows.values())), list(rows.values()), list(rows))


def _cells(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _is_title(row: list[str], width: int, separator: str) -> bool:
    """Words above the table. A spreadsheet fills their row with empty cells."""
    filled = [cell for cell in row if cell]
    if len(row) == width:
        return 2 * len(filled) < width and not any(map(is_number, filled))
    # A line of many names is a header that does not fit its rows, which decimal commas can cause.
    is_prose = len(filled) <= max(2, width // 3) or len(row) > width or (separator == " " and len(row) != width - 1)
    return row[0].startswith("#") or (is_prose and 2 * sum(map(is_number, filled)) < len(filled) + (separator == " "))


def _decimal(path: Path, separator: str, rows: list[list[str]]) -> str:
    numbers = [cell for row in rows[1:] or rows for cell in row if is_number(cell)]
    commas, points = ([cell for cell in numbers if mark in cell] for mark in ",.")
    if commas and points:
        raise NasxError(
            f"{path} has both {commas[0]} and {points[0]}. Use one decimal mark, and no thousands separators."
        )
    if commas and separator != ";" and all(re.fullmatch(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}", cell) for cell in commas):
        raise NasxError(f"In {path}, the comma in {commas[0]} could mark decimals or thousands. Save it without.")
    return "," if commas else "."
