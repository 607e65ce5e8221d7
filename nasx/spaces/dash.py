"""DASH: a kernel size and a dilation for each convolution of a backbone (Section 10.3)."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from nasx.core.choice import Relaxation
from nasx.core.errors import NasxError
from nasx.core.settings import Settings
from nasx.ops.aggregated import AggregatedConv, FixedMixture, PerAxis
from nasx.ops.geometry import Conv, Geometry, per_axis
from nasx.ops.plain import plain_conv
from nasx.spaces.candidates import compact, fitting_candidates
from nasx.spaces.space import Architecture, BackboneSpace, check_all_built, searchable
from nasx.surgery.sites import ANY_CONV, Site, Skip, convolution_at, observe, replace_layers
from nasx.surgery.weight_norm import carry_weight_norm

Sizes = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
Options = Annotated[tuple[PositiveInt | Sizes, ...], Field(min_length=1)]
_KEPT_IN_A_MIXTURE = 3


class Candidate(Settings):
    kernel_size: PositiveInt | Sizes
    dilation: PositiveInt | Sizes = 1
    share: PositiveFloat = 1.0


class Kernel(Settings):
    """One layer of a DASH architecture. With `others`, it is a sum of several kernels."""

    kernel_size: PositiveInt | Sizes
    dilation: PositiveInt | Sizes = 1
    causal: bool = False
    others: tuple[Candidate, ...] = ()
    """Their shares are relative to the first one's."""


class Dash(BackboneSpace):
    kind: Literal["dash"] = "dash"
    kernel_sizes: Literal["auto"] | Options | dict[int, Options]
    dilations: Literal["auto"] | Options | dict[int, Options]
    depthwise: bool = False
    normalized: bool = False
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
                self._candidates(site.size(geometry.dims)),
                causal=causal or _pads_causally(geometry),
                bias=conv.bias is not None,
                relaxation=relaxation,
                init_std=self.init_std,
                normalized=self.normalized,
            ).to(conv.weight.device, conv.weight.dtype)
            if layer.bias is not None and conv.bias is not None:
                layer.bias.data.copy_(conv.bias)
            return layer

        return searchable(replace_layers(model, example, aggregate))

    def _candidates(self, size: tuple[int, ...]) -> list[tuple[PerAxis, PerAxis]]:
        options = []
        for name in ("kernel_sizes", "dilations"):
            values = getattr(self, name)
            values = values.get(len(size), ()) if isinstance(values, dict) else values
            if not values or any(isinstance(own, tuple) and len(own) != len(size) for own in values):
                raise NasxError(f"space.{name} does not suit inputs with {len(size)} axes.")
            options.append(None if values == "auto" else list(dict.fromkeys(values)))
        return fitting_candidates(size, *options)

    @classmethod
    def derive(cls, supernet: nn.Module) -> Architecture | None:
        return chosen(supernet, lambda layer: {layer.choice.best(): 1})

    def costliest(self, supernet: nn.Module) -> Architecture:
        def largest(layer: AggregatedConv) -> dict[int, float]:
            return {max(range(len(layer.kernels)), key=lambda i: (layer.tap_counts[i], layer.kernels[i].extent)): 1}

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
            if kernel.others:
                shares = {(kernel.kernel_size, kernel.dilation): 1.0} | {
                    (o.kernel_size, o.dilation): o.share for o in kernel.others
                }
                return FixedMixture(old, site.size(old.dims), shares, kernel.causal, conv.bias is not None).to(
                    conv.weight
                )
            return _redrawn(conv, old.with_kernel(size, dilation, kernel.causal), site.size(old.dims))

        return check_all_built(replace_layers(model, example, found), layers)

    @classmethod
    def describe(cls, architecture: Architecture) -> dict[str, str]:
        def in_words(kernel: dict[str, Any]) -> str:
            return f"size {kernel['kernel_size']}, dilation {kernel.get('dilation', 1)}"

        def strongest(layer: dict[str, Any]) -> str:
            kernels = sorted([layer, *layer.get("others", ())], key=lambda kernel: -kernel.get("share", 1))
            return " + ".join(map(in_words, kernels[:_KEPT_IN_A_MIXTURE])) + " + ..." * (
                len(kernels) > _KEPT_IN_A_MIXTURE
            )

        return {path: strongest(layer) for path, layer in architecture["layers"].items()}


def chosen(supernet: nn.Module, pick: Callable[[AggregatedConv], dict[int, float]]) -> Architecture | None:
    """The architecture that has, in each layer, the candidates that `pick` gives, with those shares."""
    layers = {}
    for path, layer in supernet.named_modules():
        if isinstance(layer, AggregatedConv):
            (first, most), *others = pick(layer).items()
            layers[path] = _as_data(layer.candidates[first]) | {"causal": layer.causal}
            if others:
                layers[path]["others"] = [
                    _as_data(layer.candidates[i]) | {"share": max(round(share / most, 3), 1e-3)} for i, share in others
                ]
    return {"space": "dash", "layers": layers} if layers else None


def _as_data(candidate: tuple[PerAxis, PerAxis]) -> dict[str, Any]:
    return {
        key: value if isinstance(value, int) else list(value)
        for key, value in zip(("kernel_size", "dilation"), candidate, strict=True)
    }


def random_kernels(supernet: nn.Module) -> Architecture | None:
    return chosen(supernet, lambda layer: {int(torch.randint(len(layer.kernels), ())): 1})


def strongest_mixture(supernet: nn.Module) -> Architecture | None:
    """The supernet, less the candidates with the smallest shares."""

    def strongest(layer: AggregatedConv) -> dict[int, float]:
        shares, indices = layer.choice.probabilities().topk(min(_KEPT_IN_A_MIXTURE, len(layer.kernels)))
        return dict(zip(indices.tolist(), shares.tolist(), strict=True))

    return chosen(supernet, strongest)


def whole_mixture(supernet: nn.Module) -> Architecture | None:
    """Every candidate in its order, so that the supernet's own weights fit the network that is built."""
    return chosen(supernet, lambda layer: dict(enumerate(layer.choice.probabilities().tolist())))


def own_kernels(supernet: nn.Module, model: nn.Module, example: Tensor) -> Architecture:
    """The backbone `model` as an architecture of its supernet."""
    layers = (chosen(supernet, lambda layer: {0: 1}) or {})["layers"]
    for site in observe(model, example, ANY_CONV):
        if site.path in layers:
            own = convolution_at(site)[1]
            layers[site.path] |= _as_data((compact(own.kernel_size), compact(own.dilation)))
    return {"space": "dash", "layers": layers}


def discretize(supernet: nn.Module, example: Tensor) -> nn.Module:
    """A copy of a DASH supernet in which each layer is its best candidate, with the weights that it has learned."""

    def best(site: Site) -> nn.Module:
        layer = site.module
        assert isinstance(layer, AggregatedConv)
        geometry = layer.kernels[index := layer.choice.best()]
        weight = layer.weight_of(index)
        weight = weight * layer.out_channels**0.5 / weight.norm() if layer.normalized else weight
        return plain_conv(geometry, site.size(geometry.dims), weight, layer.bias)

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
