"""The architecture parameters of one XD-operation: K, L, M, b and C (Definition 10.2.2)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from nasx.core.choice import ArchitectureModule
from nasx.ops.precision import at_least_float32
from nasx.ops.xd import butterfly

Depth = tuple[int, int, int]


@dataclass(frozen=True)
class Placement:
    """Where one axis's inputs, filter weights and outputs sit among the `period` places that K, L and M act on."""

    period: int
    inputs: range
    outputs: range
    taps: Tensor
    """Complex (period, weights along this axis): the kernel that each weight stands for."""
    heard: Tensor | None = None
    """The places that L listens to at first, if not all."""


def period_for(length: int) -> int:
    return max(4, 1 << (length - 1).bit_length())


def one_hot(places: Sequence[int], period: int) -> Tensor:
    return (torch.arange(period)[:, None] == torch.tensor(places) % period).to(torch.cdouble)


class Operation(ArchitectureModule):
    """Starts as K = inverse DFT and L = M = DFT. K is stored as its conjugate transpose, so all three are alike.

    Complex numbers are stored as real pairs, which DDP and loss scaling need.
    """

    bias: Tensor | None
    gates: Tensor | None

    def __init__(
        self,
        placements: Sequence[Placement],
        depth: Depth,
        bias: Tensor | None,
        gates: Tensor | None,
        trained: tuple[bool, bool],
    ) -> None:
        super().__init__()
        self.depth, self.periods = depth, tuple(axis.period for axis in placements)
        self.twiddles = nn.ParameterList()
        for axis in placements:
            k, l, m = (
                butterfly.fourier_twiddles(axis.period, d, name != "L") for d, name in zip(depth, "KLM", strict=True)
            )
            if axis.heard is not None:
                butterfly.scale_columns(l, axis.heard)
            self.twiddles.append(torch.cat([k, l, m]))
        for name, value, train in zip(("bias", "gates"), (bias, gates), trained, strict=True):
            pairs = None if value is None else torch.view_as_real(value.to(torch.cdouble)).clone()
            if train and pairs is not None:
                self.register_parameter(name, nn.Parameter(pairs))
            else:
                self.register_buffer(name, pairs)
        self.register_buffer("start", self._flat(), persistent=False)

    def matrices(self, dim: int) -> list[list[Tensor]]:
        """The stages of K's conjugate transpose, L and M on one axis."""
        on_slow, on_fast = butterfly.multiply_out(self.twiddles[dim])
        return [
            butterfly.stages(*pair) for pair in zip(on_slow.split(self.depth), on_fast.split(self.depth), strict=True)
        ]

    def distance(self) -> float:
        """The Euclidean distance from where the parameters started, relative to their size there (Figure 10.1)."""
        start = self.get_buffer("start")
        return float((self._flat() - start).norm() / start.norm())

    def _flat(self) -> Tensor:
        return torch.cat([parameter.detach().flatten() for parameter in self.parameters()])

    def extra_repr(self) -> str:
        return f"periods={self.periods}, depth={self.depth}"


def as_complex(pairs: Tensor) -> Tensor:
    return torch.view_as_complex(at_least_float32(pairs).contiguous())
