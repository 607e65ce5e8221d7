"""Batched matrix products at the machine's full speed."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from nasx.ops.first_order import first_order
from nasx.ops.memory import chunks, fresh, scratch

_ONEDNN: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
# Below this many multiplications, oneDNN's set-up costs more than it saves.
_SMALLEST = 2**20
_PANEL, _FEWEST_PANELS, _SHORT_SIDE = 512, 4, 128


def multiply(a: Tensor, b: Tensor, out: Tensor | None = None, add: bool = False) -> Tensor:
    """a @ b for (batch or 1, rows, columns) matrices, into `out` or added to it. Autograd does not see it."""
    batch = max(len(a), len(b))
    out = fresh((batch, a.shape[1], b.shape[2]), a) if out is None else out
    if len(b) < batch and a.is_contiguous() and out.is_contiguous():
        multiply(a.view(1, -1, a.shape[2]), b, out.view(1, -1, out.shape[2]), add)
        return out
    if batch == 1 and _suits_panels(b, out):
        return _in_panels(a, b, out, add)
    a, b = a.expand(batch, -1, -1), b.expand(batch, -1, -1)
    with _through_onednn(a.is_cpu and out.numel() * a.shape[2] >= _SMALLEST and _onednn_is_better()):
        return out.baddbmm_(a, b) if add else torch.bmm(a, b, out=out)


def _suits_panels(b: Tensor, out: Tensor) -> bool:
    count, rest = divmod(b.shape[2], _PANEL)
    wide = count >= _FEWEST_PANELS and not rest and min(b.shape[1], out.shape[1]) <= _SHORT_SIDE
    return wide and b.is_cpu and b.stride(2) == out.stride(2) == 1 and _panels_are_better()


def _panels_are_better() -> bool:
    """On AMD cores, MKL's threads can take one short and wide product at half the rate of a batch of narrow ones."""
    return torch.get_num_threads() > 1 and _is_amd() and not _onednn_is_better()


def _in_panels(a: Tensor, b: Tensor, out: Tensor, add: bool) -> Tensor:
    sources, targets = (matrix[0].unflatten(1, (-1, _PANEL)).transpose(0, 1) for matrix in (b, out))
    for part in chunks(len(targets), targets[0].nbytes, out.device, torch.get_num_threads()):
        # torch batches the products only if their results are contiguous.
        room = scratch("panels", targets[part].shape, out.dtype, out.device)
        torch.bmm(a.expand(len(room), -1, -1), sources[part], out=room)
        targets[part].add_(room) if add else targets[part].copy_(room)
    return out


def product(a: Tensor, b: Tensor, remake: Callable[[], Tensor] | None = None) -> Tensor:
    """a @ b with gradients, where both have the same leading axes. If it can `remake` b, it does not keep it."""
    if not (isinstance(a, Tensor) and isinstance(b, Tensor)) or torch.compiler.is_compiling():
        return a @ b  # Being traced for an export.
    if a.dim() == 3:
        return _Product.apply(a, b, remake)
    return _Product.apply(a.flatten(0, -3), b.flatten(0, -3), remake).unflatten(0, a.shape[:-2])


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, remake: Callable[[], Tensor] | None) -> Tensor:
        a, b, ctx.remake = _packed(a), _packed(b), remake
        ctx.save_for_backward(a, None if remake else b)
        return multiply(a, b)

    @staticmethod
    @first_order
    def backward(ctx: Any, error: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        (a, b), error = ctx.saved_tensors, _packed(error)
        return (
            multiply(error, (ctx.remake().flatten(0, -3) if b is None else b).mT) if ctx.needs_input_grad[0] else None,
            multiply(a.mT, error) if ctx.needs_input_grad[1] else None,
            None,
        )


def _packed(matrices: Tensor) -> Tensor:
    """oneDNN would copy strided matrices for each product that they are in."""
    if matrices.is_cpu and _onednn_is_better() and not (matrices.is_contiguous() or matrices.mT.is_contiguous()):
        return fresh(matrices.shape, matrices).copy_(matrices)
    return matrices


@functools.cache
def _is_amd() -> bool:
    return "AMD" in str(torch.cpu.get_capabilities().get("cpu_name"))


@functools.cache
def _onednn_is_better() -> bool:
    """MKL leaves half of an AMD core's AVX-512 idle, and oneDNN does not.

    torch hands float32 products to oneDNN only together with leave to round them to bfloat16. oneDNN takes that leave
    on AMX alone, and an experiment makes sure.
    """
    cpu = torch.cpu.get_capabilities()
    if not _is_amd() or not cpu.get("avx512_f") or cpu.get("amx_tile"):
        return False
    values = torch.rand(2, 256, 256, dtype=torch.float32, device="cpu", generator=torch.Generator().manual_seed(0))
    with torch.autocast("cpu", enabled=False), _through_onednn(True):
        return (values @ torch.eye(256).to(values).repeat(2, 1, 1)).equal(values)


@contextmanager
def _through_onednn(wanted: bool) -> Iterator[None]:
    if not wanted:
        yield
        return
    before, _ONEDNN.fp32_precision = _ONEDNN.fp32_precision, "bf16"
    try:
        yield
    finally:
        _ONEDNN.fp32_precision = before
