"""The operations that a cell chooses among."""

from typing import Any, Literal, Self

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor, nn

from nasx.backbones.parts import AVERAGE_POOLS, BATCH_NORMS, MAX_POOLS
from nasx.core.imports import ImportPath, imported
from nasx.core.settings import Settings
from nasx.ops.geometry import CONVS
from nasx.ops.zero import Zero

_USES = {
    "conv": {"kernel_size", "dilation", "separable", "repeats", "relu"},
    "max_pool": {"kernel_size", "norm_in_search"},
    "average_pool": {"kernel_size", "norm_in_search"},
    "imported": {"path"},
}


class Operation(Settings):
    """An imported operation's `path` is called with dims, channels and stride, and returns a module."""

    name: str = Field(pattern=r"^[\w.-]+$")
    type: Literal["zero", "identity", "max_pool", "average_pool", "conv", "imported"]
    kernel_size: PositiveInt = 3
    dilation: PositiveInt = 1
    separable: bool = False
    repeats: PositiveInt = 1
    relu: Literal["before", "after"] = "before"
    norm_in_search: bool = False
    path: ImportPath | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for key in self.model_dump(exclude_defaults=True).keys() - {"name", "type"} - _USES.get(self.type, set()):
            raise ValueError(f"{self.name} is of type {self.type}, which has no {key}")
        if self.kernel_size % 2 == 0 or (self.type == "imported" and not self.path):
            raise ValueError(f"{self.name} needs {'a path' if self.type == 'imported' else 'an odd kernel_size'}")
        return self

    def module(self, dims: int, channels: int, stride: int, searching: bool) -> nn.Module:
        """While searching, normalisation has no scale of its own, which would compete with the operation's share."""
        if self.path:
            return imported(self.path)(dims=dims, channels=channels, stride=stride)
        if self.type == "zero":
            return Zero()
        if self.type == "identity":
            return nn.Identity() if stride == 1 else factorised_reduce(dims, channels, channels, not searching)
        if self.type == "conv":
            return self._convolution(dims, channels, stride, not searching)
        window: tuple[Any, ...] = self.kernel_size, stride, self.kernel_size // 2
        pool = MAX_POOLS[dims](*window) if self.type == "max_pool" else AVERAGE_POOLS[dims](*window, False, False)
        return Pooled(pool, BATCH_NORMS[dims](channels, affine=False)) if searching and self.norm_in_search else pool

    def _convolution(self, dims: int, channels: int, stride: int, affine: bool) -> nn.Module:
        layers: list[nn.Module] = []
        for repeat in range(self.repeats):
            shape = self.kernel_size, 1 if repeat else stride, self.dilation * (self.kernel_size // 2), self.dilation
            layers.append(CONVS[dims](channels, channels, *shape, channels if self.separable else 1, bias=False))
            layers += [CONVS[dims](channels, channels, 1, bias=False)] * self.separable
            layers += [BATCH_NORMS[dims](channels, affine=affine), nn.ReLU()]
        *body, norm, _ = layers
        return Activated(nn.Sequential(*body), norm) if self.relu == "before" else nn.Sequential(*layers)


class Activated(nn.Module):
    """ReLU, then `body`, then `norm`: a form that lets a supernet share the first and fold its shares into the last."""

    def __init__(self, body: nn.Module, norm: nn.Module) -> None:
        super().__init__()
        self.body, self.norm = body, norm

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.body(x.relu()))


class Pooled(nn.Module):
    def __init__(self, pool: nn.Module, norm: nn.Module) -> None:
        super().__init__()
        self.pool, self.norm = pool, norm

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.pool(x))


def conv(dims: int, inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    if size == 1 < stride:
        # The same as a strided pointwise convolution, which is unsafe with channels last: see ops/spatial.py.
        return nn.Sequential(AVERAGE_POOLS[dims](1, stride), conv(dims, inputs, outputs, 1))
    return CONVS[dims](inputs, outputs, size, stride, size // 2, bias=False)


def relu_conv_norm(dims: int, inputs: int, outputs: int, size: int, stride: int = 1, affine: bool = True) -> nn.Module:
    return Activated(conv(dims, inputs, outputs, size, stride), BATCH_NORMS[dims](outputs, affine=affine))


def conv_norm_relu(dims: int, inputs: int, outputs: int, size: int, stride: int = 1, affine: bool = True) -> nn.Module:
    return nn.Sequential(
        conv(dims, inputs, outputs, size, stride), BATCH_NORMS[dims](outputs, affine=affine), nn.ReLU()
    )


def factorised_reduce(dims: int, inputs: int, outputs: int, affine: bool) -> nn.Module:
    return Activated(_TwoPhases(dims, inputs, outputs), BATCH_NORMS[dims](outputs, affine=affine))


class _TwoPhases(nn.Module):
    """Halves each axis, with half of the channels from the even positions and half from the odd."""

    def __init__(self, dims: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.even, self.odd = (conv(dims, inputs, half, 1, 2) for half in (outputs // 2, outputs - outputs // 2))
        self.shift = (-1, 1) * dims

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.even(x), self.odd(F.pad(x, self.shift))], 1)
