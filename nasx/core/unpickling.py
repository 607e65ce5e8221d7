"""Reading published pickles without letting them run code."""

import pickle
from collections import OrderedDict
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from nasx.core.errors import NasxError

_ALLOWED: dict[tuple[str, str], Any] = {
    ("collections", "OrderedDict"): OrderedDict,
    ("builtins", "set"): set,
    ("numpy", "dtype"): np.dtype,
    ("numpy", "ndarray"): np.ndarray,
    # How protocol 2 writes bytes.
    ("_codecs", "encode"): lambda text, encoding: text.encode("latin-1"),
}
for _core in ("numpy.core", "numpy._core"):
    _ALLOWED[f"{_core}.multiarray", "scalar"] = np.float64(0).__reduce__()[0]
    _ALLOWED[f"{_core}.multiarray", "_reconstruct"] = np.empty(0).__reduce__()[0]
    _ALLOWED[f"{_core}.numeric", "_frombuffer"] = np.empty(0).__reduce_ex__(5)[0]


class _PlainData(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise NasxError(f"The file holds a {module}.{name}, which is not plain data, so it was not loaded.")
        return _ALLOWED[module, name]


def load_plain(file: IO[bytes]) -> Any:
    return _PlainData(file, encoding="latin-1").load()


def npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, whether it is in Fortran order, and the type."""
    return (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)


def load_plain_npy(file: IO[bytes]) -> np.ndarray:
    """An .npy file, which for an array of objects is a header and a pickle."""
    start = file.tell()
    if npy_header(file)[2].hasobject:
        return load_plain(file)
    file.seek(start)
    return npy.read_array(file)
