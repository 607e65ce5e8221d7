"""Which reader a path needs."""

import importlib
import pickle
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nasx.core.errors import NasxError
from nasx.data.contents import SPLITS, Contents
from nasx.data.formats.text import format_suffix
from nasx.data.settings import Form, TaskSettings

_SUFFIXES = {
    "numpy_files": (".npz", ".npy"),
    "hdf5": (".h5", ".hdf5", ".hdf"),
    "matlab": (".mat",),
    "torch_files": (".pt", ".pth"),
    "tables": (".csv", ".tsv", ".txt", ".tab", ".dat", ".parquet"),
    "series": (".ts",),
    "fasta": (".fa", ".fasta", ".fna", ".faa", ".fas"),
}
_READERS = {suffix: reader for reader, suffixes in _SUFFIXES.items() for suffix in suffixes}
_NOTES = re.compile(r"readme|licen[cs]e|requirements", re.IGNORECASE)


def read_path(path: Path, settings: TaskSettings, form: Form | None, labelled: bool) -> Contents:
    """`form` is how the training data was read, or None if this is the training data."""
    reader = _READERS.get(format_suffix(path), "media" if not path.is_dir() else None)
    if path.is_dir():
        files = _data_files(path)
        if len(files) > 1 and any(format_suffix(file) != ".npy" for file in files):
            raise NasxError(f"{path} holds several data files: {', '.join(file.name for file in files[:9])}. Name one.")
        if len(files) == 1:
            return read_path(files[0], settings, form, labelled)
        reader = "numpy_files" if files else "media"
    # Each reader's libraries are imported only when it is needed.
    return importlib.import_module(f"nasx.data.formats.{reader}").read(path, settings, form, labelled)


def parts_of(path: Path) -> dict[str, Path]:
    """In a folder, what has `train` in its name, and what is named alike with `val` or `test`."""
    if not path.is_dir():
        return {}
    entries = [entry for entry in visible(path) if entry.is_dir() or format_suffix(entry) in _READERS.keys() - {".npy"}]
    trains = [entry for entry in entries if re.search(r"(?<![a-z])train(ing)?(?![a-z])", entry.name.lower())]
    if len(trains) != 1:
        return {}
    named, parts = {entry.name.lower(): entry for entry in entries}, {"train": trains[0]}
    for part, words in (("validation", SPLITS["validation"]), ("test", ("test", "testing"))):
        names = (re.sub(r"train(ing)?", word, trains[0].name.lower()) for word in words)
        if found := next((named[name] for name in names if name in named), None):
            parts[part] = found
    # A lone folder called `train` among others is a class, like `car` and `plane`.
    return {} if trains[0].is_dir() and len(parts) == 1 and sum(map(Path.is_dir, entries)) > 1 else parts


def visible(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "__")))


def _data_files(folder: Path) -> list[Path]:
    entries = visible(folder)
    files = [entry for entry in entries if format_suffix(entry) in _READERS and not _NOTES.match(entry.name)]
    return [] if sum(map(Path.is_dir, entries)) > 1 and any(format_suffix(f) != ".npy" for f in files) else files


@contextmanager
def reading(path: Path) -> Iterator[None]:
    if not path.exists():
        raise NasxError(f"There is no file {path}. Give a data file, a folder, or a task that `nasx list` names.")
    try:
        yield
    except NasxError:
        raise
    except UnicodeDecodeError as error:
        raise NasxError(f"{path} is not UTF-8 text ({error.reason}). Save it with the encoding UTF-8.") from None
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, pickle.PickleError) as error:
        cause = str(error).strip().split("\n")[0]
        raise NasxError(f"Cannot read {path} as a {format_suffix(path) or 'data'} file: {cause}") from None


def unknown_format(path: Path) -> NasxError:
    return NasxError(
        f"Cannot tell the format of {path}. nasx reads {', '.join(_READERS)} and folders of images or WAV."
    )
