"""Everything about a convolution but its weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from torch import nn

Conv = nn.Conv1d | nn.Conv2d | nn.Conv3d
CONVS: dict[int, type[Conv]] = {1: nn.Conv1d, 2: nn.Conv2d, 3: nn.Conv3d}
PaddingMode = Literal["zeros", "circular", "reflect", "replicate"]
Padding = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Geometry:
    """`padding` is (before, after) for each axis; a negative amount crops."""

    in_channels: int
    out_channels: int
    kernel_size: tuple[int, ...]
    dilation: tuple[int, ...]
    stride: tuple[int, ...]
    padding: Padding
    groups: int = 1
    padding_mode: PaddingMode = "zeros"

    @classmethod
    def of(cls, conv: Conv) -> "Geometry":
        own = cls(
            conv.in_channels,
            conv.out_channels,
            tuple(conv.kernel_size),
            tuple(conv.dilation),
            tuple(conv.stride),
            ((0, 0),) * len(conv.kernel_size),
            conv.groups,
            conv.padding_mode,
        )
        if conv.padding == "same":
            return replace(own, padding=tuple(centred(extent) for extent in own.extent))
        return own if isinstance(conv.padding, str) else replace(own, padding=tuple((p, p) for p in conv.padding))

    @property
    def dims(self) -> int:
        return len(self.kernel_size)

    @property
    def extent(self) -> tuple[int, ...]:
        """The distance from the first tap to the last."""
        return tuple(d * (k - 1) for k, d in zip(self.kernel_size, self.dilation, strict=True))

    @property
    def offsets(self) -> tuple[tuple[int, ...], ...]:
        """Where each tap reads, counted from its output's own position times the stride."""
        axes = zip(self.kernel_size, self.dilation, self.padding, strict=True)
        return tuple(tuple(i * d - before for i in range(k)) for k, d, (before, _) in axes)

    def output_size(self, size: Sequence[int]) -> tuple[int, ...]:
        axes = zip(size, self.padding, self.extent, self.stride, strict=True)
        return tuple((n + sum(padding) - extent - 1) // stride + 1 for n, padding, extent, stride in axes)

    def with_kernel(self, kernel_size: Sequence[int], dilation: Sequence[int], causal: bool) -> "Geometry":
        """Another kernel in the same place: outputs keep their number, and their centre or, if causal, their end.

        Search and retraining both take their padding from here, which is why they align.
        """
        other = replace(self, kernel_size=tuple(kernel_size), dilation=tuple(dilation))
        padding = []
        for (before, after), old, new in zip(self.padding, self.extent, other.extent, strict=True):
            growth = new - old if causal else new // 2 - old // 2
            padding.append((before + growth, after + new - old - growth))
        return replace(other, padding=tuple(padding))


def centred(total: int) -> tuple[int, int]:
    return total // 2, total - total // 2


def per_axis(value: int | Sequence[int], dims: int) -> tuple[int, ...]:
    return (value,) * dims if isinstance(value, int) else tuple(value)
