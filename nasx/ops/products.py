"""Convolution as a product of spectra (Equation 10.9), in real matrix products from end to end.

The kernel's spectrum comes straight from its taps, a few rows at a time, so the whole of it never exists.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from nasx.ops.first_order import first_order
from nasx.ops.gathering import Gathering
from nasx.ops.layout import is_channels_last
from nasx.ops.matmul import multiply
from nasx.ops.memory import chunks, fresh, scratch
from nasx.ops.stencil import Stencil, constant
from nasx.ops.tiling import Cut
from nasx.ops.transform import Transform, periods


def products(x: Tensor, taps: Tensor, stencil: Stencil, longest: int) -> Tensor:
    """`longest` is the most outputs that a tile has along an axis."""
    groups = x.shape[1] // taps.shape[-1]
    return _Products.apply(x, taps.contiguous(), _scheme(stencil, longest, groups, x.dtype, x.device))


class _Scheme:
    def __init__(self, stencil: Stencil, longest: int, groups: int, like: Tensor) -> None:
        cuts, device = [Cut(axis, longest) for axis in stencil], like.device
        tile = tuple(cut.tile for cut in cuts)
        period, reads, writes = periods(tile), [cut.reads() for cut in cuts], [cut.writes() for cut in cuts]
        strides = [axis.stride for axis in tile]
        if len(period) > len(tile):
            # A folded signal has a value at every place of whole rows.
            spread = writes[0].new_full((tile[0].span, cuts[0].count), -1)
            spread[:: strides[0]], strides = writes[0], [1]
            reads, writes = ([F.pad(at, (0, 0, 0, -len(at) % period[1]), value=-1)] for at in (reads[0], spread))
        self.reading = Gathering(reads, tuple(axis.size for axis in stencil), groups, device)
        self.writing = Gathering(writes, tuple(axis.outputs for axis in stencil), groups, device)
        self.inputs = Transform.of([torch.arange(len(at)) for at in reads], period, "input", like)
        places = [torch.arange(len(at)) * stride for at, stride in zip(writes, strides, strict=True)]
        self.outputs = Transform.of(places, period, "output", like)
        # Reading ahead by an offset is convolving with a tap that far behind.
        self.taps = Transform.of([-torch.tensor(axis.offsets) for axis in tile], period, "filter", like)
        self.groups, self.tiles, self.planes = groups, self.reading.tiles, self.inputs.last.shape[1]

    def runs(self, signal: Tensor, outputs: int) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """A few rows at a time, with room for their filters and for their outputs' spectrum."""
        rows, matrices, samples, inputs = signal.shape
        each = matrices * outputs * max(samples, inputs) * signal.element_size()
        for run in chunks(rows, each, signal.device):
            count = (run.stop - run.start) * matrices
            yield (
                run,
                scratch("filters", (count, outputs, inputs), signal.dtype, signal.device),
                scratch("spectrum", (count, samples, outputs), signal.dtype, signal.device),
            )


@constant
def _scheme(stencil: Stencil, longest: int, groups: int, dtype: torch.dtype, device: torch.device) -> _Scheme:
    return _Scheme(stencil, longest, groups, torch.empty(0, dtype=dtype, device=device))


class _Products(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, taps: Tensor, scheme: _Scheme) -> Tensor:
        batch, (outputs, inputs), samples = len(x), taps.shape[-2:], scheme.tiles * len(x)
        partial = scheme.inputs.start(scheme.reading.gather(x), "partial")
        signal = fresh((scheme.inputs.rows, scheme.planes * scheme.groups, samples, inputs), x)
        scheme.inputs.finish(partial, slice(None), signal)
        kernel = scheme.taps.start(taps, None)
        room = scheme.writing.room(x, batch, outputs)
        mixed = scheme.outputs.room("partial", samples * outputs, room[:-1])
        for rows, filters, spectrum in scheme.runs(signal, outputs // scheme.groups):
            scheme.taps.finish(kernel, rows, filters)
            scheme.outputs.unfinish(multiply(signal[rows].flatten(0, 1), filters.mT, spectrum), rows, mixed)
        scheme.outputs.unstart(mixed, room[:-1])
        ctx.save_for_backward(signal, kernel)
        ctx.scheme, ctx.taps_shape, ctx.channels_last = scheme, taps.shape, is_channels_last(x)
        return scheme.writing.scatter(room, batch, ctx.channels_last)

    @staticmethod
    @first_order
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, Tensor, None]:
        (signal, kernel), scheme = ctx.saved_tensors, ctx.scheme
        batch, channels = len(dy), scheme.groups * signal.shape[3]
        partial = scheme.outputs.start(scheme.writing.gather(dy), "partial")
        dtaps = dy.new_empty(ctx.taps_shape)
        total = scheme.taps.room("total", math.prod(ctx.taps_shape[-2:]), dtaps)
        room = scheme.reading.room(dy, batch, channels)
        back = scheme.inputs.room("back", signal.shape[2] * channels, room[:-1])
        for rows, filters, error in scheme.runs(signal, dy.shape[1] // scheme.groups):
            scheme.outputs.finish(partial, rows, error)
            own = signal[rows].flatten(0, 1)
            scheme.taps.unfinish(multiply(error.mT, own, filters), rows, total)
            if ctx.needs_input_grad[0]:
                scheme.taps.finish(kernel, rows, filters)
                spectrum = scratch("back spectrum", own.shape, dy.dtype, dy.device)
                scheme.inputs.unfinish(multiply(error, filters, spectrum), rows, back)
        scheme.taps.unstart(total, dtaps)
        if not ctx.needs_input_grad[0]:
            return None, dtaps, None
        scheme.inputs.unstart(back, room[:-1])
        return scheme.reading.scatter(room, batch, ctx.channels_last), dtaps, None
