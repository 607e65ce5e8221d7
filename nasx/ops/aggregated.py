"""DASH's aggregated convolution."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from nasx.core.choice import Choice, Relaxation
from nasx.ops.engine import EngineLayer
from nasx.ops.geometry import Geometry, per_axis
from nasx.ops.plain import plain_conv
from nasx.ops.replay.passes import replayed

PerAxis = int | tuple[int, ...]


class AggregatedConv(EngineLayer):
    """The sum over kernel sizes k and dilations d of share[k, d] * Conv(weight[k, d])(x) (Equation 10.7).

    Every candidate gives outputs at the same places as `geometry`, the convolution that it stands in for.
    `weight` is (taps, outputs, inputs a group), with the taps of one candidate after those of another.
    """

    owners: Tensor

    def __init__(
        self,
        geometry: Geometry,
        candidates: Sequence[tuple[PerAxis, PerAxis]],
        *,
        causal: bool = False,
        bias: bool = True,
        relaxation: Relaxation = Relaxation(),  # noqa: B008 (frozen)
        init_std: float = 0.01,
        normalized: bool = False,
    ) -> None:
        """Each candidate is a size and a dilation. If `normalized`, its weights cannot make up for a small share."""
        super().__init__()
        self.causal, self.stride, self.groups, self.normalized = causal, geometry.stride, geometry.groups, normalized
        self.in_channels, self.out_channels = geometry.in_channels, geometry.out_channels
        self.candidates, dims = list(candidates), geometry.dims
        self.kernels = tuple(geometry.with_kernel(per_axis(k, dims), per_axis(d, dims), causal) for k, d in candidates)
        self.choice = Choice([f"k{_label(k)}d{_label(d)}" for k, d in candidates], relaxation)
        sizes = {
            "kernel_size": [max(k.kernel_size) for k in self.kernels],
            "receptive_field": [max(k.extent) + 1 for k in self.kernels],
        }
        for measure, values in sizes.items():
            self.choice.register_buffer(measure, torch.tensor(values, dtype=torch.float32), persistent=False)
        self.tap_counts = [math.prod(candidate.kernel_size) for candidate in self.kernels]
        channels = geometry.out_channels, geometry.in_channels // geometry.groups
        self.weight = nn.Parameter(init_std * torch.randn(sum(self.tap_counts), *channels))
        self.bias = nn.Parameter(torch.zeros(geometry.out_channels)) if bias else None
        self.register_buffer("owners", torch.repeat_interleave(torch.tensor(self.tap_counts)), persistent=False)

    def weight_of(self, index: int) -> Tensor:
        """One candidate's kernel, as torch's convolutions take it."""
        rows = self.weight.split(self.tap_counts)[index]
        return rows.permute(1, 2, 0).unflatten(2, self.kernels[index].kernel_size)

    def scales(self) -> Tensor:
        """What each tap is multiplied by."""
        shares = self.choice()
        if self.normalized:
            squares = torch.zeros_like(shares).index_add(0, self.owners, self.weight.square().sum((1, 2)))
            shares = shares * (self.out_channels / squares).sqrt()
        return shares.index_select(0, self.owners)

    @replayed
    def forward(self, x: Tensor) -> Tensor:
        return self.convolve(x, self.weight, self.bias, self.scales())

    @torch.no_grad()
    def summed(self) -> tuple[Geometry, Tensor]:
        """The one ordinary convolution that the mixture is, and its weight."""
        first, axes = self.kernels[0], self._grid()
        weight = self.weight.new_zeros(*map(len, axes), *self.weight.shape[1:])
        taps = (tap for kernel in self.kernels for tap in itertools.product(*kernel.offsets))
        for tap, row in zip(taps, self.weight * self.scales()[:, None, None], strict=True):
            weight[tuple(map(range.index, axes, tap))] += row
        padding = tuple(
            (-axis[0], after + axis[-1] - own[-1])
            for axis, (_, after), own in zip(axes, first.padding, first.offsets, strict=True)
        )
        geometry = replace(
            first, kernel_size=tuple(weight.shape[:-2]), dilation=tuple(axis.step for axis in axes), padding=padding
        )
        return geometry, weight.movedim((-2, -1), (0, 1))

    def _grid(self) -> list[range]:
        """For each axis, the fewest evenly spaced offsets that include those of every candidate."""
        axes = (sorted({*itertools.chain(*own)}) for own in zip(*(k.offsets for k in self.kernels), strict=True))
        return [range(every[0], every[-1] + 1, math.gcd(*(at - every[0] for at in every)) or 1) for every in axes]

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, stride={self.stride}, groups={self.groups}"


class FixedMixture(AggregatedConv):
    """A few candidates with shares that no longer change. For inference it is made of plain convolutions."""

    def __init__(
        self,
        geometry: Geometry,
        size: tuple[int, ...],
        shares: dict[tuple[PerAxis, PerAxis], float],
        causal: bool,
        bias: bool,
    ) -> None:
        super().__init__(geometry, list(shares), causal=causal, bias=bias, init_std=0.05, normalized=True)
        self.size = size
        self.choice.value.requires_grad_(False).copy_(torch.tensor(list(shares.values())))

    def folded(self) -> nn.Module:
        """One convolution, unless dilations that differ would leave most of its kernel zero."""
        if math.prod(map(len, self._grid())) <= 2 * sum(self.tap_counts):
            geometry, weight = self.summed()
            return plain_conv(geometry, self.size, weight, self.bias)
        scales = self.scales().split(self.tap_counts)
        layers = [
            plain_conv(kernel, self.size, self.weight_of(index) * scales[index][0], None if index else self.bias)
            for index, kernel in enumerate(self.kernels)
        ]
        return ConvSum(layers, self.kernels)


class ConvSum(nn.Module):
    """Plain convolutions of one input, added up. `kernels` are their geometries, with any padding before them."""

    def __init__(self, layers: Sequence[nn.Module], kernels: Sequence[Geometry]) -> None:
        super().__init__()
        self.terms, self.kernels = nn.ModuleList(layers), kernels

    def forward(self, x: Tensor) -> Tensor:
        first, *others = (term(x) for term in self.terms)
        return sum(others, first)


def _label(value: PerAxis) -> str:
    return str(value) if isinstance(value, int) else "x".join(map(str, value))
