"""CSV, TSV and Parquet tables, with a row for each sample."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from nasx.core.errors import NasxError, import_extra
from nasx.data.collecting import collected
from nasx.data.contents import Contents
from nasx.data.formats.columns import Head
from nasx.data.formats.dialect import MISSING, Dialect, sniff
from nasx.data.formats.text import open_text, parse_labels
from nasx.data.rows import check_limits
from nasx.data.settings import Form, TaskSettings

_CELLS_AT_ONCE = 2**20
_ONLY_MISSING = re.compile(rf'[\s,;|"]*+(({"|".join(re.escape(word) for word in MISSING if word)})[\s,;|"]*+)+')


def read(path: Path, settings: TaskSettings, trained: Form | None, labelled: bool) -> Contents:
    dialect = None if path.suffix.lower() == ".parquet" else sniff(path)
    head = (
        Head(path, dialect.rows, settings.header, settings)
        if dialect
        else Head(path, _first_rows(path), True, settings)
    )
    if trained is None or (trained.inputs is None and labelled):
        form = head.form()
    elif trained.inputs is None:
        form = Head(
            path, [list(row) for row in zip(*head.columns, strict=True)], False, TaskSettings(kind="next_step")
        ).form()
    else:
        form = head.form_like(trained, labelled)
    decimal, others = dialect.decimal if dialect else ".", list[pd.DataFrame]()

    def inputs() -> Iterator[np.ndarray]:
        for chunk in _text_chunks(path, dialect, head, form) if dialect else _parquet_chunks(path):
            others.append(
                chunk[[*form.targets, *([] if form.group is None else [form.group])]]
                .astype(object)
                .fillna("")
                .astype(str)
            )
            yield _numbers(chunk[list(form.inputs or ())].copy(), head, decimal)

    arrays = {"x": collected(inputs(), str(path))}
    texts = pd.concat(others)
    as_text = bool(trained and trained.text_labels)
    if targets := [parse_labels(texts[i].tolist(), str(path), as_text, decimal) for i in form.targets]:
        arrays["y"] = targets[0] if len(targets) == 1 else np.stack(targets, 1)
        form = form.changed(text_labels=arrays["y"].dtype.kind == "U")
    if form.group is not None:
        arrays["groups"] = parse_labels(texts[form.group].tolist(), f"the groups of {path}", as_text=True)
    return Contents(arrays, None, "none", form, resolved=True)


def _text_chunks(path: Path, dialect: Dialect, head: Head, form: Form) -> Iterator[pd.DataFrame]:
    places, start, dropped = range(len(head.columns)), dialect.starts[head.names is not None], False
    with open_text(path) as file:
        for _ in range(start):
            file.readline()
        for chunk in pd.read_csv(
            file,
            sep=r"\s+" if dialect.separator == " " else dialect.separator,
            decimal=dialect.decimal if dialect.separator != "," else ".",
            names=places,
            dtype=dict.fromkeys(set(places) - set(form.inputs or ()), str),
            keep_default_na=False,
            na_values=dict.fromkeys(places, ("",)) | dict.fromkeys(form.inputs or (), MISSING),
            skipinitialspace=True,
            low_memory=False,
            chunksize=max(1, _CELLS_AT_ONCE // len(places)),
        ):
            filled = chunk.dropna(how="all")
            dropped |= len(filled) < len(chunk)
            yield filled
    if dropped:
        _check_only_blank_rows_went(path, start)


def _check_only_blank_rows_went(path: Path, start: int) -> None:
    """A row of NaN is a sample, and without it every later prediction would stand beside the wrong one."""
    with open_text(path) as file:
        for number, line in enumerate(file):
            if number >= start and _ONLY_MISSING.fullmatch(line):
                raise NasxError(f"Line {number + 1} of {path} has only missing values. Fill them in or drop the line.")


def _numbers(chunk: pd.DataFrame, head: Head, decimal: str) -> np.ndarray:
    for place in chunk.select_dtypes(exclude=["number", "bool"]).columns:
        cells = chunk[place].dropna().astype(str).str.strip()
        numbers = pd.to_numeric(
            cells.str.replace(".", "!").str.replace(",", ".") if decimal == "," else cells, errors="coerce"
        )
        if (bad := numbers.isna() & ~cells.isin(MISSING)).any():
            raise NasxError(
                f"In {head.path}, {head.describe(int(place))} has {cells[bad].iloc[0]!r} in sample {bad.idxmax()}, "
                "which is not a number. Correct it, or name the column in task.drop, task.y or task.groups."
            )
        chunk[place] = numbers
    return chunk.to_numpy(float, na_value=np.nan)


def _parquet_chunks(path: Path) -> Iterator[pd.DataFrame]:
    with import_extra("pyarrow.parquet", "parquet").ParquetFile(path) as file:
        check_limits((file.metadata.num_rows, file.metadata.num_columns), str(path))
        start = 0
        for batch in file.iter_batches(max(1, min(4096, _CELLS_AT_ONCE // file.metadata.num_columns))):
            chunk = batch.to_pandas(ignore_metadata=True)
            chunk.attrs["names"] = list(chunk.columns)
            yield chunk.set_axis(range(chunk.shape[1]), axis=1).set_axis(range(start, start := start + len(chunk)))


def _first_rows(path: Path) -> list[list[str]]:
    for chunk in _parquet_chunks(path):
        return [chunk.attrs["names"], *chunk.head(200).map(str).to_numpy().tolist()]
    raise NasxError(f"{path} is empty.")
