"""Reading published pickles without letting them run code."""

import pickle
from collections import OrderedDict
from typing import IO, Any

import numpy as np

from nasx.core.errors import NasxError

_scalar = np.float64(0).__reduce__()[0]
_ALLOWED = {
    ("collections", "OrderedDict"): OrderedDict,
    ("builtins", "set"): set,
    ("numpy", "dtype"): np.dtype,
    ("numpy.core.multiarray", "scalar"): _scalar,
    ("numpy._core.multiarray", "scalar"): _scalar,
}


class _PlainData(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise NasxError(f"The file holds a {module}.{name}, which is not plain data, so it was not loaded.")
        return _ALLOWED[module, name]


def load_plain(file: IO[bytes]) -> Any:
    return _PlainData(file).load()
