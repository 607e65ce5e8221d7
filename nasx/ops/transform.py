"""Fourier transforms of a tile as real matrix products, from (*places, rest) to (rows, planes of frequencies, rest).

All axes but the last are transformed at once, and give the rows. The last is left until a few rows are about to be
multiplied, so that their spectrum never leaves the cache. A long signal is folded into two axes, as an FFT would.
"""

import math

import torch
from torch import Tensor

from nasx.ops.fourier import inverse_weights, waves
from nasx.ops.matmul import multiply
from nasx.ops.memory import scratch
from nasx.ops.planes import Role, real_form
from nasx.ops.stencil import Stencil

_LONGEST_UNFOLDED = 128


def periods(tile: Stencil) -> tuple[int, ...]:
    """One for each axis, or two factors for a folded signal."""
    if len(tile) > 1 or tile[0].period <= _LONGEST_UNFOLDED:
        return tuple(axis.period for axis in tile)
    fast = 16 if tile[0].period < 1500 else 32
    return -(-tile[0].period // fast), fast


class Transform:
    """`early` is a (1, outputs, inputs) matrix for each axis but the last, and `last` one for all rows or for each."""

    def __init__(self, early: list[Tensor], last: Tensor, role: Role, like: Tensor) -> None:
        self.early = [real_form(matrix[None], dim == 0, None).to(like) for dim, matrix in enumerate(early)]
        self.last = real_form(last, not early, role).to(like)
        self.rows = math.prod(len(matrix) for matrix in early)

    @classmethod
    def of(cls, places: list[Tensor], period: tuple[int, ...], role: Role, like: Tensor) -> "Transform":
        """The transform of values at these places of each axis. The output's is weighted, so its adjoint inverts."""
        weights = [inverse_weights(n, dim == 0)[:, None] ** (role == "output") for dim, n in enumerate(period)]
        if len(places) == len(period):
            *early, last = (waves(-at, period[dim], dim == 0) * weights[dim] for dim, at in enumerate(places))
            return cls(early, last[None], role, like)
        slow, fast = period
        within = places[0] if role == "filter" else torch.arange(fast)
        last = waves(-within, slow * fast, False).view(fast, slow, -1).transpose(0, 1)[: slow // 2 + 1] * weights[1]
        early = [] if role == "filter" else [waves(-torch.arange(len(places[0]) // fast), slow, True) * weights[0]]
        return cls(early, last, role, like)

    def start(self, values: Tensor, name: str | None) -> Tensor:
        """(rows or 1, the last axis's planes and places, rest), in the scratch memory of that `name` or in its own."""
        done, count = 1, values.numel()
        for matrix in self.early:
            count = count // matrix.shape[2] * matrix.shape[1]
            shape = done, matrix.shape[1], count // done // matrix.shape[1]
            out = scratch(name, shape, values.dtype, values.device) if name and matrix is self.early[-1] else None
            values = multiply(matrix, values.reshape(done, matrix.shape[2], -1), out)
            done *= matrix.shape[1] // 2
        return values.reshape(done, self.last.shape[2], -1)

    def finish(self, partial: Tensor, rows: slice, out: Tensor) -> Tensor:
        return multiply(
            _some(self.last, rows), _some(partial, rows), out.view(-1, self.last.shape[1], partial.shape[2])
        )

    def room(self, name: str, rest: int, values: Tensor) -> Tensor:
        """Where `unfinish` writes, on the way to `values`."""
        shape = self.rows, self.last.shape[2], rest
        return scratch(name, shape, values.dtype, values.device) if self.early else values.view(shape)

    def unfinish(self, spectrum: Tensor, rows: slice, partial: Tensor) -> None:
        """The adjoint of `finish`."""
        last, spectrum = _some(self.last, rows), spectrum.view(-1, self.last.shape[1], partial.shape[2])
        if self.early:
            multiply(last.mT, spectrum, partial[rows])
        else:
            multiply(last.flatten(0, 1).T[None], spectrum.flatten(0, 1)[None], partial, add=rows.start > 0)

    def unstart(self, partial: Tensor, values: Tensor) -> None:
        """The adjoint of `start`, into `values`."""
        done = self.rows
        for matrix in reversed(self.early):
            done //= matrix.shape[1] // 2
            out = values.view(1, matrix.shape[2], -1) if matrix is self.early[0] else None
            partial = multiply(matrix.mT, partial.view(done, matrix.shape[1], -1), out)


def _some(matrices: Tensor, rows: slice) -> Tensor:
    return matrices if len(matrices) == 1 else matrices[rows]
