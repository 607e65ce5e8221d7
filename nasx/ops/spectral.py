"""Convolution as a product of spectra (Equation 10.9), with a backward pass of real transforms only."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from nasx.ops.fourier import FastGrid, Grid, along, chunks, grids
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
    """One matrix product per frequency and group.

    The kernel's spectrum would be the largest array by far, so it is made a band at a time and never kept.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, taps: Tensor, stencil: Stencil) -> Tensor:
        inputs, outputs, kernel = ctx.grids = grids(stencil, x.dtype, x.device)
        groups = ctx.groups = x.shape[1] // taps.shape[-1]
        signal = _to_frequencies(inputs, x, groups)
        partial = taps.to(signal.dtype)
        for axis in range(len(stencil) - 1, 0, -1):
            partial = along(kernel.analysis[axis], partial, axis)
        product = signal.new_empty(*signal.shape[:-1], taps.shape[-2] // groups)
        for band in chunks(len(signal), partial[0].nbytes, x.device):
            response = _response(kernel, partial, band, groups)
            torch.bmm(signal[band].flatten(0, 1), response.mT, out=product[band].flatten(0, 1))
        ctx.save_for_backward(signal, partial)
        return _from_frequencies(outputs, product, groups)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, Tensor, None]:
        inputs, outputs, kernel = ctx.grids
        signal, partial = ctx.saved_tensors
        groups = ctx.groups
        # With the error conjugated once, no product below needs a conjugate copy of a larger array.
        error = _to_frequencies(outputs, dy, groups).conj_physical_()
        back = torch.empty_like(signal) if ctx.needs_input_grad[0] else None
        dtaps = partial.new_zeros(partial.shape)
        for band in chunks(len(signal), partial[0].nbytes, dy.device):
            errors = error[band].flatten(0, 1)
            correlation = torch.bmm(errors.mT, signal[band].flatten(0, 1)).view(band.stop - band.start, -1)
            dtaps.view(len(dtaps), -1).addmm_(kernel.synthesis[0][:, band].conj_physical(), correlation)
            if back is not None:
                torch.bmm(errors, _response(kernel, partial, band, groups), out=back[band].flatten(0, 1))
        for axis in range(1, len(kernel.shape)):
            dtaps = along(kernel.synthesis[axis].conj_physical(), dtaps, axis)
        dx = None if back is None else _from_frequencies(inputs, back.conj_physical_(), groups)
        return dx, dtaps.real, None


def _response(kernel: Grid, partial: Tensor, band: slice, groups: int) -> Tensor:
    """Finish the kernel's transform for a band of the first axis: (frequencies * groups, outputs, inputs)."""
    outputs, inputs = partial.shape[-2:]
    return (kernel.analysis[0][band] @ partial.flatten(1)).view(-1, outputs // groups, inputs)


def _to_frequencies(grid: Grid | FastGrid, x: Tensor, groups: int) -> Tensor:
    """(batch, channels, *size) to (first axis's frequencies, other frequencies * groups, batch, channels a group)."""
    count, width = math.prod(grid.frequencies), x.shape[1] // groups
    spectrum = x.new_empty(count, groups, len(x), width, dtype=x.dtype.to_complex())
    for part in chunks(len(x), spectrum[:, :, 0].nbytes, x.device):
        spectrum[:, :, part] = grid.forward(x[part]).reshape(-1, groups, width, count).permute(3, 1, 0, 2)
    return spectrum.view(grid.frequencies[0], -1, len(x), width)


def _from_frequencies(grid: Grid | FastGrid, spectrum: Tensor, groups: int) -> Tensor:
    batch, width = spectrum.shape[2:]
    spectrum = spectrum.view(-1, groups, batch, width)
    y = spectrum.real.new_empty(batch, groups * width, *grid.shape)
    for part in chunks(batch, spectrum[:, :, 0].nbytes, y.device):
        rows = spectrum[:, :, part].permute(2, 1, 3, 0).contiguous()
        y[part] = grid.inverse(rows.view(-1, groups * width, *grid.frequencies))
    return y
