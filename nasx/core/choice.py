"""Architecture parameters, and the commonest kind: a distribution over named options."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import torch
from pydantic import Field, PositiveFloat, model_validator
from torch import Tensor, nn

from nasx.core.errors import NasxError
from nasx.core.progress import Scheduled
from nasx.core.settings import Settings


class ArchitectureModule(nn.Module):
    """A module whose parameters describe the architecture instead of being weights."""


def split_parameters(supernet: nn.Module) -> tuple[list[nn.Parameter], list[nn.Parameter]]:
    """The trainable weights and the trainable architecture parameters, for two optimizers."""
    owned = {p for module in supernet.modules() if isinstance(module, ArchitectureModule) for p in module.parameters()}
    trainable = [p for p in supernet.parameters() if p.requires_grad]
    return [p for p in trainable if p not in owned], [p for p in trainable if p in owned]


Parameterization = Literal["simplex", "logits"]
Sampling = Literal["none", "gumbel", "hard", "uniform"]


class Relaxation(Settings):
    """How a choice is stored, and how it is read while training.

    `gumbel` adds noise and stays soft. `hard` draws one option, with the gradient of the soft draw. `uniform` ignores
    the distribution. From `anneal_from` of the training on, the temperature moves linearly to `final_temperature`.
    """

    parameterization: Parameterization = "simplex"
    sampling: Sampling = "none"
    temperature: PositiveFloat = 1.0
    final_temperature: PositiveFloat | None = None
    anneal_from: Annotated[float, Field(ge=0, lt=1)] = 0.0

    @model_validator(mode="after")
    def _temperature_needs_noise(self) -> Self:
        if self.sampling not in ("gumbel", "hard") and (self.differs("temperature") or self.final_temperature):
            raise NasxError("A temperature has no effect unless sampling is gumbel or hard.")
        return self


class Choice(ArchitectureModule, Scheduled):
    """A distribution over `options`, or `rows` of them. Calling it gives each option's share of one forward pass."""

    def __init__(self, options: Sequence[str], relaxation: Relaxation, rows: int | None = None) -> None:
        super().__init__()
        self.options, self.relaxation = tuple(options), relaxation
        self.parameterization, self.sampling = relaxation.parameterization, relaxation.sampling
        shape = (len(options),) if rows is None else (rows, len(options))
        on_simplex = self.parameterization == "simplex"
        self.value = nn.Parameter(torch.full(shape, 1 / len(options)) if on_simplex else 1e-3 * torch.randn(shape))

    @property
    def varies(self) -> bool:
        return self.sampling in ("gumbel", "hard")

    @property
    def temperature(self) -> float:
        first, start = self.relaxation.temperature, self.relaxation.anneal_from
        return first + ((self.relaxation.final_temperature or first) - first) * max(self.progress - start, 0) / (
            1 - start
        )

    def probabilities(self) -> Tensor:
        return self.value if self.parameterization == "simplex" else self.value.softmax(-1)

    def forward(self) -> Tensor:
        if not self.varies or not self.training:
            return self.probabilities()
        tiny = torch.finfo(self.value.dtype).tiny
        logits = self.value.clamp_min(tiny).log() if self.parameterization == "simplex" else self.value
        noise = -torch.empty_like(logits, device="cpu").exponential_(generator=self.generator).clamp_min(tiny).log()
        soft = ((logits + noise.to(logits.device, non_blocking=True)) / self.temperature).softmax(-1)
        if self.sampling == "gumbel":
            return soft
        return torch.zeros_like(soft).scatter_(-1, soft.argmax(-1, keepdim=True), 1) + (soft - soft.detach())

    def best(self) -> int:
        return int(self.value.argmax())

    def entropy(self) -> float:
        return float(torch.special.entr(self.probabilities().detach()).sum(-1).mean())

    def extra_repr(self) -> str:
        return f"{len(self.options)} options, {self.parameterization}, sampling={self.sampling}"


def choices(supernet: nn.Module) -> dict[str, Choice]:
    return {path: module for path, module in supernet.named_modules() if isinstance(module, Choice)}
