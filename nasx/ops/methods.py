"""The exact ways to compute a stencil, and an estimate of what each costs."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from nasx.ops.fourier import transform_size
from nasx.ops.products import products
from nasx.ops.spatial import direct, toeplitz
from nasx.ops.spectral import spectral
from nasx.ops.stencil import Stencil
from nasx.ops.tiling import Cut
from nasx.ops.transform import periods

Method = Callable[[Tensor, Tensor, Stencil], Tensor]
# The most outputs that a tile has along an axis. The last keeps any axis whole that has a long enough kernel.
_TILES = (2**20, 4096, 2048, 1024, 512, 256, 96, 48, 24, 12)
METHODS: dict[str, Method] = {"direct": direct, "toeplitz": toeplitz, "fft": spectral}
METHODS |= {f"products/{longest}": functools.partial(products, longest=longest) for longest in _TILES}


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
        return self.in_channels == self.out_channels == self.groups > 1

    @property
    def output_values(self) -> int:
        return self.batch * self.out_channels * math.prod(axis.outputs for axis in self.stencil)


@dataclass(frozen=True)
class _Prices:
    """Nanoseconds. The first two are for a forward and a backward pass together."""

    direct_product: float
    depthwise_product: float
    matrix_product: float
    moved_value: float
    transformed_value: float
    call: float


_CPU = _Prices(0.010, 0.6, 0.0058, 0.25, 1.6, 30_000)
_GPU = _Prices(0.00006, 0.002, 0.00002, 0.003, 0.02, 15_000)


@functools.lru_cache(maxsize=4096)
def cheapest(work: Workload) -> str:
    estimates = costs(work)
    return min(estimates, key=estimates.__getitem__)


def costs(work: Workload) -> dict[str, float]:
    """Estimated nanoseconds of a forward and a backward pass, for each method that applies."""
    price = _CPU if work.device == "cpu" else _GPU
    inputs = math.prod(axis.size for axis in work.stencil)
    outputs = math.prod(axis.outputs for axis in work.stencil)
    moving = 4 * price.moved_value * work.batch * (inputs * work.in_channels + outputs * work.out_channels)
    estimates = {"direct": 4 * price.call + moving + _direct_cost(work, price)}
    filters = work.in_channels * work.out_channels // work.groups
    if work.depthwise or (work.groups == 1 and filters <= 256):
        signals = work.batch * (work.in_channels + work.out_channels)
        mixing = (
            0
            if work.depthwise
            else 3 * signals * price.moved_value + 12 * filters * (work.batch + 60) * price.matrix_product
        )
        points = math.prod(transform_size(work.stencil))
        estimates["fft"] = 16 * price.call + points * (
            signals * price.transformed_value * len(work.stencil) ** 0.7 + mixing
        )
    if work.depthwise:
        per_entry = 3 * work.batch * price.matrix_product + 10 * price.moved_value
        return estimates | {"toeplitz": 8 * price.call + moving + work.groups * inputs * outputs * per_entry}
    tilings = {tuple(Cut(axis, longest).blocks for axis in work.stencil): longest for longest in reversed(_TILES)}
    return estimates | {f"products/{n}": moving + _products_cost(work, n, price) for n in tilings.values()}


def _direct_cost(work: Workload, price: _Prices) -> float:
    count = work.batch * math.prod(axis.outputs * (axis.extent // axis.spacing + 1) for axis in work.stencil)
    if work.depthwise:
        # torch has a fast path for small undilated filters.
        small = all(axis.spacing == 1 and axis.extent < 5 for axis in work.stencil)
        return count * work.groups * price.depthwise_product / (10 if small else 1)
    # Narrow layers leave vector lanes empty.
    inputs, outputs = max(work.in_channels // work.groups, 4), max(work.out_channels // work.groups, 16)
    # oneDNN has no fast weight gradient for kernels wider than 14, or for more than 27 zeros of padding.
    last = work.stencil[-1]
    slow = work.device == "cpu" and (last.extent // last.spacing >= 14 or min(last.margins) > 27)
    return count * work.groups * inputs * (2 * max(outputs, 40) if slow else outputs) * price.direct_product


def _products_cost(work: Workload, longest: int, price: _Prices) -> float:
    cuts = [Cut(axis, longest) for axis in work.stencil]
    tile, samples = tuple(cut.tile for cut in cuts), work.batch * math.prod(cut.count for cut in cuts)
    period = periods(tile)
    planes = 3 * (period[0] // 2 + 1) * math.prod(period[1:])
    # What one plane of one frequency costs to make, over all the axes.
    sizes = [axis.size for axis in tile] if len(tile) == len(period) else period
    transform = sizes[0] if len(sizes) == 1 else 2 * sizes[-1] + sum(sizes[:-1]) / 2
    taps = len(tile[-1].offsets) * min(len(tile), 2)
    inputs, outputs = work.in_channels // work.groups, work.out_channels // work.groups
    signals = samples * (work.in_channels + work.out_channels)
    filters = work.groups * inputs * outputs
    mixing = work.groups * max(samples, 12) * max(inputs, 8) * max(outputs, 16)
    each = (2 * signals * transform + 3 * mixing + 3 * filters * taps) * price.matrix_product
    return (14 + 5 * len(period)) * price.call + planes * (each + 2 * (signals + filters) * price.moved_value)
