"""The methods that need no transform."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from nasx.ops.layout import as_image, channels_last, is_channels_last
from nasx.ops.matmul import product
from nasx.ops.plain import can_pad_itself, flat
from nasx.ops.stencil import Axis, Stencil, constant

CONVOLVE = {1: F.conv1d, 2: F.conv2d, 3: F.conv3d}


def direct(x: Tensor, taps: Tensor, stencil: Stencil) -> Tensor:
    """torch's own convolution, with the smallest dilated kernel that holds the taps."""
    for dim, axis in enumerate(stencil):
        size = axis.extent // axis.spacing + 1
        if size > len(axis.offsets):
            dense = taps.new_zeros(*taps.shape[:dim], size, *taps.shape[dim + 1 :])
            taps = dense.index_copy(dim, _slots(axis, x.device), taps)
    stride = [axis.stride for axis in stencil]
    shared = [max(0, min(axis.margins)) * can_pad_itself(stride) for axis in stencil]
    uneven = flat(tuple((axis.margins[0] - p, axis.margins[1] - p) for axis, p in zip(stencil, shared, strict=True)))
    x, weight = F.pad(x, uneven) if any(uneven) else x, taps.movedim((-2, -1), (0, 1)).contiguous()
    return torch_conv(x, weight, None, stride, shared, [axis.spacing for axis in stencil])


def torch_conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    last: bool = False,
) -> Tensor:
    """With `last`, it is best if the outputs have their channels last."""
    groups = x.shape[1] // weight.shape[1]
    if math.prod(weight.shape[2:]) == 1 < max(stride) and not any(padding):
        # On a CPU, torch 2.14's strided pointwise convolution of a few channels that come last corrupts memory.
        x, stride = x[:, :, *(slice(None, None, step) for step in stride)], [1] * len(stride)
    last = last or is_channels_last(x)
    if is_narrow_pointwise(weight, groups) and not any(padding) and not last:
        matrices, rows = weight.flatten(1).expand(len(x), -1, -1), x.flatten(2)
        y = torch.bmm(matrices, rows) if bias is None else torch.baddbmm(bias[:, None], matrices, rows)
        return y.unflatten(2, x.shape[2:])
    if last and x.dim() < 5:
        # conv1d would put the channels first again, and so would conv2d for a lone channel that is not spelt out.
        image = as_image(channels_last(x)) if x.dim() == 3 else channels_last(x)
        if x.shape[1] == 1:
            image = image.squeeze(1).unsqueeze(-1).movedim(-1, 1)
        if x.dim() == 4:
            return F.conv2d(image, weight, bias, stride, padding, dilation, groups)
        return F.conv2d(image, weight[:, :, None], bias, (1, *stride), (0, *padding), (1, *dilation), groups).squeeze(2)
    return CONVOLVE[x.dim() - 2](x, weight, bias, stride, padding, dilation, groups)


def is_narrow_pointwise(weight: Tensor, groups: int) -> bool:
    """oneDNN would pad its channels to a whole vector, and so move several times the data."""
    return weight.is_cpu and groups == math.prod(weight.shape[2:]) == 1 and max(weight.shape[:2]) <= 8


def toeplitz(x: Tensor, taps: Tensor, stencil: Stencil) -> Tensor:
    """A depthwise convolution as one inputs-by-outputs matrix per channel."""
    channels = x.shape[1]
    filters = F.pad(taps.reshape(-1, channels).T, (0, 1))
    matrices = filters.gather(1, _tap_between(stencil, x.device).expand(channels, -1))
    y = product(x.flatten(2).transpose(0, 1), matrices.view(channels, math.prod(x.shape[2:]), -1))
    return y.transpose(0, 1).contiguous().unflatten(2, [axis.outputs for axis in stencil])


@constant
def _slots(axis: Axis, device: torch.device) -> Tensor:
    return (torch.tensor(axis.offsets, device=device) - axis.offsets[0]) // axis.spacing


@constant
def _tap_between(stencil: Stencil, device: torch.device) -> Tensor:
    """For each input position and output position, the tap that joins them, or one past the last tap."""
    count = math.prod(len(axis.offsets) for axis in stencil)
    index = torch.zeros(1, 1, dtype=torch.long)
    for axis in stencil:
        distance = torch.arange(axis.size)[:, None] - torch.arange(0, axis.span, axis.stride)
        matches = distance[..., None] == torch.tensor(axis.offsets)
        tap = torch.where(matches.any(-1), matches.byte().argmax(-1), count)
        index = (index[:, None, :, None] * len(axis.offsets) + tap[:, None, :]).flatten(2).flatten(0, 1)
    return index.clamp_max(count).flatten().to(device)
