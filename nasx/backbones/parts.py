"""Pieces that the backbones share, for 1, 2 or 3 axes."""

from collections import OrderedDict
from collections.abc import Callable

from torch import Tensor, nn

from nasx.core.signature import Signature
from nasx.ops.geometry import CONVS, PaddingMode, centred
from nasx.ops.plain import PADS

BATCH_NORMS = {1: nn.BatchNorm1d, 2: nn.BatchNorm2d, 3: nn.BatchNorm3d}
AVERAGE_POOLS: dict[int, Callable[..., nn.Module]] = {1: nn.AvgPool1d, 2: nn.AvgPool2d, 3: nn.AvgPool3d}
MAX_POOLS = {1: nn.MaxPool1d, 2: nn.MaxPool2d, 3: nn.MaxPool3d}


def chain(**layers: nn.Module | None) -> nn.Sequential:
    """Named layers in order, so that an architecture's paths read well. None is left out."""
    return nn.Sequential(OrderedDict((name, layer) for name, layer in layers.items() if layer is not None))


def conv(
    dims: int,
    inputs: int,
    outputs: int,
    size: int,
    *,
    stride: int = 1,
    dilation: int = 1,
    causal: bool = False,
    mode: PaddingMode = "zeros",
) -> nn.Module:
    """A convolution that keeps the input's size, but for its stride."""
    extent = dilation * (size - 1)
    before, after = (extent, 0) if causal else centred(extent)
    if before == after:
        return CONVS[dims](inputs, outputs, size, stride, before, dilation, padding_mode=mode)
    pad = PADS[mode][dims - 1]((before, after) * dims)
    return chain(pad=pad, conv=CONVS[dims](inputs, outputs, size, stride, 0, dilation))


def norm(signature: Signature, channels: int) -> nn.Module:
    """BatchNorm, except where its statistics over time would show a step its future."""
    return ChannelNorm(channels) if signature.causal else BATCH_NORMS[signature.dims](channels)


class ChannelNorm(nn.Module):
    """Layer norm over the channels of each position."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(x.movedim(1, -1)).movedim(-1, 1)


class Residual(nn.Module):
    def __init__(self, body: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.body, self.shortcut = body, shortcut

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + (x if self.shortcut is None else self.shortcut(x))


class GlobalMean(nn.Module):
    def __init__(self, dims: int) -> None:
        super().__init__()
        self.axes = tuple(range(2, 2 + dims))

    def forward(self, x: Tensor) -> Tensor:
        return x.mean(self.axes)


def head(signature: Signature, channels: int) -> nn.Module:
    """A linear layer on each position of a dense task, or else on their mean."""
    if signature.dense:
        return CONVS[signature.dims](channels, signature.outputs, 1)
    return chain(pool=GlobalMean(signature.dims), linear=nn.Linear(channels, signature.outputs))
