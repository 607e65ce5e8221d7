"""Arrays that stay on disk, and give the samples that are asked for."""

import math
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any

import numpy as np

from nasx.core.errors import NasxError
from nasx.core.machine import memory_limit

MOST_SAMPLES, LARGEST_SAMPLE, MOST_VALUES = 10**8, 2**26, 10**12
_MOST_HELD, _BLOCK = 2**29, 2**24


def check_limits(shape: Sequence[int], name: str) -> None:
    if shape and (shape[0] > MOST_SAMPLES or math.prod(shape[1:]) > LARGEST_SAMPLE or math.prod(shape) > MOST_VALUES):
        raise NasxError(
            f"{name} has shape {tuple(shape)}, which is past the limits: {MOST_SAMPLES:,} samples, "
            f"{LARGEST_SAMPLE:,} values in each and {MOST_VALUES:,} in all. The file may be damaged."
        )


class Rows:
    """`identity` stands for the contents where reading them all, just to recognise them, would take too long."""

    def __init__(
        self, shape: Sequence[int], dtype: Any, read: Callable[[np.ndarray], np.ndarray], identity: str | None = None
    ) -> None:
        self.shape, self.dtype, self._read, self.identity = tuple(shape), np.dtype(dtype), read, identity
        self.ndim, self.size = len(shape), math.prod(shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self._read(np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows)


Array = np.ndarray | Rows


def most_held() -> int:
    """Bytes. Splitting and encoding make several copies."""
    return min(_MOST_HELD, memory_limit() // 32)


def _bytes(array: Array) -> int:
    return array.size * max(array.dtype.itemsize, 4)


def fits(array: Array) -> bool:
    return _bytes(array) <= most_held()


def held(array: Array) -> Array:
    """In memory if it fits."""
    if isinstance(array, np.ndarray) or not fits(array):
        return array
    whole = np.empty(array.shape, array.dtype)
    for part in spans(array):
        whole[part] = array[part]
    return whole


def spans(array: Array) -> Iterator[slice]:
    """Slices that go through the samples a few megabytes at a time."""
    step = max(1, _BLOCK * len(array) // max(_bytes(array), 1))
    return (slice(start, start + step) for start in range(0, len(array), step))


def subset(array: Array, rows: np.ndarray) -> Array:
    identity = getattr(array, "identity", None)
    return held(Rows((len(rows), *array.shape[1:]), array.dtype, lambda own: array[rows[own]], identity))


def mapped(array: Array, function: Callable[[np.ndarray], np.ndarray]) -> Rows:
    """`function` turns a batch into a batch."""
    first, identity = function(array[:1]), getattr(array, "identity", None)
    return Rows((len(array), *first.shape[1:]), first.dtype, lambda rows: function(array[rows]), identity)


def computed(count: int, sample: Callable[[int], np.ndarray], identity: str | None = None) -> Rows:
    first = sample(0)
    return Rows((count, *first.shape), first.dtype, lambda rows: np.stack([sample(int(row)) for row in rows]), identity)


def joined(first: Array, second: Array) -> Array:
    """One after the other. Sequences that are padded to different lengths are padded to the longer."""
    shape, dtype = tuple(np.maximum(first.shape[1:], second.shape[1:])), np.result_type(first.dtype, second.dtype)

    def read(rows: np.ndarray) -> np.ndarray:
        batch = np.empty((len(rows), *shape), dtype)
        for part, own, start in ((first, rows < len(first), 0), (second, rows >= len(first), len(first))):
            if own.any():
                missing = [(0, 0), *((0, n - m) for n, m in zip(shape, part.shape[1:], strict=True))]
                batch[own] = np.pad(part[rows[own] - start], missing, "edge")
        return batch

    return held(Rows((len(first) + len(second), *map(int, shape)), dtype, read, getattr(first, "identity", None)))


def in_file(file: IO[bytes], offset: int, shape: Sequence[int], dtype: Any) -> Rows:
    """Reads, unlike a memory map, leave nothing resident. The rows close the file when they are dropped."""
    lock, each = threading.Lock(), math.prod(shape[1:]) * np.dtype(dtype).itemsize

    def read(rows: np.ndarray) -> np.ndarray:
        batch = np.empty((len(rows), *shape[1:]), dtype)
        starts = [0, *(np.flatnonzero(np.diff(rows) != 1) + 1)] if len(rows) else []
        with lock:
            for start, stop in zip(starts, [*starts[1:], len(rows)], strict=False):
                file.seek(offset + int(rows[start]) * each)
                if file.readinto(batch[start:stop].reshape(-1).view(np.uint8)) != (stop - start) * each:  # type: ignore[attr-defined]
                    raise NasxError(f"{file.name} was cut short while it was being read.")
        return batch

    weakref.finalize(read, file.close)
    return Rows(shape, dtype, read)
