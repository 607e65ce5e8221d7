"""What every backbone's settings provide."""

from abc import abstractmethod
from collections import OrderedDict
from dataclasses import replace
from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from nasx.core.errors import NasxError
from nasx.core.settings import Settings
from nasx.core.signature import Signature

Dropout = Annotated[float, Field(ge=0, lt=1)]


class Backbone(Settings):
    name: str
    dropout: Dropout = 0.0
    window: PositiveInt | None = None
    """For next-step tasks: predict each step from this many steps, as a sample of its own."""
    coordinates: bool = False
    """Whether the inputs get a channel for each axis, running from 0 to 1."""

    @abstractmethod
    def layers(self, signature: Signature) -> nn.Module:
        """A freshly initialised network with this signature."""

    def network(self, signature: Signature) -> nn.Module:
        if self.coordinates:
            if signature.causal or self.window:
                raise NasxError("backbone.coordinates needs inputs of one length, which a next_step task lacks.")
            layers = self.layers(replace(signature, channels=signature.channels + signature.dims))
            own = layers.named_children() if type(layers) is nn.Sequential else [("inner", layers)]
            return nn.Sequential(OrderedDict([("coordinates", _Coordinates(signature.size)), *own]))
        if not self.window:
            return self.layers(signature)
        if not signature.causal:
            raise NasxError("backbone.window is only for next_step tasks.")
        return _Windowed(self.layers(Signature(signature.channels, (self.window,), signature.outputs)), self.window)

    @property
    def runs_outside_code(self) -> bool:
        """Whether making it imports, downloads or unpickles something that these settings name."""
        return False

    def is_causal(self, signature: Signature) -> bool | None:
        """Whether its convolutions look only backwards. None leaves that to be found by experiment."""
        return signature.causal and not self.window

    def _require_dims(self, signature: Signature, dims: int) -> None:
        if signature.dims != dims:
            raise NasxError(
                f"The backbone {self.name} takes {dims}D inputs, but these are {signature.dims}D. "
                "backbone.name=wrn takes any."
            )


class _Windowed(nn.Module):
    """Makes any network causal by brute force, as the thesis does for XD: each step gets its own past as a sample."""

    def __init__(self, inner: nn.Module, window: int) -> None:
        super().__init__()
        self.inner, self.window = inner, window

    def forward(self, x: Tensor) -> Tensor:
        windows = F.pad(x, (self.window - 1, 0)).unfold(2, self.window, 1).transpose(1, 2)
        return self.inner(windows.flatten(0, 1)).unflatten(0, (x.shape[0], x.shape[2])).transpose(1, 2)


class _Coordinates(nn.Module):
    grid: Tensor

    def __init__(self, size: tuple[int, ...]) -> None:
        super().__init__()
        axes = torch.meshgrid(*(torch.linspace(0, 1, n) for n in size), indexing="ij")
        self.register_buffer("grid", torch.stack(axes), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x, torch.zeros_like(x[:, :1]) + self.grid], 1)
