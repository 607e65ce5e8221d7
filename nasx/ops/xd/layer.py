"""The XD layer, and its form for inference."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from nasx.ops.precision import in_float32
from nasx.ops.stencil import constant
from nasx.ops.xd import butterfly, planar
from nasx.ops.xd.operation import Depth, Operation, Placement, as_complex, one_hot
from nasx.ops.xd.planar import AxisMap, FixedMaps, Role

# Up to here a dense matrix is faster than two block-diagonal ones.
LONGEST_DENSE = 128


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

    def forward(self, x: Tensor) -> Tensor:
        return in_float32(lambda precise: _apply(self, precise, *self._factors()), x)

    def folded(self) -> nn.Module:
        with torch.no_grad():
            return FoldedXD(self, *self._factors())

    def _factors(self) -> tuple[list[list[AxisMap]], Tensor, tuple[Tensor, Tensor] | None]:
        """The real maps of K, L and M; the gated weights, taps first; and b and C as factors of their product."""
        b, c = self.operation.bias, self.operation.gates
        weight = as_complex(self.weight) if self.complex_weight else self.weight
        if c is not None:
            weight = weight * as_complex(c).view(*c.shape[:2], *[1] * len(self.size))
        real = not weight.is_complex()
        taps = weight.movedim((0, 1), (-2, -1))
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
            offset = by_plane, pairs.flatten(0, 1).T.to(by_plane.dtype)
        taps = taps if real else torch.view_as_real(taps).movedim(-1, 0)
        return maps, taps.to(maps[1][0].stages[0].dtype), offset

    def extra_repr(self) -> str:
        groups, outputs, inputs = self.channels
        return f"{groups * inputs}, {groups * outputs}, size={self.size}, groups={groups}"


class FoldedXD(nn.Module):
    """An XD layer with its butterflies multiplied out once and for all. Its arithmetic is real."""

    def __init__(self, layer: XD, maps: list[list[AxisMap]], taps: Tensor, offset: tuple[Tensor, Tensor] | None):
        super().__init__()
        self.size, self.channels, self.bias = layer.size, layer.channels, layer.bias
        self.before, self.after = layer.before, layer.after
        self.K, self.L, self.M = (FixedMaps(axes) for axes in maps)
        self.taps = nn.Parameter(taps.contiguous())
        self.b, self.C = (nn.Parameter(part.contiguous()) for part in offset) if offset else (None, None)

    def forward(self, x: Tensor) -> Tensor:
        offset = None if self.b is None or self.C is None else (self.b, self.C)
        return _apply(self, x, [self.K.maps(), self.L.maps(), self.M.maps()], self.taps, offset)


def _apply(
    layer: XD | FoldedXD, x: Tensor, maps: list[list[AxisMap]], taps: Tensor, offset: tuple[Tensor, Tensor] | None
) -> Tensor:
    planar.check_size(x, layer.channels[0] * layer.channels[2], layer.size)
    filters = planar.analyse(taps, maps[1])
    if offset:
        filters = torch.addmm(filters.reshape(3 * planar.frequencies(maps[1]), -1), *offset)
    y = layer.after(planar.diagonalised(layer.before(x), maps[2], filters, maps[0], layer.channels))
    return y if layer.bias is None else y + layer.bias.view(-1, *[1] * len(layer.size))


def _signal_map(matrix: list[Tensor], used: range, dim: int, role: Role | None) -> AxisMap:
    period = matrix[0].shape[0] * matrix[0].shape[1]
    if period <= LONGEST_DENSE:
        matrix = [butterfly.times(matrix, selection(used, period, matrix[0].dtype, matrix[0].device))[None]]
    return planar.axis_map(matrix, used, dim == 0, role)


@constant
def selection(places: range, period: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    return one_hot(places, period).to(device, dtype)
