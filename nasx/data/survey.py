"""One pass over the samples, which finds missing values and gives each sample a hash."""

import hashlib
from dataclasses import dataclass

import numpy as np

from nasx.core.errors import NasxError
from nasx.data.rows import Array, spans
from nasx.data.samples import Samples


@dataclass(frozen=True)
class Survey:
    digest: str
    """Tells whether a run is being resumed on the data that it began with."""
    inputs: np.ndarray
    """A hash of each input, or nothing for inputs that are too slow to read."""


def survey(samples: Samples, time_axis: int | None) -> Survey:
    digest, hashes = hashlib.sha256(), list[bytes]()
    for role in ("x", "y", "groups", "lengths"):
        array: Array | None = getattr(samples, role)
        identity = getattr(array, "identity", None)
        digest.update(repr(None if array is None else (array.shape, identity)).encode())
        for part in () if array is None or identity else spans(array):
            assert array is not None
            block = array[part]
            check_finite(block, f"{role} in {samples.name}", part.start)
            if role == "x":
                lengths = None if samples.lengths is None else samples.lengths[part]
                hashes.append(_hashes(block, lengths, time_axis))
            digest.update(hashes[-1] if role == "x" else np.ascontiguousarray(block).tobytes())
    return Survey(digest.hexdigest(), np.frombuffer(b"".join(hashes), np.uint64))


def _hashes(x: np.ndarray, lengths: np.ndarray | None, time_axis: int | None) -> bytes:
    """Of the values as the network gets them, whatever their type and padding."""
    x = np.ascontiguousarray(np.moveaxis(x, time_axis or 1, 1), np.float32)
    rows = x if lengths is None else (row[:length] for row, length in zip(x, lengths, strict=True))
    return b"".join([hashlib.sha256(row).digest()[:8] for row in rows])


def check_finite(block: np.ndarray, name: str, first: int = 0) -> None:
    """`first` is the number of the block's first sample."""
    largest = np.finfo(np.float32).max
    if block.dtype.kind != "f" or max(-block.min(), block.max()) <= largest:
        return
    rows = np.flatnonzero(~(np.abs(block) <= largest).reshape(len(block), -1).all(1))
    what = "NaN" if np.isnan(block[rows[0]]).any() else "an infinite value (or one too large for float32)"
    raise NasxError(
        f"{name} has {what} in sample {first + rows[0]}, and in {len(rows) - 1} more of the {len(block)} from sample "
        f"{first} on. Fill in the missing values or drop those samples."
    )
