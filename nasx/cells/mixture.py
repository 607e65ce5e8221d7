"""A node of a supernet: the weighted sum of every operation on every incoming edge.

It equals running each operation by itself, but a state is rectified and pooled once for all its edges, shares are
folded into BatchNorm's scale, and a node averages and shuffles once, after summing.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nasx.backbones.parts import AVERAGE_POOLS, MAX_POOLS
from nasx.cells.operations import Activated, Pooled
from nasx.ops.mixed import MAX_POOL
from nasx.ops.pooling import safely
from nasx.ops.weighted_sum import weighted_sum
from nasx.ops.zero import Zero


class State:
    """A node's value, with whatever its outgoing edges have in common."""

    def __init__(self, value: Tensor, partial: int) -> None:
        self.value, self.partial = value, partial
        self._shared: dict[Hashable, Tensor] = {}

    @cached_property
    def parts(self) -> Sequence[Tensor]:
        """The channels that go through the operations, and those that pass by."""
        if self.partial == 1:
            return (self.value,)
        count = self.value.shape[1] // self.partial
        return [densely(part) for part in self.value.split([count, self.value.shape[1] - count], 1)]

    def shared(self, key: Hashable, compute: Callable[[Tensor], Tensor], part: int = 0) -> Tensor:
        if key not in self._shared:
            self._shared[key] = compute(self.parts[part])
        return self._shared[key]


@dataclass(frozen=True)
class Edge:
    source: State
    operations: nn.ModuleList
    stride: int
    shares: Sequence[Tensor]
    weight: Tensor | None
    """Scales the whole edge, with the channels that pass by."""
    drawn: int | None


def mix(edges: Sequence[Edge]) -> Tensor:
    total, passing, averaged = _Sum(), _Sum(), dict[str, tuple[nn.Module, _Sum]]()
    for edge in edges:
        x = edge.source
        for index, (operation, share) in enumerate(zip(edge.operations, edge.shares, strict=True)):
            share = share if edge.weight is None else share * edge.weight
            if edge.drawn not in (None, index):
                # GDAS: an operation that does not run adds its zero share, which gives that share a gradient.
                total.scalars.append(share)
            elif isinstance(operation, Activated):
                total.add(_scaled_norm(operation.norm, operation.body(x.shared("relu", F.relu)), share))
            elif isinstance(operation, Pooled):
                pool = operation.pool if type(operation.pool) in MAX_POOLS.values() else partial(safely, operation.pool)
                total.add(_scaled_norm(operation.norm, x.shared((index, edge.stride), pool), share))
            elif type(operation) in AVERAGE_POOLS.values():
                averaged.setdefault(repr(operation), (operation, _Sum()))[1].add(x.parts[0], share)
            elif isinstance(operation, nn.Identity):
                total.add(x.parts[0], share)
            elif not isinstance(operation, Zero):
                total.add(safely(operation, x.parts[0]), share)
        if x.partial > 1:
            passing.add(x.parts[1] if edge.stride == 1 else x.shared("halved", halved, 1), edge.weight)
    for average, inputs in averaged.values():
        total.add(safely(average, inputs.value))
    first = edges[0]
    if not total.terms:
        total.add(first.source.parts[0][:, :, *[slice(None, None, first.stride)] * (first.source.value.dim() - 2)] * 0)
    mixed = total.value + torch.stack(total.scalars).sum() if total.scalars else total.value
    return mixed if not passing.terms else shuffled(torch.cat([mixed, passing.value], 1), first.source.partial)


class _Sum:
    def __init__(self) -> None:
        self.terms: list[tuple[Tensor, Tensor | None]] = []
        self.scalars: list[Tensor] = []

    def add(self, term: Tensor, share: Tensor | None = None) -> None:
        self.terms.append((term, share))

    @cached_property
    def value(self) -> Tensor:
        return weighted_sum(self.terms)


def _scaled_norm(norm: nn.Module, x: Tensor, scale: Tensor) -> Tensor:
    assert isinstance(norm, nn.modules.batchnorm._BatchNorm) and norm.momentum is not None
    weight = scale.repeat(x.shape[1])
    statistics = norm.running_mean, norm.running_var
    return torch.batch_norm(
        x, weight, torch.zeros_like(weight), *statistics, norm.training, norm.momentum, norm.eps, True
    )


def halved(x: Tensor) -> Tensor:
    return MAX_POOL[x.dim() - 2](x, 2, ceil_mode=True)


def shuffled(x: Tensor, groups: int) -> Tensor:
    """Channel g * C / groups + j moves to j * groups + g, so that the next edge mixes other channels."""
    if x.dim() != 4:
        return x.unflatten(1, (groups, -1)).transpose(1, 2).flatten(1, 2)
    return x.movedim(1, -1).unflatten(-1, (groups, -1)).mT.flatten(-2).movedim(-1, 1)


def densely(x: Tensor) -> Tensor:
    """Images are kept with their channels last, which convolutions, pooling and BatchNorm all prefer."""
    return x.contiguous(memory_format=torch.channels_last if x.dim() == 4 else torch.contiguous_format)
