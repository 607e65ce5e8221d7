"""Keeping temporaries cheap: small enough for the cache, or in memory that is already mapped.

The C library hands large blocks back to the system, and faulting them in again can cost as much as the arithmetic.
torch's GPU allocator keeps its blocks by itself.
"""

import ctypes
import functools
import math
import platform
import threading
import weakref
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from nasx.core.machine import memory_limit

_KEPT = threading.local()
_LARGEST_KEPT = 2**28
_POOL: list[np.ndarray] = []
_POOL_LOCK = threading.RLock()
_SMALLEST_POOLED, _ALIGNMENT = 2**25, 64
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4
_USUAL_MMAP_MAX = 65536
_LARGE_NETWORKS: set[int] = set()


def chunks(count: int, bytes_each: int, device: torch.device, multiple: int = 1) -> Iterator[slice]:
    """Split work so that temporaries stay in a CPU's cache, or within a small part of a GPU's memory."""
    step = max(1, (2**22 if device.type == "cpu" else 2**29) // bytes_each)
    step -= step % multiple * (step > multiple)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


@functools.cache
def _most_idle() -> int:
    return min(3 * 2**28, memory_limit() // 16)


@functools.cache
def keep_freed_memory() -> None:
    """Have glibc keep, for the next step, the memory of tensors that are too small for the pool."""
    _set_allocator(_MMAP_THRESHOLD, _SMALLEST_POOLED)
    _set_allocator(_TRIM_THRESHOLD, 2 * _most_idle())


def keep_activations(network: object, largest_bytes: int) -> None:
    """torch's own operators know nothing of the pool. While a network lives that needs it, glibc keeps every size."""

    def forget(key: int) -> None:
        _LARGE_NETWORKS.remove(key)
        if not _LARGE_NETWORKS:
            _set_allocator(_MMAP_MAX, _USUAL_MMAP_MAX)

    # Memory that is kept gets fragmented, so there has to be plenty.
    if _SMALLEST_POOLED <= largest_bytes < memory_limit() / 256:
        keep_freed_memory()
        _LARGE_NETWORKS.add(id(network))
        weakref.finalize(network, forget, id(network))
        _set_allocator(_MMAP_MAX, 0)


def _set_allocator(option: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(option, value)


def fresh(shape: Sequence[int], like: Tensor) -> Tensor:
    """Uninitialised memory that lasts as long as it is used, and then serves the next request of its size."""
    keep_freed_memory()
    size = math.prod(shape) * like.element_size()
    if not like.is_cpu or size < _SMALLEST_POOLED:
        return like.new_empty(shape)
    with _POOL_LOCK:
        index = next((i for i, block in enumerate(reversed(_POOL)) if len(block) == size + _ALIGNMENT), None)
        # NumPy asks Linux for huge pages, which are cheaper to fault in than torch's.
        block = np.empty(size + _ALIGNMENT, np.uint8) if index is None else _POOL.pop(-1 - index)
    loan = block[-block.ctypes.data % _ALIGNMENT :]
    weakref.finalize(loan, _give_back, block)
    return like.new_empty(0).set_(torch.from_numpy(loan).untyped_storage(), 0, tuple(shape))  # type: ignore[call-overload]


def _give_back(block: np.ndarray) -> None:
    with _POOL_LOCK:
        _POOL.append(block)
        while sum(map(len, _POOL)) > _most_idle():
            del _POOL[0]


def release() -> None:
    """Hand what is kept back to the system."""
    vars(_KEPT).clear()
    with _POOL_LOCK:
        _POOL.clear()


def scratch(name: str, shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
    """Uninitialised memory, valid until this thread next asks for `name`."""
    size = math.prod(shape) * dtype.itemsize
    if device.type != "cpu" or size > _LARGEST_KEPT:
        return torch.empty(shape, dtype=dtype, device=device)
    if len(getattr(_KEPT, name, ())) < size:
        with torch.inference_mode(False):
            setattr(_KEPT, name, torch.empty(size, dtype=torch.uint8, device=device))
    return getattr(_KEPT, name)[:size].view(dtype).view(shape)
