"""Standardising inputs and continuous targets."""

from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from nasx.core.settings import Settings


class _Tensors(dict[tuple[torch.dtype, torch.device, int], Tensor]):
    """Compared by identity, so that pydantic goes on to compare the fields."""

    __eq__ = object.__eq__


class Scale(Settings):
    """A mean and a standard deviation for each channel and, along the axes where `size` is above 1, each position."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    size: tuple[int, ...] = ()

    @classmethod
    def of(cls, values: Tensor, scaling: str) -> Self:
        """`values` is (samples, channels, *size), with NaN for padding."""
        if scaling == "none":
            return cls(mean=(0.0,) * values.shape[1], std=(1.0,) * values.shape[1])
        moments = [_moments(channel) for channel in values.unbind(1)]
        # A constant channel has no spread but that of rounding.
        spreads = tuple(std if std > 1e-12 * abs(mean) else 1.0 for mean, std in moments)
        if scaling != "position":
            return cls(mean=tuple(mean for mean, _ in moments), std=spreads)
        for dim in range(2, values.dim()):
            values = values.narrow(dim, 0, 1) if (values == values.narrow(dim, 0, 1)).all() else values
        mean = values.double().nanmean(0)
        # The floor keeps a position that never changes, such as a boundary, from being magnified.
        floor = 1e-3 * torch.tensor(spreads).view(-1, *[1] * (values.dim() - 2))
        std = (values - mean).square().nanmean(0).sqrt().nan_to_num() + floor
        return cls(
            mean=tuple(mean.nan_to_num().flatten().tolist()),
            std=tuple(std.flatten().tolist()),
            size=tuple(mean.shape[1:]),
        )

    def like(self, values: Tensor) -> Tensor:
        """The mean and the deviation, to broadcast against (samples, channels, *size)."""
        key = values.dtype, values.device, values.dim()
        if key not in self._tensors:
            with torch.inference_mode(False):
                both = values.new_tensor([self.mean, self.std])
                self._tensors[key] = both.view(2, -1, *(self.size or [1] * (values.dim() - 2)))
        return self._tensors[key]

    @cached_property
    def _tensors(self) -> _Tensors:
        return _Tensors()


def _moments(channel: Tensor) -> tuple[float, float]:
    padding = channel.isnan()
    # torch adds up in float64 whatever the type.
    std, mean = torch.std_mean(channel[~padding] if padding.any() else channel, correction=0)
    return float(mean), float(std)


def differ_in_size(values: Tensor, scale: Scale) -> bool:
    """Whether a few loud samples would leave many of the others next to flat."""
    values = values[:: len(values) // 10**4 + 1]
    centred = (values - values.nanmean(tuple(range(2, values.dim())), keepdim=True)) / scale.like(values)[1]
    spreads = centred.square().flatten(1).nanmean(1).sqrt()
    return bool(spreads.quantile(0.25) < spreads.quantile(0.9) / 20) and values[0, 0].numel() >= 16
