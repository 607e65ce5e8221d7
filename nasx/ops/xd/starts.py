"""Known operations as XD-operations (Appendix 10.A.1).

Each is a convolution of some kind between fixed placements, so K, L and M start as Fourier transforms in all of them.
Dilation and stride only choose columns and rows, which costs no depth.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nasx.ops.engine import padded_positions
from nasx.ops.fourier_operator import FourierOperator
from nasx.ops.geometry import Geometry, per_axis
from nasx.ops.graph import GraphConv
from nasx.ops.stencil import Axis
from nasx.ops.xd import butterfly
from nasx.ops.xd.layer import Start
from nasx.ops.xd.operation import Placement, one_hot, period_for

Pool = nn.AvgPool1d | nn.AvgPool2d | nn.AvgPool3d | nn.MaxPool1d | nn.MaxPool2d | nn.MaxPool3d
Transposed = nn.ConvTranspose1d | nn.ConvTranspose2d | nn.ConvTranspose3d


def convolution(
    geometry: Geometry,
    size: tuple[int, ...],
    weight: Tensor,
    bias: Tensor | None,
    at_least: int = 1,
    wrap: bool = False,
) -> Start:
    """The filter grows to `at_least` taps, with random ones that L ignores at first. `wrap` pads circularly."""
    placements, sources = [], []
    mode = "circular" if wrap and geometry.padding_mode == "zeros" else geometry.padding_mode
    for dim, (n, stride, count) in enumerate(zip(size, geometry.stride, geometry.output_size(size), strict=True)):
        own, outputs = geometry.offsets[dim], range(0, count * stride, stride)
        offsets, shift, source = _widened(own, geometry.dilation[dim], at_least), 0, None
        # Added taps must not wrap onto the filter's own, which L could not tell apart.
        distinct = offsets == own or offsets[-1] - offsets[0] < n
        if mode == "circular" and period_for(n) == n > outputs[-1] and distinct:
            period = n
        else:
            if mode != "zeros":
                source = padded_positions(range(own[0], outputs[-1] + own[-1] + 1), n, mode)
                shift, n = own[0], len(source)
            axis = Axis(n, tuple(offset - shift for offset in offsets), stride, count)
            period = period_for(max(axis.period, axis.extent + 1))
        taps = one_hot([shift - offset for offset in offsets], period)
        heard = None if offsets == own else one_hot([shift - offset for offset in own], period).real.sum(1)
        placements.append(Placement(period, range(n), outputs, taps, heard))
        sources.append(source)
    grown = [axis.taps.shape[1] for axis in placements]
    if grown != list(geometry.kernel_size):
        own_taps = [
            slice((new - k) // 2, (new - k) // 2 + k) for new, k in zip(grown, geometry.kernel_size, strict=True)
        ]
        weight, inner = torch.randn(*weight.shape[:2], *grown).to(weight) * weight.square().mean().sqrt(), weight
        weight[:, :, *own_taps] = inner
    return Start(size, placements, weight, bias, geometry.groups, before=_Gather(sources))


def _widened(offsets: tuple[int, ...], dilation: int, count: int) -> tuple[int, ...]:
    first = offsets[0] - max(count - len(offsets), 0) // 2 * dilation
    return tuple(first + i * dilation for i in range(max(count, len(offsets))))


def sliding(geometry: Geometry, weight: Tensor, bias: Tensor | None, window: int, hop: int) -> Start:
    """A causal convolution as an operation on a window, whose last `hop` places are outputs."""
    period = period_for(max(window, geometry.extent[0] + hop))
    taps = one_hot(range(geometry.extent[0], -1, -geometry.dilation[0]), period)
    return Start(
        (period,), [Placement(period, range(period), range(period - hop, period), taps)], weight, bias, geometry.groups
    )


def transposed(conv: Transposed, size: tuple[int, ...]) -> Start:
    """Inputs spread out by the stride, convolved with the unflipped filter."""
    placements = []
    for dim, n in enumerate(size):
        stride, dilation, padding = conv.stride[dim], conv.dilation[dim], int(conv.padding[dim])
        lags = [tap * dilation - padding for tap in range(conv.kernel_size[dim])]
        span = (n - 1) * stride + 1
        count = span + lags[-1] - padding + conv.output_padding[dim]
        period = period_for(Axis(span, tuple(-lag for lag in reversed(lags)), 1, count).period)
        placements.append(Placement(period, range(0, span, stride), range(count), one_hot(lags, period)))
    weight = conv.weight.unflatten(0, (conv.groups, -1)).transpose(1, 2).flatten(0, 1)
    return Start(size, placements, weight, conv.bias, conv.groups)


def parameter_free(geometry: Geometry, size: tuple[int, ...], gain: float, at_least: int, wrap: bool) -> Start:
    """`gain` times the sum over a window, channel by channel: L = 0, C = identity, and b the window's transform."""
    channels, taps = geometry.in_channels, geometry.kernel_size
    weight = torch.randn(channels, channels, *taps) / math.sqrt(channels * math.prod(taps))
    start = convolution(geometry, size, weight, None, at_least, wrap)
    spectra = []
    for axis in start.placements:
        window = axis.taps.sum(1) if axis.heard is None else axis.heard.to(axis.taps)
        fourier = butterfly.stages(*butterfly.multiply_out(butterfly.fourier_twiddles(axis.period, 1, unitary=False)))
        spectra.append(butterfly.times(fourier, window[:, None])[:, 0])
    # Silencing one factor of one axis is enough, and leaves that factor a gradient.
    first, *others = start.placements
    placements = [replace(first, heard=torch.zeros(first.period)), *others]
    return replace(start, placements=placements, frequency_bias=gain * _outer(spectra), gates=torch.eye(channels))


def pointwise(channels: int, dims: int) -> Geometry:
    one = per_axis(1, dims)
    return Geometry(channels, channels, one, one, one, ((0, 0),) * dims)


def average_pooling(pool: Pool, channels: int, size: tuple[int, ...], at_least: int) -> Start:
    """Also the nearest start for max pooling, which is not linear."""
    dims = len(size)
    kernel, stride, padding = ((per_axis(v, dims) * dims)[:dims] for v in (pool.kernel_size, pool.stride, pool.padding))
    divisor, with_padding = getattr(pool, "divisor_override", None), getattr(pool, "count_include_pad", False)
    margins, scales = [], []
    for n, k, s, p in zip(size, kernel, stride, padding, strict=True):
        # Pooling ones shows what each output is divided by, at the edges too.
        means = F.avg_pool1d(torch.ones(1, n, dtype=torch.double), k, s, p, pool.ceil_mode, with_padding)[0]
        first = torch.arange(len(means)) * s - p
        margins.append((p, int(first[-1]) + k - n))
        scales.append(
            torch.ones_like(means) if divisor else k * means / ((first + k).clamp_max(n) - first.clamp_min(0))
        )
    geometry = Geometry(channels, channels, kernel, per_axis(1, dims), stride, tuple(margins))
    start, scale = parameter_free(geometry, size, 1 / (divisor or math.prod(kernel)), at_least, False), _outer(scales)
    return start if torch.allclose(scale, torch.ones_like(scale)) else replace(start, after=_Scale(scale))


def fourier_operator(layer: FourierOperator) -> Start:
    """Each weight stands for a wave as long as the input. A size that is no power of two needs room for both signs."""
    placements = []
    for n, waves in zip(layer.size, layer.waves(), strict=True):
        period = n if period_for(n) == n else period_for(2 * n - 1)
        lags = torch.arange(n) if period == n else torch.arange(1 - n, n)
        taps = torch.zeros(period, waves.shape[1], dtype=torch.cdouble).index_copy(0, lags % period, waves[lags % n])
        placements.append(Placement(period, range(n), range(n), taps))
    return Start(layer.size, placements, torch.view_as_complex(layer.weight.detach()))


def graph_convolution(layer: GraphConv, nodes: int) -> Start:
    start = convolution(Geometry.of(layer.mix), (nodes,), layer.mix.weight, layer.mix.bias)
    return replace(start, before=layer.propagate)


def _outer(vectors: Sequence[Tensor]) -> Tensor:
    return functools.reduce(lambda product, vector: product[..., None] * vector, vectors)


class _Gather(nn.Module):
    """Padding that repeats the input, as the position behind each padded position of each axis that has any."""

    def __init__(self, sources: Sequence[Tensor | None]) -> None:
        super().__init__()
        self.dims = [dim for dim, source in enumerate(sources, 2) if source is not None]
        for dim in self.dims:
            self.register_buffer(f"source{dim}", sources[dim - 2], persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        for dim in self.dims:
            x = x.index_select(dim, getattr(self, f"source{dim}"))
        return x


class _Scale(nn.Module):
    scale: Tensor

    def __init__(self, scale: Tensor) -> None:
        super().__init__()
        self.register_buffer("scale", scale, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.scale
