"""Convolution by FFT, for layers so narrow that transforms are most of the work. The backward pass is by hand.

A few samples at a time go through every step while they are in cache.
"""

from typing import Any

import torch
from torch import Tensor

from nasx.ops.first_order import first_order
from nasx.ops.fourier import grids
from nasx.ops.layout import copy_transposed
from nasx.ops.memory import chunks, fresh
from nasx.ops.stencil import Stencil


def spectral(x: Tensor, taps: Tensor, stencil: Stencil) -> Tensor:
    """The layer is depthwise, or has one group."""
    return _Spectral.apply(x, taps, stencil, _Mixing if taps.shape[-1] == x.shape[1] else _Depthwise)


class _Depthwise:
    """Spectra are (samples, channels, *frequencies), as the FFT gives them."""

    @staticmethod
    def arranged(spectrum: Tensor) -> Tensor:
        return spectrum

    @staticmethod
    def filtered(signal: Tensor, response: Tensor) -> Tensor:
        return signal * response[:, 0]

    @staticmethod
    def adjoint(response: Tensor) -> Tensor:
        return response.conj_physical()

    @staticmethod
    def correlated(error: Tensor, signal: Tensor) -> Tensor:
        return signal.conj_physical().mul_(error).sum(0)[:, None]

    @staticmethod
    def restored(spectrum: Tensor, frequencies: tuple[int, ...]) -> Tensor:
        return spectrum


class _Mixing:
    """Spectra are (frequencies, samples, channels), for one matrix product at each frequency."""

    @staticmethod
    def arranged(spectrum: Tensor) -> Tensor:
        rows = spectrum.contiguous().flatten(2)
        columns = rows.new_empty(rows.shape[2], *rows.shape[:2])
        copy_transposed(rows.flatten(0, 1), columns.flatten(1), back=False)
        return columns

    @staticmethod
    def filtered(signal: Tensor, response: Tensor) -> Tensor:
        return signal @ response.mT

    @staticmethod
    def adjoint(response: Tensor) -> Tensor:
        return response.conj_physical().mT

    @staticmethod
    def correlated(error: Tensor, signal: Tensor) -> Tensor:
        return (signal.mH @ error).mT

    @staticmethod
    def restored(spectrum: Tensor, frequencies: tuple[int, ...]) -> Tensor:
        rows = spectrum.new_empty(*spectrum.shape[1:], *frequencies)
        copy_transposed(rows.view(-1, len(spectrum)), spectrum.contiguous().flatten(1), back=True)
        return rows


class _Spectral(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, taps: Tensor, stencil: Stencil, form: type[_Depthwise | _Mixing]) -> Tensor:
        inputs, outputs, kernel = ctx.grids = grids(stencil, x.dtype, x.device)
        response = form.arranged(kernel.forward(taps.movedim((-2, -1), (0, 1)).contiguous()))
        y, signals = fresh((len(x), taps.shape[-2], *outputs.shape), x), []
        ctx.form, ctx.channels = form, x.shape[1]
        ctx.parts = list(chunks(len(x), response.nbytes // min(taps.shape[-2:]), x.device, multiple=8))
        for part in ctx.parts:
            signals.append(form.arranged(inputs.forward(x[part])))
            y[part] = outputs.inverse(form.restored(form.filtered(signals[-1], response), kernel.frequencies))
        ctx.save_for_backward(response, *signals)
        return y

    @staticmethod
    @first_order
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, Tensor, None, None]:
        (inputs, outputs, kernel), form = ctx.grids, ctx.form
        response, *signals = ctx.saved_tensors
        adjoint, correlation = form.adjoint(response), torch.zeros_like(response)
        dx = fresh((len(dy), ctx.channels, *inputs.shape), dy) if ctx.needs_input_grad[0] else None
        for part, signal in zip(ctx.parts, signals, strict=True):
            error = form.arranged(outputs.forward(dy[part]))
            correlation += form.correlated(error, signal)
            if dx is not None:
                dx[part] = inputs.inverse(form.restored(form.filtered(error, adjoint), kernel.frequencies))
        return dx, kernel.inverse(form.restored(correlation, kernel.frequencies)).movedim((0, 1), (-2, -1)), None, None
