"""Predictions as a file, written a batch at a time."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from nasx.core.errors import NasxError
from nasx.core.files import staged
from nasx.pipeline.result import Run


def write_predictions(run: Run, data: Path, out: Path, probabilities: bool) -> int:
    """Returns how many were written."""
    if out.suffix.lower() not in (".npy", ".csv"):
        raise NasxError(f"Cannot write {out}: predictions go to an .npy or a .csv file.")
    if out.resolve() == data.resolve():
        raise NasxError(f"{out} is the input. Choose another --out.")
    if out.suffix.lower() == ".csv" and run.task.dense:
        raise NasxError(f"The predictions of a {run.task.kind} task are not a table. Write them to an .npy file.")
    samples, files = run.read(data)
    batches = run.stream(samples, probabilities)
    first = next(batches)
    batches = itertools.chain([first], batches)
    with staged(out) as draft:
        if out.suffix.lower() == ".npy":
            with draft.open("wb") as file:
                shape = len(samples), *first.shape[1:]
                npy.write_array_header_1_0(file, {"descr": first.dtype.str, "fortran_order": False, "shape": shape})
                file.writelines(batch.tobytes() for batch in batches)
        else:
            count = first[0].size
            numbered = [f"prediction_{i}" for i in range(count)] if count > 1 else ["prediction"]
            _write_table(draft, (run.labels if probabilities else None) or numbered, batches, files)
    return len(samples)


def _write_table(path: Path, names: list[Any], batches: Iterator[np.ndarray], files: list[str] | None) -> None:
    rows = (row for batch in batches for row in _cells(batch.reshape(len(batch), -1)))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, ["file"] * bool(files) + names))
        writer.writerows(([_inert(name), *row] for name, row in zip(files, rows, strict=True)) if files else rows)


def _cells(rows: np.ndarray) -> list[list[str]]:
    return [list(map(_inert, row)) for row in rows.tolist()] if rows.dtype.kind == "U" else rows.astype(str).tolist()


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from running a label as a formula."""
    is_formula = isinstance(value, str) and re.match(r"\s*[=@+-].", value, re.DOTALL)
    return f"'{value}" if is_formula and not re.fullmatch(r"[+-][\d.]+", value) else value
