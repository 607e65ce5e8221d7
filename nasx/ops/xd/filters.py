"""Multiplying a spectrum by an XD layer's filters, C (L w + b)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from nasx.ops.memory import chunks
from nasx.ops.xd import planar
from nasx.ops.xd.planar import AxisMap


@dataclass(frozen=True)
class Filters:
    maps: list[AxisMap]
    """The columns of L that the weights reach."""
    taps: Any
    """The gated weights, as ([2 planes], *taps, groups, inputs, outputs)."""
    offset: tuple[Any, Any] | None
    """b as (frequencies * 3, 2) and C as (2, filters), whose product is added."""
    channels: tuple[int, int, int]

    def whole(self) -> Callable[[Tensor], Tensor]:
        """The product with a signal of (frequencies * 3 * groups, batch, inputs)."""
        matrices = self._matrices(planar.analyse(self.taps, self.maps), self.offset[0] if self.offset else None)
        return lambda signal: signal @ matrices

    def in_tiles(self, signal: Tensor) -> Tensor:
        """The same product. Filters that outweigh the signal are made a tile at a time, and again going backwards."""
        groups, outputs, inputs = self.channels
        each, (last,) = groups * outputs * inputs * signal.element_size(), self.maps[-1].stages
        done, count = planar.frequencies(self.maps[:-1]), last.shape[1]
        rows, band = (next(chunks(n, size, signal.device)).stop for n, size in ((done, each * count), (count, each)))
        if done * count <= 4 * rows * band:
            return self.whole()(signal)

        def tile(part: Tensor, basis: Tensor, partial: Tensor, b: Tensor | None) -> Tensor:
            return part @ self._matrices(basis.expand(len(partial), -1, -1) @ partial, b)

        partials = planar.analyse(self.taps, self.maps[:-1]).reshape(done, last.shape[2], -1).split(rows)
        pairs = [(basis, partial) for partial in partials for basis in last.split(band, 1)]
        sizes = [basis.shape[1] * len(partial) for basis, partial in pairs]
        offsets = self.offset[0].split(sizes) if self.offset else [None] * len(sizes)
        tiles = zip(signal.split([groups * size for size in sizes]), pairs, offsets, strict=True)
        return torch.cat(
            [checkpoint(tile, part, *pair, b, use_reentrant=False, preserve_rng_state=False) for part, pair, b in tiles]
        )

    def _matrices(self, filters: Tensor, b: Tensor | None) -> Tensor:
        groups, outputs, inputs = self.channels
        if self.offset and b is not None:
            filters = torch.addmm(filters.reshape(-1, groups * inputs * outputs), b, self.offset[1])
        return filters.reshape(-1, inputs, outputs)
