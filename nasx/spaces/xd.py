"""XD-operations in place of a backbone's layers (Section 10.2)."""

from typing import Any, Literal, Self

import torch
from pydantic import PositiveInt, model_validator
from torch import Tensor, nn

from nasx.core.choice import Relaxation
from nasx.core.errors import NasxError
from nasx.ops.fourier_operator import FourierOperator
from nasx.ops.geometry import Conv
from nasx.ops.graph import GraphConv
from nasx.ops.xd import starts
from nasx.ops.xd.causal import CausalXD
from nasx.ops.xd.layer import XD, Start, XDBase
from nasx.ops.zero import Zero
from nasx.spaces.continuous import ContinuousSpace
from nasx.spaces.space import searchable
from nasx.surgery.sites import ANY_CONV, Site, Skip, replace_layers
from nasx.surgery.weight_norm import carry_weight_norm

Extra = Literal["identity", "zero", "average_pooling", "max_pooling"]
_EXTRAS: dict[Extra, tuple[type[nn.Module], ...]] = {
    "identity": (nn.Identity,),
    "zero": (Zero,),
    "average_pooling": (nn.AvgPool1d, nn.AvgPool2d, nn.AvgPool3d),
    "max_pooling": (nn.MaxPool1d, nn.MaxPool2d, nn.MaxPool3d),
}


class Xd(ContinuousSpace):
    kind: Literal["xd"] = "xd"
    depth: PositiveInt | tuple[PositiveInt, PositiveInt, PositiveInt] = 1
    frequency_bias: bool = False
    gates: bool = False
    also: tuple[Extra, ...] = ()
    kernel_size: PositiveInt = 1
    circular: bool = False
    window: PositiveInt = 32
    hop: PositiveInt = 1

    def with_causality(self, backbone: bool | None, needed: bool) -> Self:
        """Only a task that needs it gives up the whole input for a sliding window."""
        return super().with_causality(needed, needed)

    @model_validator(mode="after")
    def _hop_fits(self) -> Self:
        if self.hop > self.window:
            raise NasxError(f"space.hop={self.hop} must not exceed space.window={self.window}.")
        return self

    def supernet(self, model: nn.Module, example: Tensor, relaxation: Relaxation) -> nn.Module:
        if relaxation.sampling != "none":
            raise NasxError("XD-operations are continuous, so they have no choice to sample. Use sampling=none.")
        depth = (self.depth,) * 3 if isinstance(self.depth, int) else self.depth
        causal = self.is_causal(model, example)
        if causal and (self.circular or self.kernel_size > 1):
            raise NasxError("space.circular and space.kernel_size do not apply to causal layers. Set space.window.")

        if not causal and (self.differs("window") or self.differs("hop")):
            raise NasxError("space.window and space.hop apply only to causal layers, which this model does not need.")

        def learnable(site: Site) -> nn.Module:
            if causal:
                if not isinstance(site.module, nn.Conv1d) or site.module.padding_mode != "zeros":
                    raise Skip("the model is causal, and a causal XD layer replaces only a zero-padded Conv1d")
                conv, geometry = self.convolution_at(site)
                start = starts.sliding(geometry, conv.weight, conv.bias, self.window, self.hop)
                layer: XDBase = CausalXD(start, geometry, depth, self.frequency_bias, self.gates)
            else:
                layer = XD(self._start(site), depth, self.frequency_bias, self.gates)
            like = next(site.module.parameters(), next(model.parameters(), example))
            return carry_weight_norm(site.module, layer.to(like.device, like.dtype))

        kinds = *ANY_CONV, FourierOperator, GraphConv, *(kind for name in self.also for kind in _EXTRAS[name])
        supernet = searchable(
            replace_layers(model, example, learnable, kinds), "\nThe setting `also` converts pooling and identities."
        )
        return self.marked(supernet, causal=causal)

    def _start(self, site: Site) -> Start:
        layer, size = site.module, tuple(site.shapes[0][2:])
        if len({shape[1:] for shape in site.shapes}) > 1:
            raise Skip("it gets inputs of several sizes, and an XD-operation takes one")
        if not 1 <= len(size) <= 3:
            raise Skip("its input has no spatial axes")
        channels = site.shapes[0][1]
        if isinstance(layer, Conv):
            conv, geometry = self.convolution_at(site)
            return starts.convolution(geometry, size, conv.weight, conv.bias, self.kernel_size, self.circular)
        if isinstance(layer, FourierOperator):
            return starts.fourier_operator(layer)
        if isinstance(layer, GraphConv):
            return starts.graph_convolution(layer, *size)
        if type(layer).forward.__module__.partition(".")[0] not in ("torch", "nasx") or site.extra_arguments:
            raise Skip(f"{type(layer).__name__} is subclassed, or is called with further arguments")
        if isinstance(layer, starts.Transposed):
            return starts.transposed(layer, size)
        if isinstance(layer, starts.Pool):
            if getattr(layer, "return_indices", False) or torch.tensor(getattr(layer, "dilation", 1)).max() > 1:
                raise Skip("it is dilated, or returns indices")
            return starts.average_pooling(layer, channels, size, self.kernel_size)
        gain = float(isinstance(layer, nn.Identity))
        return starts.parameter_free(starts.pointwise(channels, len(size)), size, gain, self.kernel_size, self.circular)

    @classmethod
    def summary(cls, layer: nn.Module) -> dict[str, Any] | None:
        if not isinstance(layer, XDBase):
            return None
        return {"periods": list(layer.operation.periods), "distance": round(layer.operation.distance(), 6)}

    @classmethod
    def in_words(cls, summary: dict[str, Any]) -> str:
        return f"XD on {' x '.join(map(str, summary['periods']))}, distance from its start {summary['distance']:.3f}"
