"""The exact ways to compute a stencil, and which of them is cheapest.

The choice comes from a cost model, not from timing, so the same shapes always round the same way.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from nasx.ops.fourier import transform_size
from nasx.ops.spatial import direct, toeplitz
from nasx.ops.spectral import spectral
from nasx.ops.stencil import Stencil
from nasx.ops.three_products import three_products
from nasx.ops.tiling import Blocks, Interleaved, Tiling

Method = Callable[[Tensor, Tensor, Stencil], Tensor]


@dataclass(frozen=True)
class Workload:
    stencil: Stencil
    batch: int
    in_channels: int
    out_channels: int
    groups: int
    device: str

    @property
    def depthwise(self) -> bool:
        return self.in_channels == self.out_channels == self.groups


@dataclass(frozen=True)
class _Prices:
    """Nanoseconds, for a forward and a backward pass together."""

    direct_product: float
    depthwise_product: float
    matrix_product: float
    moved_value: float
    transformed_value: float
    spectral_call: float


_CPU = _Prices(0.011, 0.6, 0.033, 1.0, 3.3, 500_000)
_GPU = _Prices(0.00006, 0.002, 0.00015, 0.01, 0.03, 500_000)


def _tiled(tiling: type[Tiling]) -> Method:
    def method(x: Tensor, taps: Tensor, stencil: Stencil) -> Tensor:
        tiles = tiling(stencil)
        return tiles.join(spectral(tiles.split(x), taps, tiles.stencil))

    return method


_TILINGS: dict[str, type[Tiling]] = {"interleaved": Interleaved, "blocks": Blocks}
METHODS: dict[str, Method] = {
    "direct": direct,
    "toeplitz": toeplitz,
    "three_products": three_products,
    "spectral": spectral,
}
METHODS |= {name: _tiled(tiling) for name, tiling in _TILINGS.items()}


@functools.lru_cache(maxsize=4096)
def cheapest(work: Workload) -> str:
    estimates = costs(work)
    return min(estimates, key=estimates.__getitem__)


def costs(work: Workload) -> dict[str, float]:
    """Estimated nanoseconds of each method that applies."""
    price = _CPU if work.device == "cpu" else _GPU
    inputs = math.prod(axis.size for axis in work.stencil)
    outputs = math.prod(axis.outputs for axis in work.stencil)
    moving = price.moved_value * work.batch * (inputs * work.in_channels + outputs * work.out_channels)
    estimates = {"direct": moving + _direct_cost(work, price), "spectral": _spectral_cost(work, work.stencil, 1, price)}
    if work.depthwise:
        per_entry = work.batch * price.matrix_product + 2 * price.moved_value
        estimates["toeplitz"] = moving + work.groups * inputs * outputs * per_entry
    if len(work.stencil) == 1 and work.groups == 1 and inputs <= 2048:
        estimates["three_products"] = _three_products_cost(work, price)
    for name, tiling in _TILINGS.items():
        tiles = tiling(work.stencil)
        if (count := math.prod(tiles.counts)) > 1:
            estimates[name] = 3 * moving + _spectral_cost(work, tiles.stencil, count, price)
    return estimates


def _direct_cost(work: Workload, price: _Prices) -> float:
    products = work.batch * math.prod(axis.outputs * (axis.extent // axis.spacing + 1) for axis in work.stencil)
    if work.depthwise:
        return products * work.groups * price.depthwise_product
    # Narrow layers leave vector lanes empty.
    inputs, outputs = max(work.in_channels // work.groups, 4), max(work.out_channels // work.groups, 16)
    # oneDNN has no fast weight gradient for kernels wider than 14, or for more than 27 zeros of padding.
    last = work.stencil[-1]
    slow = work.device == "cpu" and (last.extent // last.spacing >= 14 or min(last.margins) > 27)
    return products * work.groups * inputs * (2.2 * max(outputs, 40) if slow else outputs) * price.direct_product


def _spectral_cost(work: Workload, stencil: Stencil, tiles: int, price: _Prices) -> float:
    points, batch = math.prod(transform_size(stencil)), work.batch * tiles
    transforms = points * batch * (work.in_channels + work.out_channels) * price.transformed_value
    if work.depthwise:
        return price.spectral_call + 0.75 * transforms
    filters = work.in_channels * work.out_channels // work.groups
    per_point = 2 * (batch + len(stencil[0].offsets)) * price.matrix_product + price.moved_value / 2
    return price.spectral_call + transforms + points * filters * per_point


def _three_products_cost(work: Workload, price: _Prices) -> float:
    (axis,), filters = work.stencil, work.in_channels * work.out_channels
    transforms = work.batch * (work.in_channels * axis.size + work.out_channels * axis.outputs) * 2 / 3
    products = transforms + filters * (work.batch + len(axis.offsets))
    moved = work.batch * (work.in_channels + work.out_channels) + filters
    return price.spectral_call / 3 + 1.5 * axis.period * (products * price.matrix_product + moved * price.moved_value)
