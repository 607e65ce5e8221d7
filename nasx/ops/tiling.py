"""Turning one large convolution into a batch of small ones, which share a much smaller kernel spectrum."""

import math
from dataclasses import dataclass, replace

import torch.nn.functional as F
from torch import Tensor

from nasx.ops.plain import flat
from nasx.ops.stencil import Axis, Stencil


@dataclass(frozen=True)
class Interleaved:
    """Taps d apart never leave one of d interleaved sub-grids, on which they are neighbours."""

    whole: Stencil

    @property
    def counts(self) -> list[int]:
        return [math.gcd(*axis.offsets) or 1 if axis.stride == 1 else 1 for axis in self.whole]

    @property
    def stencil(self) -> Stencil:
        return tuple(
            Axis(-(-axis.size // d), tuple(o // d for o in axis.offsets), axis.stride, -(-axis.outputs // d))
            for axis, d in zip(self.whole, self.counts, strict=True)
        )

    def split(self, x: Tensor) -> Tensor:
        sizes = [(axis.size, d) for axis, d in zip(self.stencil, self.counts, strict=True)]
        x = F.pad(x, flat(tuple((0, n * d - axis.size) for (n, d), axis in zip(sizes, self.whole, strict=True))))
        x = x.reshape(*x.shape[:2], *(n for pair in sizes for n in pair))
        return x.permute(0, *range(3, x.dim(), 2), 1, *range(2, x.dim(), 2)).flatten(0, len(sizes))

    def join(self, y: Tensor) -> Tensor:
        return _join(y, self.counts, self.whole, interleave=True)


@dataclass(frozen=True)
class Blocks:
    """Overlap-save: an axis much longer than the kernel is cut into windows that overlap by its extent."""

    whole: Stencil

    @property
    def counts(self) -> list[int]:
        shortest = 256 if len(self.whole) == 1 else 24
        return [max(1, axis.span // max(4 * axis.extent, shortest, axis.stride)) for axis in self.whole]

    @property
    def stencil(self) -> Stencil:
        axes = []
        for axis, count in zip(self.whole, self.counts, strict=True):
            offsets = tuple(o - axis.offsets[0] for o in axis.offsets)
            block = replace(axis, offsets=offsets, outputs=-(-axis.outputs // count))
            axes.append(replace(block, size=block.span + block.extent))
        return tuple(axes)

    def split(self, x: Tensor) -> Tensor:
        axes = list(zip(self.whole, self.stencil, self.counts, strict=True))
        lengths = [(count - 1) * block.outputs * block.stride + block.size for _, block, count in axes]
        margins = [(a.margins[0], n - a.size - a.margins[0]) for a, n in zip(self.whole, lengths, strict=True)]
        x = F.pad(x, flat(tuple(margins)))
        for dim, (_, block, _) in enumerate(axes, 2):
            x = x.unfold(dim, block.size, block.outputs * block.stride)
        return x.movedim(1, 1 + len(axes)).flatten(0, len(axes))

    def join(self, y: Tensor) -> Tensor:
        return _join(y, self.counts, self.whole, interleave=False)


Tiling = Interleaved | Blocks


def _join(y: Tensor, counts: list[int], whole: Stencil, interleave: bool) -> Tensor:
    """(batch * tiles, channels, *tile size) to (batch, channels, *outputs)."""
    dims = len(counts)
    y = y.unflatten(0, (-1, *counts))
    pairs = [(dims + 2 + i, 1 + i) if interleave else (1 + i, dims + 2 + i) for i in range(dims)]
    size = [y.shape[a] * y.shape[b] for a, b in pairs]
    y = y.permute(0, dims + 1, *(dim for pair in pairs for dim in pair))
    return y.reshape(*y.shape[:2], *size)[:, :, *(slice(axis.outputs) for axis in whole)].contiguous()
