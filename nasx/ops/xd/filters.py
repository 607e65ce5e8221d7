"""Multiplying a spectrum by an XD layer's filters, C (L w + b)."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from nasx.ops.matmul import product
from nasx.ops.memory import chunks
from nasx.ops.xd import planar
from nasx.ops.xd.planar import AxisMap, Mix


@dataclass(frozen=True)
class Filters:
    maps: list[AxisMap]
    """The columns of L that the weights reach."""
    taps: Any
    """The gated weights, as ([2 planes], *taps, groups, inputs, outputs)."""
    offset: tuple[Any, Any] | None
    """b as (frequencies * 3, 2) and C as (2, filters), whose product is added."""
    channels: tuple[int, int, int]

    def whole(self) -> list[Mix]:
        matrices = self._matrices(planar.analyse(self.taps, self.maps), self.offset[0] if self.offset else None)
        return [lambda signal: product(signal, matrices)]

    def in_tiles(self) -> list[Mix]:
        """The same product, with large filters made a tile at a time, and made again going backwards."""
        each, (last,) = math.prod(self.channels) * self.taps.element_size(), self.maps[-1].stages
        done, count, device = planar.frequencies(self.maps[:-1]), last.shape[1], last.device
        rows, band = (next(chunks(n, size, device)).stop for n, size in ((done, each * count), (count, each)))
        # A power of two divides `done` evenly.
        rows = 1 << rows.bit_length() - 1
        if done * count <= 4 * rows * band:
            return self.whole()
        bases = last.split(band, 1)
        sizes = [rows * basis.shape[1] for basis in bases]

        def tile(signal: Tensor, basis: Tensor, partial: Tensor, b: Tensor | None) -> Tensor:
            def make() -> Tensor:
                return self._matrices(product(basis.expand(rows, -1, -1), partial), b)

            return product(signal, make(), remake=make)

        def mix(partial: Tensor, b: Tensor | None, signal: Tensor) -> Tensor:
            if len(bases) == 1:
                return tile(signal, last, partial, b)
            parts = signal.split([self.channels[0] * size for size in sizes])
            tiles = zip(parts, bases, [None] * len(sizes) if b is None else b.split(sizes), strict=True)
            return torch.cat([tile(part, basis, partial, own) for part, basis, own in tiles])

        partials = planar.analyse(self.taps, self.maps[:-1]).reshape(done, last.shape[2], -1).split(rows)
        offsets = self.offset[0].split(rows * count) if self.offset else [None] * len(partials)
        return [functools.partial(mix, *run) for run in zip(partials, offsets, strict=True)]

    def _matrices(self, filters: Tensor, b: Tensor | None) -> Tensor:
        groups, outputs, inputs = self.channels
        if self.offset and b is not None:
            filters = torch.addmm(filters.reshape(-1, groups * inputs * outputs), b, self.offset[1])
        return filters.reshape(-1, inputs, outputs)
