"""How architecture parameters are moved."""

from collections.abc import Iterable
from functools import partial
from typing import Literal, Self

import torch
from pydantic import NonNegativeFloat, PositiveFloat, model_validator
from torch import nn

from nasx.core.choice import Choice, Parameterization, choices, split_parameters
from nasx.core.errors import NasxError
from nasx.core.exponentiated_gradient import ExponentiatedGradient
from nasx.training.optimizers import Learner, make_optimizer
from nasx.training.settings import Decay, OptimizerSettings, Schedule


class ArchitectureOptimizer(OptimizerSettings):
    """Each choice's gradient g becomes g / (gradient_divisor * |g|) + size_penalty * size before the step.

    `normalize` names the norm |g|, and `size_measure` the size of an option.
    """

    name: Literal["exponentiated_gradient", "adamw", "adam", "sgd"] = "exponentiated_gradient"  # type: ignore[assignment]
    lr: PositiveFloat = 0.1
    weight_decay: NonNegativeFloat = 0.0
    floor: Decay = 0.0
    kl_weight: NonNegativeFloat = 0.0
    """Adds this times KL(shares || uniform) to the loss."""
    normalize: Literal["none", "max", "l2"] = "none"
    gradient_divisor: PositiveFloat = 1.0
    size_penalty: NonNegativeFloat = 0.0
    size_measure: Literal["receptive_field", "kernel_size"] = "receptive_field"
    scheduled: bool = False
    """Whether its rate follows the weights' schedule."""
    clipped: bool = False
    """Whether its gradients are clipped together with the weights'."""

    @model_validator(mode="after")
    def _suits_the_simplex(self) -> Self:
        unused = ("momentum", "weight_decay") if self.name == "exponentiated_gradient" else ("floor", "kl_weight")
        for key in unused:
            if self.differs(key):
                raise ValueError(f"{self.name} has no {key}")
        return self

    @property
    def parameterization(self) -> Parameterization:
        return "simplex" if self.name == "exponentiated_gradient" else "logits"

    @property
    def adjusts_gradients(self) -> bool:
        return self.normalize != "none" or self.gradient_divisor != 1 or self.size_penalty > 0

    def learner(self, supernet: nn.Module, schedule: Schedule, start: float) -> Learner:
        _, parameters = split_parameters(supernet)
        if not choices(supernet) and (self.parameterization == "simplex" or self.adjusts_gradients):
            raise NasxError(
                "This space has no choices between options, which exponentiated_gradient, normalize, gradient_divisor "
                "and size_penalty act on. Set search.architecture.name to adam or sgd, without those."
            )
        if self.size_penalty and not all(hasattr(choice, self.size_measure) for choice in choices(supernet).values()):
            raise NasxError("search.architecture.size_penalty needs options that have a size, as DASH's do.")
        on_simplex = self.parameterization == "simplex"
        return Learner(
            ExponentiatedGradient(parameters, self.lr, self.floor) if on_simplex else make_optimizer(parameters, self),
            schedule if self.scheduled else Schedule(shape="constant", ramp=0),
            start,
            partial(self.adjust_gradients, list(choices(supernet).values())),
            self.clipped,
            skips_overflows=on_simplex,
        )

    def adjust_gradients(self, all_choices: Iterable[Choice]) -> None:
        for choice in all_choices:
            if (gradient := choice.value.grad) is None:
                continue
            if self.kl_weight:
                gradient.add_((choice.value.detach() * len(choice.options)).log() + 1, alpha=self.kl_weight)
            if self.normalize != "none":
                norm = torch.linalg.vector_norm(gradient, 2 if self.normalize == "l2" else torch.inf, -1, keepdim=True)
                gradient /= norm + 1e-8
            if self.gradient_divisor != 1:
                gradient /= self.gradient_divisor
            if self.size_penalty:
                gradient.add_(choice.get_buffer(self.size_measure), alpha=self.size_penalty)
