"""Looking up the accuracy that a cell reached when a benchmark trained it."""

import bz2
import csv
import io
import pickle
import statistics
import tarfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Literal

from nasx.cells import notation
from nasx.cells.graph import Cells, Graph
from nasx.cells.nas_bench_101 import read_nas_bench_101
from nasx.core.errors import NasxError
from nasx.core.unpickling import load_plain

DataSet = Literal["cifar10", "cifar100", "imagenet16"]
_NATS_KEYS = {
    "cifar10": ("cifar10", "ori-test"),
    "cifar100": ("cifar100", "x-test"),
    "imagenet16": ("ImageNet16-120", "x-test"),
}


def open_table(path: Path, graph: Graph, data_set: DataSet = "cifar10") -> Callable[[Cells], float | None]:
    """Test accuracy in % after the full training, as a mean over seeds. None for a cell that the table lacks."""
    if not path.exists():
        raise NasxError(f"There is no table {path}.")
    needed = "1shot1" if path.suffix == ".tfrecord" else "nb201"
    if graph.wiring != needed or (needed == "1shot1" and data_set != "cifar10"):
        trained_on = " on cifar10" * (needed == "1shot1")
        raise NasxError(f"{path} is a table of {needed} cells{trained_on}, not of {graph.wiring} cells on {data_set}.")
    try:
        if needed == "1shot1":
            by_cell = read_nas_bench_101(path)
            return lambda cells: by_cell(cells["normal"])
        by_string = cache(_read_csv(path, data_set) if path.suffix.lower() == ".csv" else _read_nats(path, data_set))
    except NasxError:
        raise
    except (OSError, EOFError, KeyError, TypeError, ValueError, tarfile.TarError, pickle.UnpicklingError) as error:
        raise NasxError(f"Cannot read {path} as a table of {needed} cells; it may be cut short ({error!r}).") from None
    return lambda cells: by_string(notation.write(cells, graph))


def _read_csv(path: Path, data_set: DataSet) -> Callable[[str], float | None]:
    text, column = path.read_text(encoding="utf-8-sig"), f"{data_set}_test_200ep"
    lines = text.splitlines()
    start = next((number for number, line in enumerate(lines) if column in line.lower()), None)
    if start is None:
        raise NasxError(f"{path} needs the columns arch and {column}.")
    header, *rows = csv.reader(lines[start:], delimiter=max(",;\t", key=lines[start].count))
    cell, value = map([name.strip().lower() for name in header].index, ("arch", column))
    filled = (row for row in rows if len(row) > max(cell, value) and row[value].strip())
    return {row[cell].strip(): float(row[value].replace(",", ".")) for row in filled}.get


def _read_nats(path: Path, data_set: DataSet) -> Callable[[str], float | None]:
    """NATS-Bench's topology space: one .pbz2 file, or the `simple` archive, packed or unpacked."""
    members = {}
    if path.suffix == ".tar":
        with tarfile.open(path, "r:") as archive:
            members = {
                Path(member.name).name: (member.offset_data, member.size) for member in archive if member.isfile()
            }

    def load(name: str) -> Any:
        with (path / name if path.is_dir() else path).open("rb") as file:
            if members:
                file.seek(members[name][0])
            with bz2.open(io.BytesIO(file.read(members[name][1])) if members else file) as unpacked:
                return load_plain(unpacked)

    meta = load("meta.pickle.pbz2")
    indices = {string: index for index, string in enumerate(meta["meta_archs"])}
    name, split = _NATS_KEYS[data_set]

    def accuracy(string: str) -> float | None:
        index, file = indices.get(string), f"{indices.get(string, 0):06}.pickle.pbz2"
        entry = (meta["arch2infos"] or {}).get(index)
        if index is not None and not entry and (file in members or (path / file).exists()):
            entry = load(file)
        results = [result for (own, _), result in entry["200"]["all_results"].items() if own == name] if entry else []
        return statistics.fmean(r["eval_acc1es"][f"{split}@{r['epochs'] - 1}"] for r in results) if results else None

    return accuracy
