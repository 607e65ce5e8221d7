"""Whether a (batch, channels, *size) tensor keeps each position's channels together in memory."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from nasx.ops.memory import chunks, fresh


def is_channels_last(x: Tensor) -> bool:
    return not x.is_contiguous() and x.movedim(1, -1).is_contiguous()


def channels_last(x: Tensor) -> Tensor:
    return x if x.movedim(1, -1).is_contiguous() else _LaidOut.apply(x, True)


def channels_first(x: Tensor) -> Tensor:
    return _LaidOut.apply(x, False) if x.dim() > 2 and is_channels_last(x) else x


class _LaidOut(torch.autograd.Function):
    """The gradient goes back in the layout that the values came in."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, last: bool) -> Tensor:
        ctx.last, y = last, empty_image(tuple(x.shape), x, last)
        source, target = (x.flatten(2), y.flatten(2).mT) if last else (x.flatten(2).mT, y.flatten(2))
        if not x.is_cpu or not source.is_contiguous() or not x.numel():
            return y.copy_(x)
        for part in chunks(len(x), x[0].nbytes // 4 + 1, x.device):
            target[part] = _transposed(source[part])
        return y

    @staticmethod
    def backward(ctx: Any, error: Tensor) -> tuple[Tensor, None]:
        return channels_first(error) if ctx.last else channels_last(error), None


def as_signal(rows: Tensor, batch: int) -> Tensor:
    """(batch * steps, channels) as a channels-last signal in the same memory, which nothing else may need."""
    return _AsSignal.apply(rows, batch)


class _AsSignal(torch.autograd.Function):
    """Not a view: changing one in place, as a ReLU may, has autograd copy the gradient with its channels first."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, batch: int) -> Tensor:
        return rows.unflatten(0, (batch, -1)).mT.detach()

    @staticmethod
    def backward(ctx: Any, error: Tensor) -> tuple[Tensor, None]:
        return error.mT.flatten(0, 1), None


def as_image(signal: Tensor) -> Tensor:
    """A channels-last signal as an image of one row, whose layout torch recognises."""
    return signal.mT.unsqueeze(1).movedim(-1, 1)


def empty_image(shape: tuple[int, ...], like: Tensor, channels_last: bool) -> Tensor:
    """Not a view, since autograd refuses to change a view from a custom function in place."""
    if not channels_last:
        return fresh(shape, like)
    return fresh((shape[0], *shape[2:], shape[1]), like).movedim(-1, 1).detach()


def copy_transposed(rows: Tensor, columns: Tensor, back: bool) -> None:
    """Copy `rows` into its transpose `columns`, or back. In bands, a CPU does it several times faster."""
    band = math.gcd(len(rows), 32)
    if band < 8 or not rows.is_cpu:
        rows.copy_(columns.T) if back else columns.copy_(rows.T)
        return
    if rows.dtype == torch.complex64:
        rows, columns = rows.view(torch.float64), columns.view(torch.float64)
    rows, columns = rows.unflatten(0, (-1, band)), columns.unflatten(1, (-1, band)).transpose(0, 1)
    for part in chunks(len(rows), rows[0].nbytes, rows.device):
        if back:
            rows[part] = _transposed(columns[part].contiguous())
        else:
            columns[part] = _transposed(rows[part])


def _transposed(matrices: Tensor) -> Tensor:
    """Shuffling the channels of channels-last pixels is torch's one vectorised transposition."""
    count, height, width = matrices.shape
    pixels = matrices.view(1, count, 1, -1).permute(0, 3, 1, 2)
    return F.channel_shuffle(pixels, height).permute(0, 2, 3, 1).reshape(count, width, height)
