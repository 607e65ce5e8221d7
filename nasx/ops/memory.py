"""Keeping temporaries cheap: small enough for the cache, or in memory that is already mapped."""

import math
import threading
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

_KEPT = threading.local()
_LARGEST_KEPT = 2**28


def chunks(count: int, bytes_each: int, device: torch.device) -> Iterator[slice]:
    """Split work so that temporaries stay in a CPU's cache, or within a small part of a GPU's memory."""
    step = max(1, (2**22 if device.type == "cpu" else 2**29) // bytes_each)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def scratch(name: str, shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
    """Uninitialised memory, valid until this thread next asks for `name`.

    The C library hands large blocks back to the system, and faulting them in again can cost as much as the
    arithmetic. torch's GPU allocator keeps its blocks by itself.
    """
    size = math.prod(shape) * dtype.itemsize
    if device.type != "cpu" or size > _LARGEST_KEPT:
        return torch.empty(shape, dtype=dtype, device=device)
    if len(getattr(_KEPT, name, ())) < size:
        with torch.inference_mode(False):
            setattr(_KEPT, name, torch.empty(size, dtype=torch.uint8, device=device))
    return getattr(_KEPT, name)[:size].view(dtype).view(shape)
