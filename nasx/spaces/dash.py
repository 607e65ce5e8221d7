"""DASH: a kernel size and a dilation for each convolution of a backbone (Section 10.3)."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Literal

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from nasx.core.choice import Relaxation
from nasx.core.errors import NasxError
from nasx.core.settings import Settings
from nasx.ops.aggregated import AggregatedConv
from nasx.ops.geometry import Conv, Geometry, per_axis
from nasx.ops.plain import plain_conv
from nasx.spaces.space import Architecture, BackboneSpace, check_all_built, searchable
from nasx.surgery.sites import Site, Skip, convolution_at, replace_layers
from nasx.surgery.weight_norm import carry_weight_norm

Sizes = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]


class Kernel(Settings):
    """One layer of a DASH architecture."""

    kernel_size: PositiveInt | Sizes
    dilation: PositiveInt | Sizes = 1
    causal: bool = False


class Dash(BackboneSpace):
    kind: Literal["dash"] = "dash"
    kernel_sizes: Sizes | dict[int, Sizes]
    dilations: Sizes | dict[int, Sizes]
    depthwise: bool = False
    init_std: PositiveFloat = 0.01

    def supernet(self, model: nn.Module, example: Tensor, relaxation: Relaxation) -> nn.Module:
        causal = self.is_causal(model, example)
        self.check_relaxation(relaxation)

        def aggregate(site: Site) -> nn.Module:
            conv, geometry = self.convolution_at(site)
            if self.depthwise and geometry.in_channels == geometry.out_channels:
                geometry = replace(geometry, groups=geometry.in_channels)
            layer = AggregatedConv(
                geometry,
                self._for("kernel_sizes", geometry.dims),
                self._for("dilations", geometry.dims),
                causal=causal or _pads_causally(geometry),
                bias=conv.bias is not None,
                relaxation=relaxation,
                init_std=self.init_std,
            ).to(conv.weight.device, conv.weight.dtype)
            if layer.bias is not None and conv.bias is not None:
                layer.bias.data.copy_(conv.bias)
            return layer

        return searchable(replace_layers(model, example, aggregate))

    def _for(self, name: str, dims: int) -> tuple[int, ...]:
        values = getattr(self, name)
        if isinstance(values, dict) and dims not in values:
            raise NasxError(f"space.{name} has no entry for inputs with {dims} axes.")
        return tuple(dict.fromkeys(values[dims] if isinstance(values, dict) else values))

    @classmethod
    def derive(cls, supernet: nn.Module) -> Architecture | None:
        return chosen(supernet, lambda layer: layer.choice.best())

    def costliest(self, supernet: nn.Module) -> Architecture:
        def largest(layer: AggregatedConv) -> int:
            return max(range(len(layer.kernels)), key=lambda i: (layer.tap_counts[i], layer.kernels[i].extent))

        return chosen(supernet, largest) or {}

    @classmethod
    def build(cls, architecture: Architecture, model: nn.Module, example: Tensor) -> nn.Module:
        layers = architecture["layers"]

        def found(site: Site) -> nn.Module:
            if site.path not in layers:
                raise Skip("it was not searched")
            kernel = Kernel.parse(layers[site.path], f"layers.{site.path}.")
            conv, old = convolution_at(site)
            size, dilation = per_axis(kernel.kernel_size, old.dims), per_axis(kernel.dilation, old.dims)
            if not len(size) == len(dilation) == old.dims:
                raise Skip(f"it has {old.dims} axes")
            return _redrawn(conv, old.with_kernel(size, dilation, kernel.causal), site.size(old.dims))

        return check_all_built(replace_layers(model, example, found), layers)

    @classmethod
    def describe(cls, architecture: Architecture) -> dict[str, str]:
        return {
            path: f"size {k['kernel_size']}, dilation {k['dilation']}" for path, k in architecture["layers"].items()
        }


def chosen(supernet: nn.Module, pick: Callable[[AggregatedConv], int]) -> Architecture | None:
    """The architecture that has the candidate of each layer that `pick` gives."""
    layers = {}
    for path, layer in supernet.named_modules():
        if isinstance(layer, AggregatedConv):
            kernel = layer.kernels[pick(layer)]
            layers[path] = {
                "kernel_size": kernel.kernel_size[0],
                "dilation": kernel.dilation[0],
                "causal": layer.causal,
            }
    return {"space": "dash", "layers": layers} if layers else None


def discretize(supernet: nn.Module, example: Tensor) -> nn.Module:
    """A copy of a DASH supernet in which each layer is its best candidate, with the weights that it has learned."""

    def best(site: Site) -> nn.Module:
        layer = site.module
        assert isinstance(layer, AggregatedConv)
        geometry = layer.kernels[index := layer.choice.best()]
        return plain_conv(geometry, site.size(geometry.dims), layer.weight_of(index), layer.bias)

    surgery = replace_layers(supernet, example, best, (AggregatedConv,))
    if not surgery.replaced:
        raise NasxError("This is not a DASH supernet. Make one with nasx.convert.")
    return surgery.model


def _pads_causally(geometry: Geometry) -> bool:
    """A layer that pads by its whole extent is causal, or is made so by cutting off its last outputs."""
    return geometry.dims == 1 and geometry.padding[0][0] == geometry.extent[0] > 1


def _redrawn(conv: Conv, geometry: Geometry, size: tuple[int, ...]) -> nn.Module:
    """A fresh kernel whose outputs vary as much as the old one's, so that the backbone's initialisation holds."""
    old = conv.weight.detach()
    bound = (3 * old.square().mean() * math.prod(conv.kernel_size) / math.prod(geometry.kernel_size)).sqrt()
    weight = (2 * torch.rand(*old.shape[:2], *geometry.kernel_size) - 1).to(old) * bound
    layer = plain_conv(geometry, size, weight, conv.bias)
    carry_weight_norm(conv, layer[-1] if isinstance(layer, nn.Sequential) else layer)
    return layer
