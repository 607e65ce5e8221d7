"""The XD layer, and its form for inference."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from nasx.ops.memory import chunks
from nasx.ops.planes import Role
from nasx.ops.precision import at_least_float32, in_float32
from nasx.ops.replay.passes import replayed
from nasx.ops.stencil import constant
from nasx.ops.xd import butterfly, planar
from nasx.ops.xd.filters import Filters
from nasx.ops.xd.operation import Depth, Operation, Placement, as_complex, one_hot
from nasx.ops.xd.planar import AxisMap, FixedMaps, Mix

# Up to this many inputs or outputs, a dense matrix is faster than two block-diagonal ones.
LONGEST_DENSE = 96


@dataclass(frozen=True)
class Start:
    """An operation written as an XD-operation.

    `before` and `after` are fixed sparse maps, such as reflected padding or a graph's edges, which compose with
    XD-operations (Claim 10.A.4).
    """

    size: tuple[int, ...]
    placements: Sequence[Placement]
    weight: Tensor
    """(outputs, inputs a group, *taps), real or complex."""
    bias: Tensor | None = None
    groups: int = 1
    frequency_bias: Tensor | None = None
    gates: Tensor | None = None
    before: nn.Module = field(default_factory=nn.Identity)
    after: nn.Module = field(default_factory=nn.Identity)


class XDBase(nn.Module):
    """Model weights, and the operation that they parameterize."""

    def __init__(self, start: Start, depth: Depth, frequency_bias: bool, gates: bool) -> None:
        super().__init__()
        weight = start.weight.detach()
        self.complex_weight = weight.is_complex()
        self.weight = nn.Parameter((torch.view_as_real(weight) if self.complex_weight else weight).clone())
        self.bias = None if start.bias is None else nn.Parameter(start.bias.detach().clone())
        self.channels = start.groups, len(weight) // start.groups, weight.shape[1]
        b, c = start.frequency_bias, start.gates
        b = torch.zeros([axis.period for axis in start.placements]) if b is None and frequency_bias else b
        c = torch.ones(weight.shape[:2]) if c is None and gates else c
        self.operation = Operation(start.placements, depth, b, c, (frequency_bias, gates))
        for dim, axis in enumerate(start.placements):
            self.register_buffer(f"taps{dim}", torch.view_as_real(axis.taps).clone(), persistent=False)

    def filter_columns(self, matrix: list[Tensor], dim: int) -> Tensor:
        """The few columns of L that the weights reach."""
        return butterfly.times(matrix, as_complex(self.get_buffer(f"taps{dim}")))


class XD(XDBase):
    """out[i] = Re K sum over j of C[i, j] diag(L weight[i, j] + b) M x[j] (Equation 10.4), for one size of input."""

    def __init__(self, start: Start, depth: Depth, frequency_bias: bool = False, gates: bool = False) -> None:
        super().__init__(start, depth, frequency_bias, gates)
        self.size, self.before, self.after = start.size, start.before, start.after
        self.places = [(axis.inputs, axis.outputs) for axis in start.placements]

    @replayed
    def forward(self, x: Tensor) -> Tensor:
        def compute(precise: Tensor) -> Tensor:
            k, filters, m = self._factors()
            planar.check_size(precise, self.channels[0] * self.channels[2], self.size)
            # Whichever is larger, the filters or the batch's spectrum, is worked through in pieces.
            if len(precise) < 2 * self.channels[1]:
                return _apply(self, precise, k, filters.in_tiles(), m)
            each = 3 * planar.frequencies(m) * precise.shape[1] * precise.element_size()
            size, mix = max(next(chunks(len(precise), each, x.device)).stop, self.channels[1]), filters.whole()
            return torch.cat([_apply(self, part, k, mix, m) for part in precise.split(size)])

        return in_float32(compute, x)

    def folded(self) -> nn.Module:
        with torch.no_grad():
            return FoldedXD(self, *self._factors())

    def _factors(self) -> tuple[list[AxisMap], Filters, list[AxisMap]]:
        b, c = self.operation.bias, self.operation.gates
        weight = as_complex(self.weight) if self.complex_weight else self.weight
        if c is not None:
            weight = weight * as_complex(c).view(*c.shape[:2], *[1] * len(self.size))
        real = not weight.is_complex()
        groups = self.channels[0]
        taps = weight.unflatten(0, (groups, -1)).movedim((0, 2, 1), (-3, -2, -1))
        maps: list[list[AxisMap]] = [[], [], []]
        for dim, (inputs, outputs) in enumerate(self.places):
            k, l, m = self.operation.matrices(dim)
            last, columns = dim == len(self.size) - 1, self.filter_columns(l, dim)
            maps[0].append(_signal_map(k, outputs, dim, "output" if last else None))
            maps[1].append(
                planar.axis_map([columns[None]], range(columns.shape[1]), real and not dim, "filter" if last else None)
            )
            maps[2].append(_signal_map(m, inputs, dim, "input" if last else None))
        offset = None
        if b is not None:
            pairs = torch.view_as_real(weight.new_ones(weight.shape[:2]) + 0j) if c is None else c
            by_plane = planar.axis_map([as_complex(b).view(1, -1, 1)], range(1), False, "filter").stages[0][0]
            offset = by_plane, pairs.unflatten(0, (groups, -1)).permute(3, 0, 2, 1).flatten(1).to(by_plane.dtype)
        taps = taps if real else torch.view_as_real(taps).movedim(-1, 0)
        return maps[0], Filters(maps[1], at_least_float32(taps), offset, self.channels), maps[2]

    def extra_repr(self) -> str:
        groups, outputs, inputs = self.channels
        return f"{groups * inputs}, {groups * outputs}, size={self.size}, groups={groups}"


class FoldedXD(nn.Module):
    """An XD layer with its butterflies multiplied out once and for all. Its arithmetic is real."""

    b: Tensor | None
    C: Tensor | None

    def __init__(self, layer: XD, k: list[AxisMap], filters: Filters, m: list[AxisMap]) -> None:
        super().__init__()
        self.size, self.channels, self.bias = layer.size, layer.channels, layer.bias
        self.before, self.after = layer.before, layer.after
        self.K, self.L, self.M = FixedMaps(k), FixedMaps(filters.maps), FixedMaps(m)
        self.taps = nn.Parameter(filters.taps.contiguous())
        self.b, self.C = (
            (nn.Parameter(part.contiguous()) for part in filters.offset) if filters.offset else (None, None)
        )

    def forward(self, x: Tensor) -> Tensor:
        planar.check_size(x, self.channels[0] * self.channels[2], self.size)
        filters = Filters(self.L.maps(), self.taps, None if self.b is None else (self.b, self.C), self.channels)
        return _apply(self, x, self.K.maps(), filters.whole(), self.M.maps())


def _apply(layer: XD | FoldedXD, x: Tensor, k: list[AxisMap], mix: list[Mix], m: list[AxisMap]) -> Tensor:
    y = layer.after(planar.diagonalised(layer.before(x), m, mix, k, layer.channels))
    return y if layer.bias is None else y + layer.bias.view(-1, *[1] * len(layer.size))


def _signal_map(matrix: list[Tensor], used: range, dim: int, role: Role | None) -> AxisMap:
    period = matrix[0].shape[0] * matrix[0].shape[1]
    if len(used) <= LONGEST_DENSE and period <= 4 * LONGEST_DENSE:
        matrix = [butterfly.times(matrix, selection(used, period, matrix[0].dtype, matrix[0].device))[None]]
    return planar.axis_map(matrix, used, dim == 0, role)


@constant
def selection(places: range, period: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    return one_hot(places, period).to(device, dtype)
