"""Run a network's own convolutions through the engine, each by its fastest method and in the best layout."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize
from torch.utils._pytree import tree_map_only

from nasx.ops.choosing import Chooser
from nasx.ops.engine import EngineLayer, as_taps, plan_for
from nasx.ops.geometry import CONVS, Conv, Geometry
from nasx.ops.layout import as_signal, channels_first, is_channels_last
from nasx.ops.memory import keep_activations
from nasx.ops.methods import Workload, cheapest
from nasx.ops.pooling import RefusingWrongPools
from nasx.ops.replay.passes import ReplayedSequential, replayed
from nasx.ops.replay.recording import may_record
from nasx.ops.spatial import is_narrow_pointwise, torch_conv
from nasx.surgery.sites import Site, clone, observe

Choose = Callable[[Workload, bool], str]
# BatchNorm is slower with fewer channels last than fill a vector.
_FEWEST_CHANNELS_LAST = 16
# With smaller activations, the calls that change the layout cost more than it gains.
_FEWEST_VALUES = 2**16
# A replay copies its inputs and results, which takes about as many launches as this many layers do.
_FEWEST_REPLAYED = 3


class _OnEngine(EngineLayer):
    as_torch_does = False

    @cached_property
    def kernels(self) -> tuple[Geometry, ...]:  # type: ignore[override]
        assert isinstance(self, Conv)
        return (Geometry.of(self),)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) if self.as_torch_does else self._replayed(input)

    @replayed
    def _replayed(self, x: Tensor) -> Tensor:
        return super().forward(x)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        assert isinstance(self, Conv)
        if torch.compiler.is_compiling() or torch.jit.is_tracing():
            return CONVS[weight.dim() - 2]._conv_forward(self, input, weight, bias)
        if not self.as_torch_does:
            return self.convolve(input, as_taps(weight), bias)
        before, after = zip(*self.kernels[0].padding, strict=True)
        if before == after and (self.padding_mode == "zeros" or not any(before)) and input.dim() == weight.dim():
            return self.laid_out(
                torch_conv(input, weight, bias, self.stride, before, self.dilation, bool(self.channels_last))
            )
        return self.laid_out(CONVS[weight.dim() - 2]._conv_forward(self, input, weight, bias))


class FastConv1d(_OnEngine, nn.Conv1d): ...


class FastConv2d(_OnEngine, nn.Conv2d): ...


class FastConv3d(_OnEngine, nn.Conv3d): ...


class FastBatchNorm1d(nn.BatchNorm1d):
    """torch's own is many times slower on a signal with its channels last."""

    def forward(self, input: Tensor) -> Tensor:
        if input.dim() == 3 and is_channels_last(input):
            return as_signal(super().forward(input.mT.flatten(0, 1)), len(input))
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


def accelerated(network: nn.Module, example: Tensor, choose: Choose, batch: int | None = None) -> nn.Module:
    """For batches like `example`, but of `batch` samples."""
    network, classes = clone(network), {}
    for layer in network.modules():
        if fast := _FAST.get(parametrize.type_before_parametrizations(layer)):
            # Changing the class keeps hooks, tied weights and the state_dict. A parametrized layer has its own class.
            own = classes[layer] = type(layer)
            layer.__class__ = fast if own in _FAST else type(own.__name__, (fast,), dict(vars(own)))
            vars(layer)["as_torch_does"] = True
    sites = {site.module: site for site in observe(network, example, (EngineLayer,)) if site.shapes}
    works = {
        layer: _workloads(layer, site, (batch or len(example)) / len(example))
        for layer, site in sites.items()
        if isinstance(layer, EngineLayer)
    }
    last = _put_channels_last(network, works, example)
    for layer, own_works in works.items():
        layer.chosen = {work: choose(work, last and work.in_channels >= _FEWEST_CHANNELS_LAST) for work in own_works}
        if isinstance(layer, _OnEngine):
            layer.as_torch_does = set(layer.chosen.values()) == {"direct"} and not _has_dead_taps(sites[layer], layer)
    for layer, own in classes.items():
        narrow = isinstance(layer, Conv) and is_narrow_pointwise(layer.weight, layer.groups)
        if vars(layer)["as_torch_does"] and not last and not narrow:
            layer.__class__ = own
    if example.is_cpu:
        largest = max((work.output_values for own in works.values() for work in own), default=0)
        keep_activations(network, largest * example.element_size())
    if may_record(example):
        for module in network.modules():
            if type(module) is nn.Sequential and len(list(module.modules())) > _FEWEST_REPLAYED:
                module.__class__ = ReplayedSequential
    return network


def _workloads(layer: EngineLayer, site: Site, growth: float) -> set[Workload]:
    works = (layer.workload(shape, next(layer.parameters()).device) for shape in site.shapes)
    return {replace(work, batch=max(1, round(work.batch * growth))) for work in works}


def _has_dead_taps(site: Site, layer: _OnEngine) -> bool:
    (kernel,) = layer.kernels
    return (
        kernel.padding_mode == "zeros" and not plan_for((kernel,), site.size(kernel.dims), torch.device("cpu")).in_order
    )


def _put_channels_last(network: nn.Module, works: dict[EngineLayer, set[Workload]], example: Tensor) -> bool:
    """Convolutions and BatchNorm prefer it, but a model that calls `view` on its activations may not take it."""
    wide = [layer for layer in works if layer.kernels[0].out_channels >= _FEWEST_CHANNELS_LAST]
    values = [work.output_values for layer in wide for work in works[layer]]
    depthwise_search = any(layer.kernels[0].groups > 1 and not isinstance(layer, Conv) for layer in works)
    if len(wide) < 2 or sum(values) < _FEWEST_VALUES * len(values) or depthwise_search:
        return False
    for layer in works:
        layer.channels_last = layer in wide
    if not _runs(network, example):
        for layer in works:
            layer.channels_last = None
        return False
    for module in network.modules():
        if type(module) is nn.BatchNorm1d:
            module.__class__ = FastBatchNorm1d
    network.register_forward_hook(_channels_first_again)
    return True


def _runs(network: nn.Module, example: Tensor) -> bool:
    probe = clone(network)
    try:
        with torch.no_grad(), torch.random.fork_rng([example.device] if example.is_cuda else []), RefusingWrongPools():
            for training in (False, True):
                probe.train(training)(torch.cat([example[:1], example[-1:]]))
    except (RuntimeError, ValueError):
        return False
    return True


def _channels_first_again(network: nn.Module, inputs: Any, outputs: Any) -> Any:
    return tree_map_only(Tensor, channels_first, outputs)
