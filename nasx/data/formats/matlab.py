"""MATLAB files, classic or version 7.3, with their axes as MATLAB shows them.

Samples may lie along the last axis, as they often do in MATLAB, if a vector of labels shows that they do.
"""

import math
import re
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError

from nasx.core.errors import NasxError
from nasx.core.machine import memory_limit
from nasx.data.contents import SPLITS, TARGET_NAMES, Contents, spelling
from nasx.data.formats import hdf5
from nasx.data.rows import check_limits
from nasx.data.settings import Form, TaskSettings


def read(path: Path, settings: TaskSettings, form: Form | None, labelled: bool) -> Contents:
    try:
        modern = h5py.is_hdf5(path)
        if modern:
            shapes = {key: shape[::-1] for key, shape in hdf5.shapes(path).items() if not key.startswith("#")}
        else:
            shapes = {key: shape for key, shape, _ in whosmat(path)}
    except (MatReadError, IndexError, TypeError) as error:
        raise NasxError(f"Cannot read {path} as a MATLAB file: {error}") from None
    splits = "|".join(name for names in SPLITS.values() for name in names)
    labels = re.compile(f"({splits})({'|'.join([*TARGET_NAMES, re.escape(spelling(settings.y))])})({splits})")
    counts = {
        math.prod(shape) for key, shape in shapes.items() if _is_vector(shape) and labels.fullmatch(spelling(key))
    }
    last = {
        key: len(s) > 1 and not _is_vector(s) and s[0] not in counts and s[-1] in counts for key, s in shapes.items()
    }
    return Contents(
        {key: partial(_modern if modern else _classic, path, key, shapes[key], last[key]) for key in shapes}
    )


def _is_vector(shape: tuple[int, ...]) -> bool:
    return len(shape) == 1 or (len(shape) == 2 and 1 in shape)


def _classic(path: Path, key: str, shape: tuple[int, ...], samples_last: bool) -> Any:
    check_limits(shape[::-1] if samples_last or (_is_vector(shape) and shape[0] == 1) else shape, f"{key} in {path}")
    if 8 * math.prod(shape) > memory_limit():
        raise NasxError(f"{key} in {path} has shape {shape}, too large for memory. Save it with -v7.3, or as HDF5.")
    array = loadmat(path, variable_names=[key])[key]
    if not isinstance(array, np.ndarray) or array.dtype.names:
        raise NasxError(f"{key} in {path} is a struct, a table or a sparse matrix. Save plain arrays or cell arrays.")
    if array.dtype == object:
        return [_cell(item) for item in array.ravel()]
    if array.dtype.kind == "U":
        return np.char.strip(array)
    return array.ravel() if _is_vector(shape) else np.moveaxis(array, -1, 0) if samples_last else array


def _modern(path: Path, key: str, shape: tuple[int, ...], samples_last: bool) -> Any:
    """HDF5 holds MATLAB's axes in reverse."""
    with h5py.File(path) as file:
        dataset, name = file[key], f"{key} in {path}"
        shape = (math.prod(shape),) if _is_vector(shape) else (shape[-1], *shape[:-1]) if samples_last else shape
        hdf5.check_claim(dataset, shape, name)
        if h5py.check_ref_dtype(dataset.dtype):
            return [_cell(_values(file[reference])) for reference in dataset[()].T.ravel()]
        if len(shape) == 1 or dataset.attrs.get("MATLAB_class") == b"char":
            return _values(dataset).ravel()

        def samples(part: slice) -> np.ndarray:
            return np.moveaxis(dataset[part].T, -1, 0) if samples_last else dataset[..., part].T

        return hdf5.unpacked(shape, dataset.dtype, samples, name)


def _values(dataset: h5py.Dataset) -> np.ndarray:
    values = dataset[()].T
    is_text = dataset.attrs.get("MATLAB_class") == b"char"
    return np.array([row.astype("<u2").tobytes().decode("utf-16-le").strip() for row in values]) if is_text else values


def _cell(item: np.ndarray) -> Any:
    return item.item() if item.size == 1 else item.ravel() if _is_vector(item.shape) else item
