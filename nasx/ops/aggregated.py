"""DASH's aggregated convolution."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from nasx.core.choice import Choice, Relaxation
from nasx.ops.engine import EngineLayer
from nasx.ops.geometry import Geometry, per_axis


class AggregatedConv(EngineLayer):
    """The sum over kernel sizes k and dilations d of share[k, d] * Conv(weight[k, d])(x) (Equation 10.7).

    Every candidate gives outputs at the same places as `geometry`, the convolution that it stands in for.
    `weight` is (taps, outputs, inputs a group), with the taps of one candidate after those of another.
    """

    owners: Tensor

    def __init__(
        self,
        geometry: Geometry,
        kernel_sizes: Sequence[int],
        dilations: Sequence[int],
        *,
        causal: bool = False,
        bias: bool = True,
        relaxation: Relaxation = Relaxation(),  # noqa: B008 (frozen)
        init_std: float = 0.01,
    ) -> None:
        super().__init__()
        self.causal, self.stride, self.groups = causal, geometry.stride, geometry.groups
        self.in_channels, self.out_channels = geometry.in_channels, geometry.out_channels
        pairs = list(itertools.product(kernel_sizes, dilations))
        dims = geometry.dims
        self.kernels = tuple(geometry.with_kernel(per_axis(k, dims), per_axis(d, dims), causal) for k, d in pairs)
        self.choice = Choice([f"k{k}d{d}" for k, d in pairs], relaxation)
        sizes = {"kernel_size": [k for k, _ in pairs], "receptive_field": [d * (k - 1) + 1 for k, d in pairs]}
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

    def forward(self, x: Tensor) -> Tensor:
        shares = self.choice().index_select(0, self.owners)
        return self.convolve(x, self.weight, self.bias, shares)

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, stride={self.stride}, groups={self.groups}"
