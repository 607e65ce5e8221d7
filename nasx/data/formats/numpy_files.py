"""An .npz file, a folder of .npy files, or an .npy file with its companions beside it."""

import math
import re
import zipfile
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from nasx.core.errors import NasxError
from nasx.core.machine import memory_limit
from nasx.core.unpickling import npy_header
from nasx.data.collecting import collected
from nasx.data.contents import TARGET_NAMES, Contents, group_names
from nasx.data.rows import Array, Rows, check_limits, held, in_file, spans
from nasx.data.settings import Form, TaskSettings

_INPUT_WORD = re.compile(r"(?<![a-z])(x|data|inputs|signals|images|features)(?![a-z])", re.IGNORECASE)


def read(path: Path, settings: TaskSettings, form: Form | None, labelled: bool) -> Contents:
    if path.is_dir():
        return Contents(
            {file.stem: partial(read_npy, file) for file in path.iterdir() if file.suffix.lower() == ".npy"}
        )
    if path.suffix.lower() == ".npz":
        if not zipfile.is_zipfile(path):
            raise NasxError(f"{path} is cut short, or was not written by numpy.savez(path, x=x, y=y).")
        with zipfile.ZipFile(path) as archive:
            return Contents(
                {name.removesuffix(".npy"): partial(read_member, path, name) for name in archive.namelist()}
            )
    arrays = {"x": partial(read_npy, path)}
    for role, usual in (("y", TARGET_NAMES), ("groups", group_names(settings)), ("lengths", ("lengths",))):
        wanted = getattr(settings, role, None)
        if (labelled or role == "lengths") and wanted is not False:
            if file := _companion(path, usual if wanted in (None, "y") else (str(wanted),), first=form is None):
                arrays[role] = partial(read_npy, file)
            elif (role == "y" and settings.kind != "next_step") or (role == "groups" and wanted and form is None):
                raise NasxError(
                    f"Found no file of {role} for {path}. Name the pair alike, as in x_train.npy and y_train.npy, "
                    f"or set task.{role}=FILE.npy."
                )
    return Contents(arrays, resolved=True)


def _companion(path: Path, words: tuple[str, ...], first: bool) -> Path | None:
    """A file that is named outright belongs to the `first` data, the training data, and to no other."""
    if first and words[0].lower().endswith(".npy"):
        return Path(words[0])
    beside = {file.name.lower(): file for file in path.parent.iterdir() if file.name != path.name}
    usual = TARGET_NAMES if words[0].lower().endswith(".npy") else words
    names = (_INPUT_WORD.sub(lambda _, word=word: word, path.name).lower() for word in usual)  # type: ignore[misc]
    return next((beside[name] for name in names if name in beside), None)


def read_npy(path: Path) -> Array:
    file = path.open("rb")
    try:
        shape, fortran, dtype = _header(file, path.stat().st_size, str(path))
    except Exception:
        file.close()
        raise
    if shape and not fortran:
        return held(in_file(file, file.tell(), shape, dtype))
    file.close()
    return np.load(path, mmap_mode="r" if shape else None)


def read_member(path: Path, member: str) -> Array:
    name = f"{member.removesuffix('.npy')} in {path}"
    with zipfile.ZipFile(path) as archive, archive.open(member) as file:
        shape, fortran, dtype = _header(file, archive.getinfo(member).file_size, name)
        if shape and all(shape) and not fortran:
            each = math.prod(shape[1:]) * dtype.itemsize

            def following(rows: np.ndarray) -> np.ndarray:
                return np.frombuffer(file.read(len(rows) * each), dtype).reshape(-1, *shape[1:])

            stream = Rows(shape, dtype, following)
            return collected((stream[part] for part in spans(stream)), name)
        if math.prod(shape) * dtype.itemsize > memory_limit() // 2:
            raise NasxError(
                f"{name} is too large for memory, and in Fortran order. Save numpy.ascontiguousarray of it."
            )
        file.seek(0)
        return npy.read_array(file)


def _header(file: IO[bytes], size: int, name: str) -> tuple[tuple[int, ...], bool, Any]:
    shape, fortran, dtype = npy_header(file)
    if dtype.hasobject:
        raise NasxError(f"{name} holds Python objects, which could run code. Save numbers, or text as str.")
    check_limits(shape, name)
    if (claimed := math.prod(shape) * dtype.itemsize) > size - file.tell():
        raise NasxError(
            f"{name} is cut short: its header claims {claimed:,} bytes of shape {shape}, but it has {size:,}."
        )
    return shape, fortran, dtype
