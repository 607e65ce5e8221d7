"""Run a network's own convolutions through the engine, each by its fastest method and in the best layout."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize
from torch.utils._pytree import tree_map_only

from nasx.ops.choosing import Chooser
from nasx.ops.engine import EngineLayer, as_taps, plan_for
from nasx.ops.geometry import CONVS, Conv, Geometry
from nasx.ops.layout import channels_first, is_channels_last
from nasx.ops.methods import Workload, cheapest
from nasx.ops.spatial import torch_conv
from nasx.surgery.sites import Site, clone, observe

Choose = Callable[[Workload, bool], str]
# BatchNorm is slower with fewer channels last than fill a vector.
_FEWEST_CHANNELS_LAST = 16


class _OnEngine(EngineLayer):
    as_torch_does = False

    @cached_property
    def kernels(self) -> tuple[Geometry, ...]:  # type: ignore[override]
        assert isinstance(self, Conv)
        return (Geometry.of(self),)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        assert isinstance(self, Conv)
        if not self.as_torch_does:
            return self.convolve(input, as_taps(weight), bias)
        if self.padding_mode == "zeros" and not isinstance(self.padding, str) and input.dim() == weight.dim():
            return self.laid_out(torch_conv(input, weight, bias, self.stride, self.padding, self.dilation))
        return self.laid_out(CONVS[weight.dim() - 2]._conv_forward(self, input, weight, bias))


class FastConv1d(_OnEngine, nn.Conv1d): ...


class FastConv2d(_OnEngine, nn.Conv2d): ...


class FastConv3d(_OnEngine, nn.Conv3d): ...


class FastBatchNorm1d(nn.BatchNorm1d):
    """torch's own is many times slower on a signal with its channels last."""

    def forward(self, input: Tensor) -> Tensor:
        if input.dim() == 3 and is_channels_last(input):
            return super().forward(input.mT.flatten(0, 1)).unflatten(0, (len(input), -1)).mT
        return super().forward(input)


_FAST: dict[type, type] = {nn.Conv1d: FastConv1d, nn.Conv2d: FastConv2d, nn.Conv3d: FastConv3d}


def accelerate(network: nn.Module, example: Tensor) -> nn.Module:
    """A copy of `network` with the same function and state_dict, whose convolutions are faster.

    `example` is a batch of the size that will be used. The likely methods for each layer are timed on this machine,
    once. It also works on a DASH supernet.
    """
    return accelerated(network, example, Chooser())


def by_estimate(work: Workload, channels_last: bool) -> str:
    return cheapest(work)


def accelerated(network: nn.Module, example: Tensor, choose: Choose) -> nn.Module:
    network = clone(network)
    for layer in network.modules():
        if fast := _FAST.get(parametrize.type_before_parametrizations(layer)):
            # Changing the class keeps hooks, tied weights and the state_dict. A parametrized layer has its own class.
            own = type(layer)
            layer.__class__ = fast if own in _FAST else type(own.__name__, (fast,), dict(vars(own)))
            vars(layer)["as_torch_does"] = True
    sites = [site for site in observe(network, example, (EngineLayer,)) if site.shapes]
    last = _put_channels_last(network, sites, example)
    for site in sites:
        layer = site.module
        assert isinstance(layer, EngineLayer)
        works = {layer.workload(shape, next(layer.parameters()).device) for shape in site.shapes}
        layer.chosen = {work: choose(work, last and work.in_channels >= _FEWEST_CHANNELS_LAST) for work in works}
        if isinstance(layer, _OnEngine):
            layer.as_torch_does = set(layer.chosen.values()) == {"direct"} and not _has_dead_taps(site, layer)
    return network


def _has_dead_taps(site: Site, layer: _OnEngine) -> bool:
    (kernel,) = layer.kernels
    return (
        kernel.padding_mode == "zeros" and not plan_for((kernel,), site.size(kernel.dims), torch.device("cpu")).in_order
    )


def _put_channels_last(network: nn.Module, sites: list[Site], example: Tensor) -> bool:
    """Convolutions and BatchNorm prefer it, but a model that calls `view` on its activations may not take it."""
    layers = [site.module for site in sites if isinstance(site.module, EngineLayer)]
    wide = [layer for layer in layers if layer.kernels[0].out_channels >= _FEWEST_CHANNELS_LAST]
    if len(wide) < 2 or any(layer.kernels[0].groups > 1 and not isinstance(layer, Conv) for layer in layers):
        return False
    for layer in wide:
        layer.channels_last = True
    if not _runs(network, example):
        for layer in wide:
            layer.channels_last = False
        return False
    for module in network.modules():
        if type(module) is nn.BatchNorm1d:
            module.__class__ = FastBatchNorm1d
    network.register_forward_hook(_channels_first_again)
    return True


def _runs(network: nn.Module, example: Tensor) -> bool:
    probe = clone(network)
    try:
        with torch.no_grad(), torch.random.fork_rng([example.device] if example.is_cuda else []):
            for training in (False, True):
                probe.train(training)(torch.cat([example[:1], example[-1:]]))
    except (RuntimeError, ValueError):
        return False
    return True


def _channels_first_again(network: nn.Module, inputs: Any, outputs: Any) -> Any:
    return tree_map_only(Tensor, channels_first, outputs)
