"""Turning one large convolution into a batch of small ones, which share a much smaller kernel spectrum.

Taps d apart never leave one of d interleaved sub-grids, on which they are neighbours. A sub-grid much longer than the
kernel is then cut into blocks that overlap by its extent (overlap-save).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from nasx.ops.stencil import Axis


@dataclass(frozen=True)
class Cut:
    """One axis as tiles of at most `longest` outputs."""

    whole: Axis
    longest: int

    @cached_property
    def grids(self) -> int:
        return math.gcd(*self.whole.offsets) or 1

    @cached_property
    def _grid(self) -> Axis:
        """Sub-grids start at different phases of a stride, so they compute every output."""
        axis, d = self.whole, self.grids
        offsets = tuple(offset // d for offset in axis.offsets)
        return axis if d == 1 else Axis(-(-axis.size // d), offsets, 1, -(-axis.span // d))

    @cached_property
    def blocks(self) -> int:
        return -(-self._grid.outputs // self.longest)

    @property
    def count(self) -> int:
        return self.grids * self.blocks

    @cached_property
    def tile(self) -> Axis:
        grid = self._grid
        if self.blocks == 1:
            return grid
        outputs, offsets = -(-grid.outputs // self.blocks), tuple(o - grid.offsets[0] for o in grid.offsets)
        return Axis((outputs - 1) * grid.stride + 1 + grid.extent, offsets, grid.stride, outputs)

    def reads(self) -> Tensor:
        """(a tile's inputs, tiles): the position of the whole axis that each stands for, or -1."""
        start = self._grid.offsets[0] if self.blocks > 1 else 0
        positions = self._positions(torch.arange(self.tile.size) + start)
        return positions.where((positions >= 0) & (positions < self.whole.size), -1)

    def writes(self) -> Tensor:
        """The same for a tile's outputs."""
        positions, axis = self._positions(torch.arange(self.tile.outputs) * self.tile.stride), self.whole
        return (positions // axis.stride).where((positions % axis.stride == 0) & (positions < axis.span), -1)

    def _positions(self, places: Tensor) -> Tensor:
        starts = torch.arange(self.blocks) * self.tile.outputs * self.tile.stride
        return ((places[:, None] + starts)[..., None] * self.grids + torch.arange(self.grids)).flatten(1)
