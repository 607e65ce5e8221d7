"""Convolution as a product of spectra (Equation 10.9), with a backward pass of real transforms only."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from nasx.ops.fourier import FastGrid, Grid, grids
from nasx.ops.memory import chunks, scratch
from nasx.ops.response import response_of
from nasx.ops.stencil import Stencil


def spectral(x: Tensor, taps: Tensor, stencil: Stencil) -> Tensor:
    function = _Depthwise if taps.shape[-2:] == (x.shape[1], 1) else _ChannelMixing
    return function.apply(x, taps, stencil)


class _Depthwise(torch.autograd.Function):
    """Channels never meet, so a few samples at a time go through every step while they are in cache."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, taps: Tensor, stencil: Stencil) -> Tensor:
        inputs, outputs, kernel = ctx.grids = grids(stencil, x.dtype, x.device)
        response = kernel.forward(taps.squeeze(-1).movedim(-1, 0).contiguous())
        y = x.new_empty(*x.shape[:2], *outputs.shape)
        signals = []
        for part in chunks(len(x), response.nbytes, x.device):
            signals.append(inputs.forward(x[part]))
            y[part] = outputs.inverse(signals[-1] * response)
        ctx.save_for_backward(response, *signals)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, Tensor, None]:
        inputs, outputs, kernel = ctx.grids
        response, *signals = ctx.saved_tensors
        adjoint = response.conj_physical()
        dx = dy.new_empty(*dy.shape[:2], *inputs.shape) if ctx.needs_input_grad[0] else None
        correlation = torch.zeros_like(response)
        for part, signal in zip(chunks(len(dy), response.nbytes, dy.device), signals, strict=True):
            error = outputs.forward(dy[part])
            correlation += signal.conj_physical().mul_(error).sum(0)
            if dx is not None:
                dx[part] = inputs.inverse(error.mul_(adjoint))
        return dx, kernel.inverse(correlation).movedim(0, -1).unsqueeze(-1), None


class _ChannelMixing(torch.autograd.Function):
    """One matrix product for each frequency and group."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, taps: Tensor, stencil: Stencil) -> Tensor:
        inputs, outputs, _ = ctx.grids = grids(stencil, x.dtype, x.device)
        kernel = ctx.kernel = response_of(stencil, x.dtype, x.device)
        groups = x.shape[1] // taps.shape[-1]
        filters = taps.shape[-2] // groups, taps.shape[-1]
        signal = x.new_empty(_layout(inputs, x, groups), dtype=x.dtype.to_complex())
        _to_frequencies(inputs, x, signal)
        partial = kernel.start(taps)
        product = scratch("product", (*signal.shape[:-1], filters[0]), signal.dtype, x.device)
        for tile in kernel.tiles(partial):
            response = kernel.finish(partial, tile).reshape(-1, *filters)
            torch.bmm(signal[tile].flatten(0, 2), response.mT, out=product[tile].flatten(0, 2))
        ctx.save_for_backward(signal, partial)
        return _from_frequencies(outputs, product)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, Tensor, None]:
        (inputs, outputs, _), kernel = ctx.grids, ctx.kernel
        signal, partial = ctx.saved_tensors
        # With the error conjugated once, no product below needs a conjugate copy of a larger array.
        error = scratch("error", _layout(outputs, dy, signal.shape[2]), signal.dtype, dy.device)
        _to_frequencies(outputs, dy, error, conjugate=True)
        back = scratch("product", signal.shape, signal.dtype, dy.device) if ctx.needs_input_grad[0] else None
        total = kernel.new_total(partial)
        for tile in kernel.tiles(partial):
            errors = error[tile].flatten(0, 2)
            kernel.accumulate(total, tile, torch.bmm(errors.mT, signal[tile].flatten(0, 2)))
            if back is not None:
                response = kernel.finish(partial, tile).reshape(len(errors), -1, signal.shape[-1])
                torch.bmm(errors, response, out=back[tile].flatten(0, 2))
        dx = None if back is None else _from_frequencies(inputs, back, conjugate=True)
        return dx, kernel.gradient(total), None


def _layout(grid: Grid | FastGrid, x: Tensor, groups: int) -> tuple[int, ...]:
    """A spectrum is (other frequencies, first axis's frequencies, groups, batch, channels in a group)."""
    return math.prod(grid.frequencies[1:]), grid.frequencies[0], groups, len(x), x.shape[1] // groups


def _to_frequencies(grid: Grid | FastGrid, x: Tensor, spectrum: Tensor, conjugate: bool = False) -> None:
    others, first, groups, batch, width = spectrum.shape
    for part in chunks(batch, spectrum[..., 0, :].nbytes, x.device):
        rows = grid.forward(x[part])
        rows = rows.conj_physical_() if conjugate else rows
        spectrum[..., part, :] = rows.reshape(-1, groups, width, first, others).permute(4, 3, 1, 0, 2)


def _from_frequencies(grid: Grid | FastGrid, spectrum: Tensor, conjugate: bool = False) -> Tensor:
    groups, batch, width = spectrum.shape[2:]
    y = spectrum.real.new_empty(batch, groups * width, *grid.shape)
    for part in chunks(batch, spectrum[..., 0, :].nbytes, y.device):
        # Gathering the samples first keeps the transposition in cache.
        rows = spectrum[..., part, :].contiguous().permute(3, 2, 4, 1, 0).contiguous()
        rows = rows.conj_physical_() if conjugate else rows
        y[part] = grid.inverse(rows.view(-1, groups * width, *grid.frequencies))
    return y
