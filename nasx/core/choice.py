"""Architecture parameters, and the commonest kind: a distribution over named options."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn

from nasx.core.settings import Settings


class ArchitectureModule(nn.Module):
    """A module whose parameters describe the architecture instead of being weights."""


def split_parameters(supernet: nn.Module) -> tuple[list[nn.Parameter], list[nn.Parameter]]:
    """The trainable weights and the trainable architecture parameters, for two optimizers."""
    owned = {p for module in supernet.modules() if isinstance(module, ArchitectureModule) for p in module.parameters()}
    trainable = [p for p in supernet.parameters() if p.requires_grad]
    return [p for p in trainable if p not in owned], [p for p in trainable if p in owned]


Parameterization = Literal["simplex", "logits"]
Sampling = Literal["none", "gumbel"]


class Relaxation(Settings):
    """How a choice is stored, and how it is read while training."""

    parameterization: Parameterization = "simplex"
    sampling: Sampling = "none"
    temperature: PositiveFloat = 1.0


class Choice(ArchitectureModule):
    """A distribution over `options`. Calling it gives each option's share of one forward pass."""

    def __init__(self, options: Sequence[str], relaxation: Relaxation) -> None:
        super().__init__()
        self.options = tuple(options)
        self.parameterization = relaxation.parameterization
        self.sampling = relaxation.sampling
        self.temperature = relaxation.temperature
        count = len(self.options)
        on_simplex = self.parameterization == "simplex"
        self.value = nn.Parameter(torch.full((count,), 1 / count) if on_simplex else 1e-3 * torch.randn(count))

    def probabilities(self) -> Tensor:
        return self.value if self.parameterization == "simplex" else self.value.softmax(-1)

    def forward(self) -> Tensor:
        if self.sampling == "none" or not self.training:
            return self.probabilities()
        tiny = torch.finfo(self.value.dtype).tiny
        logits = self.value.clamp_min(tiny).log() if self.parameterization == "simplex" else self.value
        noise = -torch.empty_like(logits).exponential_().clamp_min(tiny).log()
        return ((logits + noise) / self.temperature).softmax(-1)

    def best(self) -> int:
        return int(self.value.argmax())

    def entropy(self) -> float:
        return float(torch.special.entr(self.probabilities().detach()).sum())

    def extra_repr(self) -> str:
        return f"{len(self.options)} options, {self.parameterization}, sampling={self.sampling}"


def choices(supernet: nn.Module) -> dict[str, Choice]:
    return {path: module for path, module in supernet.named_modules() if isinstance(module, Choice)}
