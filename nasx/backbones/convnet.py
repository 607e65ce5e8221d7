"""nasx's own backbone: residual stages that each halve the input, and for a dense task the way back up of a U-Net."""

import math
from typing import Literal

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from nasx.backbones.backbone import Backbone
from nasx.backbones.front_ends import Differences, Filterbank, Magnitudes
from nasx.backbones.parts import AVERAGE_POOLS, MAX_POOLS, Residual, chain, conv, norm
from nasx.core.errors import NasxError
from nasx.core.signature import Signature
from nasx.ops.geometry import per_axis

# An axis that is this short is halved no further.
SHORTEST = 6
# A short pattern occurs in every wide pool by chance, so the first kernel grows with the pool, up to this.
_LONGEST_MOTIF = 11


class ConvNet(Backbone):
    """`width` doubles with each stage, up to `growth` times itself."""

    width: PositiveInt = 32
    growth: PositiveInt = 4
    stages: PositiveInt = 3
    blocks: PositiveInt = 1
    kernel_size: PositiveInt = 3
    stride: PositiveInt = 1
    """Of the first convolution."""
    pool: PositiveInt = 1
    """Max pooling after the first convolution."""
    hop: PositiveInt | None = None
    """If set, a signal first becomes the log power of frequency bands, every this many steps. Dropout then
    takes out whole bands too."""
    differences: NonNegativeInt = 0
    """How many orders of differences between a signal's steps are added as channels."""
    magnitudes: bool = False
    """Whether the logarithm of each channel's size is added as a channel."""
    positions: bool = False
    """Whether the head sees where each feature is, as well as its mean and its maximum."""
    norm: Literal["batch", "sample", "none"] = "batch"
    smooth: bool = False
    """Whether a stage halves its input by the mean, instead of the maximum."""
    circular: bool = False
    """Whether kernels wrap around the input's ends."""

    def layers(self, signature: Signature) -> nn.Module:
        if signature.causal:
            raise NasxError("The backbone convnet looks both ways in time. For a next_step task, use backbone=tcn.")
        if signature.dense and (self.stride * self.pool > 1 or self.hop or self.positions):
            raise NasxError("A dense task can use none of the backbone's stride, pool, hop and positions.")
        dims, channels, size = signature.dims, signature.channels, signature.size
        layers: dict[str, nn.Module] = {}
        if self.hop or self.differences:
            self._require_dims(signature, 1)
        if self.hop:
            layers["bands"] = bands = Filterbank(channels, self.hop, signature.notes)
            layers["gaps"] = nn.Dropout1d(self.dropout)
            channels, size = bands.outputs, _shrunk(size, self.hop)
        if self.differences:
            layers["differences"], channels = Differences(channels, self.differences), channels * (1 + self.differences)
        if self.magnitudes:
            layers["magnitudes"], channels = Magnitudes(), 2 * channels
        reach = max(self.kernel_size, 2 * self.stride - 1, min(2 * self.pool - 1, _LONGEST_MOTIF))
        stem = self._conv(dims, channels, self.width, reach, self.stride)
        layers["stem"], size = self._activated(signature, stem, self.width), _shrunk(size, self.stride)
        if self.pool > 1:
            layers["pool"], size = MAX_POOLS[dims](self.pool, ceil_mode=True), _shrunk(size, self.pool)
        if signature.dense:
            return chain(
                **layers,
                unet=self._level(signature, 0, size),
                dropout=nn.Dropout(self.dropout),
                head=conv(dims, self.width, signature.outputs, 1),
            )
        for stage in range(self.stages):
            factors = _factors(size) if stage else (1,) * dims
            size = _shrunk(size, factors)
            layers[f"stage{stage + 1}"] = self._stage(signature, self._width(stage - 1), self._width(stage), factors)
        return chain(
            **layers, head=_Head(self._width(self.stages - 1), size, signature.outputs, self.positions, self.dropout)
        )

    def _width(self, stage: int) -> int:
        return self.width * min(self.growth, 2 ** max(stage, 0))

    def _conv(self, dims: int, inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
        return conv(dims, inputs, outputs, size, stride=stride, mode="circular" if self.circular else "zeros")

    def _activated(self, signature: Signature, layer: nn.Module, width: int) -> nn.Module:
        act = nn.GELU() if signature.dense else nn.ReLU(inplace=self.norm == "batch")
        if self.norm == "none":
            return chain(conv=layer, act=act)
        normalise = norm(signature, width) if self.norm == "batch" else nn.GroupNorm(1, width)
        return chain(conv=layer, norm=normalise, act=act)

    def _stage(self, signature: Signature, inputs: int, width: int, factors: tuple[int, ...]) -> nn.Module:
        def unit(channels: int) -> nn.Module:
            return self._activated(signature, self._conv(signature.dims, channels, width, self.kernel_size), width)

        blocks = {}
        for block in range(self.blocks):
            channels = width if block else inputs
            shortcut = None if channels == width else conv(signature.dims, channels, width, 1)
            blocks[f"block{block + 1}"] = Residual(nn.Sequential(unit(channels), unit(width)), shortcut)
        pool = (AVERAGE_POOLS if self.smooth else MAX_POOLS)[signature.dims](factors, ceil_mode=True)
        return chain(pool=pool if max(factors) > 1 else None, **blocks)

    def _level(self, signature: Signature, stage: int, size: tuple[int, ...]) -> nn.Module:
        width, same = self._width(stage), (1,) * signature.dims
        factors = _factors(size) if stage else same
        down = self._stage(signature, self._width(stage - 1), width, factors)
        if stage + 1 == self.stages:
            return down
        size = _shrunk(size, factors)
        lower = chain(
            level=self._level(signature, stage + 1, size),
            narrow=conv(signature.dims, self._width(stage + 1), width, 1),
            grow=nn.Upsample(size),
        )
        return chain(down=down, skip=Residual(lower), up=self._stage(signature, width, width, same))


def _factors(size: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(2 if n > SHORTEST else 1 for n in size)


def _shrunk(size: tuple[int, ...], factors: int | tuple[int, ...]) -> tuple[int, ...]:
    return tuple(-(-n // factor) for n, factor in zip(size, per_axis(factors, len(size)), strict=True))


class _Head(nn.Module):
    def __init__(self, channels: int, size: tuple[int, ...], outputs: int, positions: bool, dropout: float) -> None:
        super().__init__()
        self.positions, self.dropout = positions, nn.Dropout(dropout)
        # Scaling keeps the many inputs of the positions from drowning the rest.
        self.scale = 1 / math.sqrt(math.prod(size))
        self.linear = nn.Linear(channels * (2 + positions * math.prod(size)), outputs)

    def forward(self, x: Tensor) -> Tensor:
        x = x.flatten(2)
        features = [x.mean(2), x.amax(2) / 2, *([x.flatten(1) * self.scale] if self.positions else [])]
        return self.linear(self.dropout(torch.cat(features, 1)))
