"""The GPU work of one call, recorded so that a single launch repeats it."""

import gc
import os
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from nasx.ops.stencil import constants_in_use

_THREAD = threading.local()
_SIZES: weakref.WeakKeyDictionary["Recording[Any]", int] = weakref.WeakKeyDictionary()


class Recording[T]:
    """Recording runs nothing. Each replay reads the memory that `function` would have, and overwrites its result.

    The function must have run before, as libraries cannot set themselves up in a recording. The caller keeps its
    inputs alive.
    """

    def __init__(self, function: Callable[[], T], after: "Recording[Any] | None" = None) -> None:
        """One that is always replayed `after` another can use the memory of that one's temporaries."""
        self._graph = torch.cuda.CUDAGraph()
        pool = after._graph.pool() if after else None
        capture = torch.cuda.graph(self._graph, pool, capture_error_mode="thread_local")
        with _undisturbed(), constants_in_use() as self._constants, capture:
            before = torch.cuda.memory_reserved()
            self.result = function()
        _SIZES[self] = torch.cuda.memory_reserved() - before

    def replay(self) -> T:
        self._graph.replay()
        return self.result


def may_record(x: Any) -> bool:
    """Not while anything else records, traces or watches the operators."""
    return (
        type(x) is Tensor
        and _is_on_this_gpu(x)
        and not torch.compiler.is_compiling()
        and not getattr(_THREAD, "eager", False)
        and os.environ.get("NASX_REPLAY") != "0"
        and not torch.jit.is_tracing()
        and not torch._C._are_functorch_transforms_active()
        and not torch._C._len_torch_dispatch_stack()
        and not torch._C._autograd._top_saved_tensors_default_hooks(True)
        and not torch.is_anomaly_enabled()
    )


def _is_on_this_gpu(x: Tensor) -> bool:
    return x.is_cuda and x.device.index == torch.cuda.current_device() and not torch.cuda.is_current_stream_capturing()


def arithmetic() -> tuple[Any, ...]:
    """The switches that decide which kernels run."""
    cudnn: Any = torch.backends.cudnn
    return (
        torch.is_autocast_enabled("cuda") and torch.get_autocast_dtype("cuda"),
        torch.backends.cuda.matmul.fp32_precision,
        cudnn.conv.fp32_precision,
        cudnn.deterministic,
        torch.are_deterministic_algorithms_enabled(),
    )


@contextmanager
def eager() -> Iterator[None]:
    """Nothing inside is recorded or replayed."""
    before, _THREAD.eager = getattr(_THREAD, "eager", False), True
    try:
        yield
    finally:
        _THREAD.eager = before


def rehearsed(function: Callable[[], Any]) -> bool:
    """Run it, and say if it can be recorded: it must never wait for the GPU, and its memory must be spare.

    A recording keeps its memory to itself, so together they get a quarter of the GPU's.
    """
    mode, before = torch.cuda.get_sync_debug_mode(), torch.cuda.memory_allocated()
    with warnings.catch_warnings(record=True) as noted, torch.random.fork_rng([torch.cuda.current_device()]):
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            result = function()
        finally:
            torch.cuda.set_sync_debug_mode(mode)
    need = 2 * (torch.cuda.memory_allocated() - before)
    del result
    spare = torch.cuda.get_device_properties().total_memory / 4 - sum(_SIZES.values())
    return need < spare and not any("called a synchronizing" in str(warning.message) for warning in noted)


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Collecting an old graph would spoil the new one, and cuBLAS's workspace must last as long as its graph."""
    collects = gc.isenabled()
    gc.disable()
    torch._C._cuda_clearCublasWorkspaces()
    try:
        yield
    finally:
        torch._C._cuda_clearCublasWorkspaces()
        if collects:
            gc.enable()
