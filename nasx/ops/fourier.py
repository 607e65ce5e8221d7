"""Real Fourier transforms that pad on the way in and crop on the way out."""

import math
from typing import Any

import torch
from scipy.fft import next_fast_len
from torch import Tensor

from nasx.ops.memory import scratch
from nasx.ops.stencil import Stencil, constant

# Up to this many points, multiplying by the DFT matrix beats padding and an FFT.
_SHORT = {1: 160, 2: 32, 3: 32}


def transform_size(stencil: Stencil) -> tuple[int, ...]:
    if _is_short(stencil):
        return tuple(axis.period for axis in stencil)
    return tuple(4 * next_fast_len(-(-axis.period // 4), real=True) for axis in stencil)


def _is_short(stencil: Stencil) -> bool:
    return max(axis.period for axis in stencil) <= _SHORT[len(stencil)]


def waves(positions: Tensor, period: int, half: bool) -> Tensor:
    """exp(2 pi i frequency position / period), as (frequencies, positions)."""
    frequencies = torch.arange(period // 2 + 1 if half else period)
    return torch.exp(torch.outer(frequencies, positions).remainder(period).double() * (2j * math.pi / period))


def inverse_weights(period: int, half: bool) -> Tensor:
    """In a half spectrum, every frequency but the first and the middle stands for its mirror image too."""
    weights = torch.full((period // 2 + 1 if half else period,), 1 / period, dtype=torch.double)
    weights[1 : period - len(weights) + 1] *= 2
    return weights


class Grid:
    """The transform of values that sit at `positions` of a periodic grid that is zero elsewhere, by matrices.

    Values are (..., *positions) and spectra (..., *frequencies), with half the frequencies on the last axis.
    """

    def __init__(self, positions: list[Tensor], period: tuple[int, ...], dtype: torch.dtype, device: torch.device):
        self.shape = tuple(len(p) for p in positions)
        self.frequencies = (*period[:-1], period[-1] // 2 + 1)
        self.analysis, self.synthesis = [], []
        for dim, (where, n) in enumerate(zip(positions, period, strict=True), 1):
            basis = waves(where, n, half := dim == len(period))
            self.analysis.append(basis.conj_physical().to(device, dtype.to_complex()))
            self.synthesis.append((basis.T * inverse_weights(n, half)).contiguous().to(device, dtype.to_complex()))
        self.real_analysis = torch.view_as_real(self.analysis[-1].T.contiguous()).flatten(1)
        self.real_synthesis = torch.view_as_real(self.synthesis[-1].conj().resolve_conj()).flatten(1).T

    def forward(self, values: Tensor) -> Tensor:
        spectrum = torch.view_as_complex((values @ self.real_analysis).unflatten(-1, (-1, 2)))
        for axis in range(-2, -len(self.shape) - 1, -1):
            spectrum = along(self.analysis[axis], spectrum, axis)
        return spectrum

    def inverse(self, spectrum: Tensor) -> Tensor:
        for axis in range(-len(self.shape), -1):
            spectrum = along(self.synthesis[axis], spectrum, axis)
        return torch.view_as_real(spectrum.contiguous()).flatten(-2) @ self.real_synthesis


class FastGrid:
    """The same transform by FFT, for evenly spaced positions."""

    def __init__(self, positions: list[range], period: tuple[int, ...]) -> None:
        self.shape = tuple(len(p) for p in positions)
        self.frequencies = (*period[:-1], period[-1] // 2 + 1)
        self.period = period
        self.window: tuple[Any, ...] = (..., *(slice(p.start, p.stop, p.step) for p in positions))
        self.axes = tuple(range(-len(period), 0))

    def forward(self, values: Tensor) -> Tensor:
        shape = *values.shape[: -len(self.period)], *self.period
        padded = scratch("padded", shape, values.dtype, values.device).zero_()
        padded[self.window] = values
        return torch.fft.rfftn(padded, dim=self.axes)

    def inverse(self, spectrum: Tensor) -> Tensor:
        return torch.fft.irfftn(spectrum, s=self.period, dim=self.axes)[self.window]


def along(matrix: Tensor, values: Tensor, axis: int) -> Tensor:
    """Multiply one axis of `values` by `matrix`, without moving that axis."""
    before, after = values.shape[:axis], values.shape[axis:][1:]
    rows = values.reshape(-1, values.shape[axis], math.prod(after))
    return torch.bmm(matrix.expand(len(rows), -1, -1), rows).view(*before, len(matrix), *after)


@constant
def grids(stencil: Stencil, dtype: torch.dtype, device: torch.device) -> tuple[Grid | FastGrid, Grid | FastGrid, Grid]:
    """The transforms of a stencil's inputs, outputs and taps."""
    period = transform_size(stencil)

    def signal(positions: list[range]) -> Grid | FastGrid:
        if _is_short(stencil):
            return Grid([torch.tensor(p) for p in positions], period, dtype, device)
        return FastGrid(positions, period)

    return (
        signal([range(axis.size) for axis in stencil]),
        signal([range(0, axis.span, axis.stride) for axis in stencil]),
        # Reading ahead by an offset is convolving with a tap that far behind.
        Grid([-torch.tensor(axis.offsets) for axis in stencil], period, dtype, device),
    )
