"""Reading what the user passes as data."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import Dataset, IterableDataset

from nasx.core.errors import NasxError
from nasx.tasks.examples import EXAMPLES
from nasx.tasks.samples import Samples, as_array
from nasx.tasks.settings import TaskSettings

_SUFFIXES = {"train": ("_train", ""), "validation": ("_validation", "_valid", "_val"), "test": ("_test",)}
_GROUP_KEYS = ("groups", "group", "patient", "patients", "subject", "subjects", "record", "records")


@dataclass(frozen=True)
class Data:
    train: Samples
    validation: Samples | None = None
    test: Samples | None = None

    def fingerprint(self) -> str:
        """Tells whether a run is being resumed on the data that it began with."""
        digest = hashlib.sha256()
        for part in (self.train, self.validation, self.test):
            for array in (part.x, part.y, part.groups, part.lengths) if part else (None,):
                digest.update(b"-" if array is None else f"{array.dtype}{array.shape}".encode())
                digest.update(b"" if array is None else np.ascontiguousarray(array).view(np.uint8).data)
        return digest.hexdigest()


def read_data(source: Any, test: Any, settings: TaskSettings) -> Data:
    with _open(source, settings, "the data") as arrays:
        parts = {part: arrays.samples(suffixes, part == "train") for part, suffixes in _SUFFIXES.items()}
        if (train := parts["train"]) is None:
            raise arrays.missing(f"{settings.x} or {settings.x}_train", "task.x")
    if test is not None:
        with _open(test, settings, "the test data") as arrays:
            parts["test"] = arrays.samples(("_test",)) or arrays.samples(("",))
            if parts["test"] is None:
                raise arrays.missing(f"{settings.x} or {settings.x}_test", "task.x")
    return Data(train, parts["validation"], parts["test"])


def read_inputs(source: Any, settings: TaskSettings) -> np.ndarray:
    """Inputs to predict for: an array, an .npy file, or the test inputs or only inputs of any other source."""
    if not isinstance(source, str | Path | Mapping | Dataset):
        return as_array(source, "x")
    if isinstance(source, str | Path) and Path(source).suffix.lower() == ".npy":
        with _reading(Path(source)):
            return np.load(source, mmap_mode="r")
    with _open(source, settings, "the data") as arrays:
        for suffixes in (_SUFFIXES["test"], _SUFFIXES["train"]):
            if (x := arrays.array(settings.x, suffixes)) is not None:
                return x
        raise arrays.missing(f"{settings.x} or {settings.x}_test", "task.x")


@dataclass(frozen=True)
class _Arrays:
    """Named arrays, whose names may be in any letter case."""

    name: str
    values: Mapping[str, Any]
    settings: TaskSettings

    def key(self, stem: str, suffixes: tuple[str, ...]) -> str | None:
        spellings = {(stem + end).lower() for end in suffixes} | {f"{end[1:]}_{stem}".lower() for end in suffixes}
        keys = [key for key in self.values if key.lower() in spellings]
        if len(keys) > 1:
            raise NasxError(f"{self.name} has both {keys[0]} and {keys[1]}. Keep the one that you mean.")
        return keys[0] if keys else None

    def array(self, stem: str, suffixes: tuple[str, ...]) -> np.ndarray | None:
        key = self.key(stem, suffixes)
        return None if key is None else as_array(self.values[key], f"{key} in {self.name}")

    def samples(self, suffixes: tuple[str, ...], grouped: bool = False) -> Samples | None:
        if (x := self.array(self.settings.x, suffixes)) is None:
            return None
        # Its companions must be named as x is.
        suffix = next(end for end in suffixes if self.key(self.settings.x, (end,)))
        y, lengths = (self.array(stem, (suffix,)) for stem in (self.settings.y, "lengths"))
        if y is None and self.settings.kind != "next_step":
            raise self.missing(self.settings.y + suffix, "task.y", " To predict x itself, set task.kind=next_step.")
        name = f"{self.name} ({suffix[1:]})" if suffix else self.name
        return Samples(name, x, y, self._groups(suffixes) if grouped else None, lengths)

    def _groups(self, suffixes: tuple[str, ...]) -> np.ndarray | None:
        wanted = self.settings.groups
        for stem in _GROUP_KEYS if wanted is None else (wanted,) if wanted else ():
            if (groups := self.array(stem, suffixes)) is not None:
                return groups
        if wanted:
            raise self.missing(f"{wanted} or {wanted}_train", "task.groups")
        return None

    def missing(self, key: str, setting: str, advice: str = "") -> NasxError:
        held = ", ".join(self.values) or "nothing"
        return NasxError(
            f"There is no {key} in {self.name}, which holds {held}. Name the array with {setting}.{advice}"
        )


@contextmanager
def _open(source: Any, settings: TaskSettings, name: str) -> Iterator[_Arrays]:
    if isinstance(source, str) and source in EXAMPLES and not Path(source).is_file():
        yield _Arrays(source, EXAMPLES[source](), settings)
    elif isinstance(source, str | Path):
        with _reading(Path(source)), Path(source).open("rb") as file:
            yield _Arrays(str(source), np.lib.npyio.NpzFile(file), settings)
    elif isinstance(source, Mapping):
        yield _Arrays(name, source, settings)
    else:
        columns = _columns(source) if isinstance(source, Dataset) else source
        columns = (columns,) if hasattr(columns, "shape") else columns
        if not isinstance(columns, tuple | list) or not 1 <= len(columns) <= 3:
            raise NasxError(f"Give {name} as a path, (x, y), (x, y, groups), a dict of arrays or a torch Dataset.")
        keys = settings.x, settings.y, settings.groups or "groups"
        yield _Arrays(name, {k: v for k, v in zip(keys, columns, strict=False) if v is not None}, settings)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if not path.exists():
        raise NasxError(f"There is no file {path}. Give an .npz file or a built-in task: {', '.join(EXAMPLES)}.")
    try:
        yield
    except NasxError:
        raise
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        pickled = "pickle" in str(error).lower() or "Python objects" in str(error)
        cause = "it holds Python objects, which could run code; save numbers, or text as str" if pickled else error
        raise NasxError(
            f"Cannot read {path}: {cause}. nasx reads files written by numpy.savez(path, x=x, y=y)."
        ) from None


def _columns(dataset: Any) -> list[list[np.ndarray]]:
    items = dataset if isinstance(dataset, IterableDataset) else (dataset[i] for i in range(len(dataset)))
    rows = (item if isinstance(item, tuple | list) else (item,) for item in items)
    return [[as_array(value, "the Dataset") for value in column] for column in zip(*rows, strict=True)]
