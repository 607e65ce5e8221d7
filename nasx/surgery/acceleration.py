"""Run a network's own convolutions through the engine."""

import math

from torch import Tensor, nn
from torch.nn.utils import parametrize

from nasx.ops.engine import as_taps, convolve, plan_for, workload
from nasx.ops.geometry import CONVS, Conv, Geometry
from nasx.ops.methods import cheapest
from nasx.surgery.sites import Site, Skip, replace_layers


class _OnEngine:
    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        assert isinstance(self, Conv)
        return convolve(input, as_taps(weight), (Geometry.of(self),), bias)


class FastConv1d(_OnEngine, nn.Conv1d): ...


class FastConv2d(_OnEngine, nn.Conv2d): ...


class FastConv3d(_OnEngine, nn.Conv3d): ...


_FAST: dict[type, type] = {nn.Conv1d: FastConv1d, nn.Conv2d: FastConv2d, nn.Conv3d: FastConv3d}


def accelerate(network: nn.Module, example: Tensor) -> nn.Module:
    """A copy of `network` with the same function and state_dict, whose large or dilated convolutions are faster.

    `example` is a batch of the size that will be used. A layer that has nothing to gain stays as it is.
    """
    return replace_layers(network, example, _faster, tuple(CONVS.values())).model


def _faster(site: Site) -> nn.Module:
    conv = site.module
    fast = _FAST.get(parametrize.type_before_parametrizations(conv))
    if fast is None:
        raise Skip("it is a subclass")
    assert isinstance(conv, Conv)
    geometry, device = Geometry.of(conv), conv.weight.device
    stencil = plan_for((geometry,), site.size(geometry.dims), device).stencil
    batch = math.prod(site.shapes[0][: -geometry.dims - 1])
    has_dead_taps = math.prod(len(axis.offsets) for axis in stencil) < math.prod(geometry.kernel_size)
    if cheapest(workload(geometry, stencil, batch, device)) == "direct" and not has_dead_taps:
        raise Skip("torch is as fast")
    # Changing the class keeps hooks, tied weights and the state_dict. A parametrized layer has a class of its own.
    conv.__class__ = type(type(conv).__name__, (fast,), dict(vars(type(conv)))) if type(conv) not in _FAST else fast
    return conv
