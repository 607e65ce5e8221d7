"""An XD layer that sees only the past, whatever K, L and M become, and trains on a whole sequence in one pass.

The operation acts on a window that slides along the sequence by `hop` steps, and yields the window's last `hop`
outputs. It is linear in the weights, so it is a sum of one small matrix for each tap, Re K diag(L[:, tap]) M, times
that tap's weights. Zeroing each matrix's entries above the diagonal removes the future exactly. The matrices do not
depend on the channel, so they filter each channel alone and a pointwise convolution does the rest.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nasx.ops.geometry import Geometry
from nasx.ops.replay.passes import replayed
from nasx.ops.xd import butterfly
from nasx.ops.xd.layer import Start, XDBase, selection
from nasx.ops.xd.operation import Depth, as_complex


@dataclass(frozen=True)
class Sliding:
    geometry: Geometry
    window: int
    hop: int

    def apply(self, x: Tensor, operators: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """`operators` is (window, terms * hop) and `weight` is (outputs, inputs a group * terms, 1)."""
        g = self.geometry
        ((before, after),), (extent,) = g.padding, g.extent
        padded = F.pad(x, (self.window - self.hop + before - extent, after + self.hop - 1))
        windows = padded.unfold(2, self.window, self.hop)
        terms = (windows @ operators).unflatten(3, (-1, self.hop)).transpose(2, 3).flatten(3).flatten(1, 2)
        if self.hop > 1:
            terms = terms.index_select(2, torch.arange(x.shape[2] + before + after - extent, device=x.device))
        return F.conv1d(terms, weight, bias, g.stride, groups=g.groups)


class CausalXD(XDBase):
    """Stands in for the 1D convolution `geometry`: no output reads past that convolution's last tap."""

    def __init__(self, start: Start, geometry: Geometry, depth: Depth, frequency_bias: bool, gates: bool) -> None:
        super().__init__(start, depth, frequency_bias, gates)
        (axis,) = start.placements
        self.sliding = Sliding(geometry, axis.period, len(axis.outputs))

    @replayed
    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            operators, weight = self._factors()
        return self.sliding.apply(x, operators, weight, self.bias)

    def folded(self) -> nn.Module:
        with torch.no_grad():
            return FoldedCausalXD(self.sliding, *self._factors(), self.bias)

    def _factors(self) -> tuple[Tensor, Tensor]:
        window, hop = self.sliding.window, self.sliding.hop
        k, l, m = self.operation.matrices(0)
        b, c = self.operation.bias, self.operation.gates
        identity = selection(range(window), window, k[0].dtype, k[0].device)
        rows = butterfly.times(k, identity[:, window - hop :].contiguous()).mH
        weight: Tensor = self.weight
        diagonals = self.filter_columns(l, 0).T
        if b is not None:
            diagonals, weight = torch.cat([diagonals, as_complex(b)[None]]), F.pad(weight, (0, 1), value=1)
        complex_operators = (rows * diagonals[:, None]) @ butterfly.times(m, identity)
        operators = complex_operators.real
        if c is not None:
            operators = torch.cat([operators, -complex_operators.imag])
            weight = torch.cat([weight * c[..., :1], weight * c[..., 1:]], 2)
        return operators.tril(window - hop).flatten(0, 1).T.to(weight.dtype), weight.flatten(1)[..., None]


class FoldedCausalXD(nn.Module):
    def __init__(self, sliding: Sliding, operators: Tensor, weight: Tensor, bias: nn.Parameter | None) -> None:
        super().__init__()
        self.sliding, self.bias = sliding, bias
        self.operators, self.weight = nn.Parameter(operators.contiguous()), nn.Parameter(weight.contiguous())

    def forward(self, x: Tensor) -> Tensor:
        return self.sliding.apply(x, self.operators, self.weight, self.bias)
