"""Re K diag(filter) M x, for Kronecker products K and M, as real matrix products alone.

Values are position-major, with their real and imaginary planes just ahead of the axis that is transformed next, so
each product leaves its result as the next one wants it. The last axis yields three planes, whose plain products
make up the complex ones (Gauss's trick).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from nasx.core.errors import NasxError
from nasx.ops.matmul import product
from nasx.ops.planes import Role, real_form

# The transform of a larger signal is made again going backwards, as its stages hold three times as much.
_LARGEST_KEPT = 2**25

Mix = Callable[[Tensor], Tensor]
"""Mixes the channels of a spectrum, which is (frequencies * 3 * groups, batch, inputs a group)."""


@dataclass(frozen=True)
class AxisMap:
    """One axis from space to `period` frequencies. Shapes are kept apart from the stages so that it can be traced.

    One stage is a dense matrix. Several are block-diagonal, and act on `period` places, of which `used` hold values.
    """

    stages: Sequence[Any]
    shapes: tuple[tuple[int, ...], ...]
    period: int
    used: range

    @property
    def is_padded(self) -> bool:
        return len(self.stages) > 1 and len(self.used) < self.period

    @property
    def planes_in(self) -> int:
        blocks, _, columns = self.shapes[0]
        return blocks * columns // self.period


def axis_map(stages: Sequence[Tensor], used: range, real_input: bool, role: Role | None) -> AxisMap:
    """Complex (blocks, outputs, inputs) stages as real ones. Only the last axis has a `role`."""
    last = len(stages) - 1
    real = [
        real_form(stage, real_input and i == 0, role if i == last else None, i == 0, i == last)
        for i, stage in enumerate(stages)
    ]
    period = stages[-1].shape[0] * stages[-1].shape[1]
    return AxisMap(real, tuple(tuple(stage.shape) for stage in real), period, used)


def analyse(values: Tensor, axes: Sequence[AxisMap], done: int = 1) -> Tensor:
    """(`done` frequencies, [2 planes], *positions, rest) to (*frequencies, planes, rest), in some reshaping."""
    for axis in axes:
        if axis.is_padded:
            step = axis.used.step
            values = values.reshape(done * axis.planes_in, len(axis.used), 1, -1)
            values = (F.pad(values, (0, 0, 0, step - 1)) if step > 1 else values).flatten(1, 2)
            values = F.pad(values, (0, 0, 0, axis.period - len(axis.used) * step))
        for stage, (blocks, _, columns) in zip(axis.stages, axis.shapes, strict=True):
            values = product(stage.expand(done, -1, -1, -1), values.reshape(done, columns, blocks, -1).transpose(1, 2))
        done *= axis.period
    return values


def synthesise(values: Tensor, axes: Sequence[AxisMap], kept: int = 1) -> Tensor:
    """The transpose of `analyse`: the real part of the conjugate transpose of the axes' matrices."""
    for index, axis in reversed(list(enumerate(axes))):
        done = kept * frequencies(axes[:index])
        for stage, (blocks, rows, _) in zip(axis.stages[::-1], axis.shapes[::-1], strict=True):
            values = product(stage.transpose(1, 2).expand(done, -1, -1, -1), values.reshape(done, blocks, rows, -1))
            values = values.transpose(1, 2)
        if axis.is_padded:
            values = values.reshape(done * axis.planes_in, axis.period, -1)[:, : axis.used.stop : axis.used.step]
    return values


def frequencies(axes: Sequence[AxisMap]) -> int:
    return math.prod(axis.period for axis in axes)


def diagonalised(
    x: Tensor,
    inputs: Sequence[AxisMap],
    mixes: Sequence[Mix],
    outputs: Sequence[AxisMap],
    channels: tuple[int, int, int],
) -> Tensor:
    """Transform x, mix the channels of each frequency, and transform back.

    `channels` is (groups, outputs a group, inputs a group). Each of `mixes` serves an equal run of the frequencies of
    all axes but the last. A run goes through the last axis and back while it is in cache.
    """
    groups, width_out, width_in = channels
    dims, rows = len(inputs), frequencies(inputs[:-1]) // len(mixes)

    def through(part: Tensor, mix: Mix) -> Tensor:
        if isinstance(part, Tensor) and not torch.compiler.is_compiling() and part.nbytes > _LARGEST_KEPT:
            signal = checkpoint(analyse, part, inputs[-1:], rows, use_reentrant=False, preserve_rng_state=False)
        else:
            signal = analyse(part, inputs[-1:], rows)
        signal = signal.reshape(3 * rows * inputs[-1].period * groups, -1, width_in)
        return synthesise(mix(signal), outputs[-1:], rows)

    partial = analyse(x.unflatten(1, (groups, width_in)).permute(*range(3, 3 + dims), 1, 0, 2), inputs[:-1])
    if len(mixes) == 1:
        mixed = through(partial, mixes[0])
    else:
        mixed = torch.cat([through(*run) for run in zip(partial.reshape(len(mixes), -1), mixes, strict=True)])
    y = synthesise(mixed, outputs[:-1]).reshape(*(len(axis.used) for axis in outputs), groups, -1, width_out)
    return y.permute(dims + 1, dims, dims + 2, *range(dims)).flatten(1, 2).contiguous()


def check_size(x: Any, channels: int, size: tuple[int, ...]) -> None:
    if isinstance(x, Tensor) and tuple(x.shape[1:]) != (channels, *size):
        raise NasxError(
            f"This layer's transforms were made for inputs of shape (batch, {channels}, {', '.join(map(str, size))}), "
            f"and cannot take {tuple(x.shape)}. Resize the input, or search again at its size."
        )


class FixedMaps(nn.Module):
    """Axis maps as constants of a module."""

    def __init__(self, axes: Sequence[AxisMap]) -> None:
        super().__init__()
        self.layouts = [(axis.shapes, axis.period, axis.used) for axis in axes]
        for dim, axis in enumerate(axes):
            for index, stage in enumerate(axis.stages):
                self.register_buffer(f"axis{dim}_{index}", stage.detach().contiguous(), persistent=False)

    def maps(self) -> list[AxisMap]:
        return [
            AxisMap([getattr(self, f"axis{dim}_{index}") for index in range(len(layout[0]))], *layout)
            for dim, layout in enumerate(self.layouts)
        ]
