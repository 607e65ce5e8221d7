"""The relaxed DARTS operations in place of one convolution: the baseline for XD (Section 10.2.3)."""

import math
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nasx.core.choice import Choice, Relaxation
from nasx.ops.engine import as_taps, convolve
from nasx.ops.geometry import Geometry, per_axis
from nasx.ops.plain import flat, plain_conv
from nasx.ops.replay.passes import replayed

_CONVS = {"conv_3": (3, 1), "conv_5": (5, 1), "dilated_conv_3": (3, 2), "dilated_conv_5": (5, 2)}
OPERATIONS = ("zero", "identity", "average_pool_3", "max_pool_3", *_CONVS)
MAX_POOL = {1: F.max_pool1d, 2: F.max_pool2d, 3: F.max_pool3d}


class MixedOperation(nn.Module):
    """The convolutions share one kernel of size 5, and all that is linear adds up to one kernel of size 9.

    The convolution that it replaces, or the nearest, starts with all but `perturb` of the share.
    """

    def __init__(
        self,
        geometry: Geometry,
        size: tuple[int, ...],
        weight: Tensor,
        bias: Tensor | None,
        causal: bool,
        perturb: float,
        relaxation: Relaxation,
    ) -> None:
        super().__init__()
        dims, self.choice = geometry.dims, Choice(OPERATIONS, relaxation)
        self.geometry = geometry.with_kernel(per_axis(9, dims), per_axis(1, dims), causal)
        self.pool = _MaxPool(geometry.with_kernel(per_axis(3, dims), per_axis(1, dims), causal))
        self.causal, self.size = causal, size
        shape = (3 if max(geometry.kernel_size) <= 3 else 5, 1 if max(geometry.dilation) == 1 else 2)
        nearest = OPERATIONS.index(next(name for name, own in _CONVS.items() if own == shape))
        shares = torch.full((len(OPERATIONS),), perturb / (len(OPERATIONS) - 1))
        shares[nearest] = 1 - perturb
        self.choice.value.data = shares if relaxation.parameterization == "simplex" else shares.log()
        spread = (weight.square().mean() * math.prod(geometry.kernel_size) / shape[0] ** dims).sqrt()
        shared = torch.randn(*weight.shape[:2], *per_axis(5, dims)).to(weight) * spread
        if geometry.kernel_size == per_axis(shape[0], dims):
            shared[self._window(5, shape[0], 1)] = weight
        self.weight = nn.Parameter(shared.detach())
        self.bias = None if bias is None else nn.Parameter(bias.detach().clone())
        own_input = torch.arange(geometry.out_channels) % (geometry.out_channels // geometry.groups)
        identity = own_input[:, None] == torch.arange(weight.shape[1])
        self.register_buffer("identity", identity.view(*identity.shape, *per_axis(1, dims)).float(), persistent=False)

    def _window(self, total: int, size: int, dilation: int) -> tuple[slice, ...]:
        room = total - dilation * (size - 1) - 1
        start = room if self.causal else room // 2
        return (
            slice(None),
            slice(None),
            *[slice(start, start + dilation * (size - 1) + 1, dilation)] * self.geometry.dims,
        )

    def _kernel_and_pool_share(self) -> tuple[Tensor, Tensor]:
        _, identity, average, maximum, *shares = self.choice()
        kernel = self.weight.new_zeros(*self.weight.shape[:2], *self.geometry.kernel_size)
        kernel[self._window(9, 1, 1)] += identity * self.get_buffer("identity")
        kernel[self._window(9, 3, 1)] += average / 3**self.geometry.dims * self.get_buffer("identity")
        for share, (size, dilation) in zip(shares, _CONVS.values(), strict=True):
            kernel[self._window(9, size, dilation)] += share * self.weight[self._window(5, size, 1)]
        return kernel, maximum

    @replayed
    def forward(self, x: Tensor) -> Tensor:
        kernel, share = self._kernel_and_pool_share()
        return convolve(x, as_taps(kernel), (self.geometry,), self.bias) + share * self.pool(x)

    def folded(self) -> nn.Module:
        with torch.no_grad():
            kernel, share = self._kernel_and_pool_share()
        return _Folded(plain_conv(self.geometry, self.size, kernel, self.bias), self.pool, share.detach().item())


class _MaxPool(nn.Module):
    """Over the zero-padded input, with channels cut off or added as zeros to fit."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__()
        self.geometry = replace(
            geometry, padding=((0, geometry.out_channels - geometry.in_channels), *geometry.padding)
        )

    def forward(self, x: Tensor) -> Tensor:
        return MAX_POOL[self.geometry.dims](F.pad(x, flat(self.geometry.padding)), 3, self.geometry.stride)


class _Folded(nn.Module):
    def __init__(self, linear: nn.Module, pool: nn.Module, share: float) -> None:
        super().__init__()
        self.linear, self.pool, self.share = linear, pool, share

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(x) + self.share * self.pool(x)
