"""A kernel's frequency response, straight from its taps and a tile at a time.

The whole response, frequencies x outputs x inputs, would be the largest array by far, so it never exists.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from nasx.ops.fourier import along, inverse_weights, transform_size, waves
from nasx.ops.memory import chunks, scratch
from nasx.ops.stencil import Stencil, constant

Tile = tuple[slice, slice]


class Response:
    """Frequencies are laid out as (every axis but the first, first axis).

    On the first axis, which takes most of the work, taps at +u and -u are folded into the coefficients of
    cos(u f) and sin(u f). What is left to multiply by is real, which halves the arithmetic.
    """

    def __init__(self, stencil: Stencil, dtype: torch.dtype, device: torch.device) -> None:
        period = transform_size(stencil)
        halves = [dim == len(period) - 1 for dim in range(len(period))]
        weights = [inverse_weights(n, half)[:, None] for n, half in zip(period, halves, strict=True)]
        offsets = [torch.tensor(axis.offsets) for axis in stencil]
        distances = offsets[0].abs().unique()
        owns = (distances[:, None] == offsets[0].abs()).double()
        fold = torch.cat([owns, 1j * (owns * offsets[0].sign())[distances > 0]])
        first = waves(distances, period[0], halves[0])
        first = torch.cat([first.real, first.imag[:, distances > 0]], 1)
        others = [waves(*axis) for axis in zip(offsets[1:], period[1:], halves[1:], strict=True)]

        self.first = first.to(device, dtype)
        self.first_adjoint = (first * weights[0]).T.to(device, dtype)
        self.others = [basis.to(device, dtype.to_complex()) for basis in (*others, fold)]
        adjoints = [*(basis * weight for basis, weight in zip(others, weights[1:], strict=True)), fold]
        self.others_adjoint = [basis.T.to(device, dtype.to_complex()) for basis in adjoints]

    def start(self, taps: Tensor) -> Tensor:
        """Transform all but the first axis: (other frequencies, coefficients, outputs, inputs as real pairs)."""
        partial = taps.movedim(0, len(self.others) - 1).to(self.others[0].dtype)
        for axis in reversed(range(len(self.others))):
            partial = along(self.others[axis], partial, axis)
        return torch.view_as_real(partial).view(-1, self.first.shape[1], taps.shape[-2], 2 * taps.shape[-1])

    def tiles(self, partial: Tensor) -> Iterator[Tile]:
        each, count = partial[0, 0].nbytes, len(self.first)
        for rows in chunks(len(partial), each * count, partial.device):
            for band in chunks(count, each, partial.device):
                yield rows, band

    def finish(self, partial: Tensor, tile: Tile) -> Tensor:
        """The response on one tile: (frequencies, outputs, inputs). It lasts until the next tile's."""
        rows, band = tile
        pieces = _pieces(partial[rows], partial)
        basis = self.first[band].expand(len(pieces), -1, -1)
        room = scratch("response", (*basis.shape[:2], pieces.shape[2]), pieces.dtype, pieces.device)
        pairs = torch.bmm(basis, pieces, out=room)
        pairs = pairs.transpose(0, 1) if _by_output(partial) else pairs.view(-1, *partial.shape[2:])
        return torch.view_as_complex(pairs.unflatten(2, (-1, 2)))

    def new_total(self, partial: Tensor) -> Tensor:
        """Room for the gradient of a started transform, laid out so that its pieces are contiguous."""
        order = (0, 2, 1, 3) if _by_output(partial) else (0, 1, 2, 3)
        return scratch("total", partial.permute(order).shape, partial.dtype, partial.device).permute(order)

    def accumulate(self, total: Tensor, tile: Tile, correlation: Tensor) -> None:
        """Add one tile of conj(error) * signal to `total`."""
        rows, band = tile
        pairs = _pieces(torch.view_as_real(correlation).view(rows.stop - rows.start, -1, *total.shape[2:]), total)
        basis = self.first_adjoint[:, band].expand(len(pairs), -1, -1)
        # The first band overwrites, so `total` need not be cleared.
        _pieces(total[rows], total).baddbmm_(basis, pairs, beta=int(band.start > 0))

    def gradient(self, total: Tensor) -> Tensor:
        """The gradient of the taps, once every tile is in `total`."""
        sizes = [basis.shape[1] for basis in self.others_adjoint]
        result = torch.view_as_complex(total.view(*sizes, total.shape[2], -1, 2))
        for axis, basis in enumerate(self.others_adjoint):
            result = along(basis, result, axis)
        return result.real.movedim(len(sizes) - 1, 0)


def _by_output(partial: Tensor) -> bool:
    """On a CPU, one very wide product runs a quarter faster as a batch of narrow ones."""
    return len(partial) == 1 and partial.shape[-1] >= 64 and partial.is_cpu


def _pieces(rows: Tensor, partial: Tensor) -> Tensor:
    return rows[0].transpose(0, 1) if _by_output(partial) else rows.flatten(2)


@constant
def response_of(stencil: Stencil, dtype: torch.dtype, device: torch.device) -> Response:
    return Response(stencil, dtype, device)
