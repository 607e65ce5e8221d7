"""HDF5 files. A data set in a group is named by its path, so train/x is x_train."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from nasx.core.errors import NasxError
from nasx.data.collecting import collected, stacked
from nasx.data.contents import Contents
from nasx.data.rows import Array, Rows, check_limits, held, in_file, spans
from nasx.data.settings import Form, TaskSettings

# No real data compresses this well.
_MOST_COMPRESSION = 10_000


def read(path: Path, settings: TaskSettings, form: Form | None, labelled: bool) -> Contents:
    return Contents({key: partial(_array, path, key) for key in shapes(path)})


def shapes(path: Path) -> dict[str, tuple[int, ...]]:
    found: dict[str, tuple[int, ...]] = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda key, item: found.update({key: item.shape or ()} if isinstance(item, h5py.Dataset) else {})
        )
    return found


def _array(path: Path, key: str) -> Array:
    with h5py.File(path) as file:
        dataset, name = file[key], f"{key} in {path}"
        check_claim(dataset, dataset.shape or (), name)
        if h5py.check_string_dtype(dataset.dtype):
            return np.array(dataset.asstr("utf-8")[()], str)
        if h5py.check_vlen_dtype(dataset.dtype):
            return stacked(dataset, name)
        if not dataset.shape or not dataset.size:
            return np.asarray(dataset[()])
        if (offset := dataset.id.get_offset()) is not None and dataset.dtype.kind in "iuf":
            return held(in_file(path.open("rb"), offset, dataset.shape, dataset.dtype))
        return unpacked(dataset.shape, dataset.dtype, dataset.__getitem__, name)


def unpacked(shape: tuple[int, ...], dtype: Any, read: Callable[[slice], np.ndarray], name: str) -> Array:
    """Chunked or transposed data is quick to read only in order."""
    return collected(map(read, spans(Rows(shape, dtype, np.asarray))), name)


def check_claim(dataset: h5py.Dataset, shape: tuple[int, ...], name: str) -> None:
    check_limits(shape, name)
    if dataset.external or dataset.is_virtual:
        raise NasxError(f"{name} is stored in other files. Copy it into one file, with h5repack for example.")
    if dataset.shape and dataset.nbytes > 2**26 + _MOST_COMPRESSION * dataset.id.get_storage_size():
        raise NasxError(f"{name} claims shape {shape}, but nearly none of it was ever written.")
