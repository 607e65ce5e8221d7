"""Predictions as a file."""

import csv
import re
from pathlib import Path
from typing import Any

import numpy as np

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
    values = (run.predict_proba if probabilities else run.predict)(str(data))
    with staged(out) as draft:
        if out.suffix.lower() == ".npy":
            with draft.open("wb") as binary:
                np.save(binary, values)
        else:
            _write_table(draft, values.reshape(len(values), -1), run.labels if probabilities else None)
    return len(values)


def _write_table(path: Path, rows: np.ndarray, labels: list[Any] | None) -> None:
    numbered = [f"prediction_{i}" for i in range(rows.shape[1])] if rows.shape[1] > 1 else ["prediction"]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, labels or numbered))
        writer.writerows(map(_inert, row) for row in rows)


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from running a label as a formula."""
    is_formula = isinstance(value, str) and re.match(r"\s*[=@+-].", value, re.DOTALL)
    return f"'{value}" if is_formula and not re.fullmatch(r"[+-][\d.]+", value) else value
