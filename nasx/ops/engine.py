"""The convolution engine that serves both search and retraining."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nasx.core.errors import NasxError
from nasx.ops.geometry import Geometry, PaddingMode
from nasx.ops.layout import channels_first, channels_last, is_channels_last
from nasx.ops.methods import METHODS, Workload, cheapest
from nasx.ops.precision import at_least_float32, in_float32
from nasx.ops.stencil import Axis, Stencil, constant


@dataclass(frozen=True)
class Plan:
    """How kernels that share their outputs become one sparse kernel, for an input of a certain size."""

    stencil: Stencil
    sources: tuple[Tensor, ...]
    """For padding other than zeros: the input position behind each padded position, for each axis."""
    order: Tensor
    """The kernels' taps, sorted by the distinct tap that they land on, less those that only ever read zeros."""
    starts: Tensor
    """Where each distinct tap begins in `order`."""
    in_order: bool
    """Whether the taps are already the stencil's, one for one."""

    def merge(self, taps: Tensor, scales: Tensor | None = None) -> Tensor:
        """Add scaled (all taps, outputs, inputs) into the stencil's (*distinct taps, outputs, inputs)."""
        if scales is None and self.in_order:
            return taps.unflatten(0, [len(axis.offsets) for axis in self.stencil])
        scales = None if scales is None else scales.to(taps.dtype).index_select(0, self.order)
        total = F.embedding_bag(self.order, taps.flatten(1), self.starts, mode="sum", per_sample_weights=scales)
        return total.view(*(len(axis.offsets) for axis in self.stencil), *taps.shape[1:])


class EngineLayer(nn.Module):
    """A layer that computes the sum of the convolutions `kernels`."""

    kernels: tuple[Geometry, ...]
    chosen: Mapping[Workload, str] | None = None
    channels_last: bool | None = None
    """Where its outputs have their channels, if not where its inputs do."""

    def workload(self, shape: Sequence[int], device: torch.device) -> Workload:
        first = self.kernels[0]
        stencil = plan_for(self.kernels, tuple(shape[-first.dims :]), device).stencil
        return workload(first, stencil, math.prod(shape[: -first.dims - 1]), device)

    def convolve(self, x: Tensor, taps: Tensor, bias: Tensor | None, scales: Tensor | None = None) -> Tensor:
        return self.laid_out(convolve(x, taps, self.kernels, bias, scales, self.chosen))

    def laid_out(self, y: Tensor) -> Tensor:
        if self.channels_last is None or y.dim() != self.kernels[0].dims + 2:
            return y
        return channels_last(y) if self.channels_last else channels_first(y)


def convolve(
    x: Tensor,
    taps: Tensor,
    kernels: tuple[Geometry, ...],
    bias: Tensor | None,
    scales: Tensor | None = None,
    chosen: Mapping[Workload, str] | None = None,
) -> Tensor:
    """The sum of the convolutions `kernels`, whose weights are the rows of `taps`, kernel after kernel.

    x is (batch, in_channels, *size) and taps is (all taps, out_channels, in_channels / groups).
    `scales` multiplies each row. A workload that has no `chosen` method takes the one estimated to be cheapest.
    """
    first = kernels[0]
    if x.dim() == first.dims + 1:
        return convolve(x[None], taps, kernels, bias, scales, chosen)[0]
    if x.dim() != first.dims + 2 or x.shape[1] != first.in_channels:
        raise NasxError(f"Expected (batch, {first.in_channels}, {first.dims} axes) as input, not {tuple(x.shape)}.")
    plan = plan_for(kernels, tuple(x.shape[2:]), x.device)
    work = workload(first, plan.stencil, x.shape[0], x.device)
    method = (chosen or {}).get(work) or cheapest(work)
    for dim, source in enumerate(plan.sources, 2):
        x = (
            x.movedim(1, -1).index_select(dim - 1, source).movedim(-1, 1)
            if is_channels_last(x)
            else x.index_select(dim, source)
        )
    if method == "direct":
        y = METHODS[method](x, plan.merge(taps, scales), plan.stencil)
    else:
        merged = plan.merge(at_least_float32(taps), scales)
        y = in_float32(lambda precise: METHODS[method](precise, merged, plan.stencil), x)
    return y if bias is None else y.add_(bias.to(y.dtype).view(-1, *[1] * first.dims))


def workload(geometry: Geometry, stencil: Stencil, batch: int, device: torch.device) -> Workload:
    return Workload(stencil, batch, geometry.in_channels, geometry.out_channels, geometry.groups, device.type)


def as_taps(weight: Tensor) -> Tensor:
    """torch's (outputs, inputs, *kernel_size) as the engine's (taps, outputs, inputs)."""
    return weight.flatten(2).permute(2, 0, 1)


@constant
def plan_for(kernels: tuple[Geometry, ...], size: tuple[int, ...], device: torch.device) -> Plan:
    first = kernels[0]
    outputs = first.output_size(size)
    if min(outputs) < 1:
        raise NasxError(f"An input of size {size} is too small for a kernel of size {first.kernel_size}.")
    stencil, sources, places = [], [], []
    for dim, (n, stride, count) in enumerate(zip(size, first.stride, outputs, strict=True)):
        offsets = sorted({offset for kernel in kernels for offset in kernel.offsets[dim]})
        span = (count - 1) * stride + 1
        if first.padding_mode == "zeros":
            moved = {offset: offset for offset in offsets if -span < offset < n}
        else:
            # A periodic signal makes taps a whole period apart the same tap.
            period = {"circular": n, "reflect": max(2 * n - 2, 1)}.get(first.padding_mode)
            moved = {o: (o + period // 2) % period - period // 2 if period else max(-span, min(o, n)) for o in offsets}
            start, stop = min(moved.values()), span + max(moved.values())
            sources.append(padded_positions(range(start, stop), n, first.padding_mode).to(device))
            moved, n = {offset: new - start for offset, new in moved.items()}, stop - start
        distinct = sorted(set(moved.values())) or [0]
        stencil.append(Axis(n, tuple(distinct), stride, count))
        places.append({offset: distinct.index(new) for offset, new in moved.items()})
    grid = {place: slot for slot, place in enumerate(itertools.product(*(range(len(a.offsets)) for a in stencil)))}
    slots = [
        grid.get(tuple(place.get(offset, -1) for place, offset in zip(places, tap, strict=True)), len(grid))
        for kernel in kernels
        for tap in itertools.product(*kernel.offsets)
    ]
    landings, order = torch.tensor(slots, device=device).sort(stable=True)
    starts = torch.searchsorted(landings, torch.arange(len(grid), device=device))
    return Plan(tuple(stencil), tuple(sources), order[landings < len(grid)], starts, slots == list(range(len(grid))))


def padded_positions(positions: Sequence[int], size: int, mode: PaddingMode) -> Tensor:
    """The input position that each position of an endlessly padded axis repeats."""
    index = torch.tensor(positions)
    if mode == "circular":
        return index % size
    if mode == "reflect" and size > 1:
        return size - 1 - (index % (2 * size - 2) - size + 1).abs()
    return index.clamp(0, size - 1)
