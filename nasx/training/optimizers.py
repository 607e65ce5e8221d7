"""Optimizers and learning-rate schedules from their settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn

from nasx.core.errors import NasxError
from nasx.training.muon import Muon
from nasx.training.settings import OptimizerSettings, Schedule


@dataclass(frozen=True)
class Learner:
    """An optimizer with its rate over time, idle until `start`. Times are fractions of the training."""

    optimizer: torch.optim.Optimizer
    schedule: Schedule
    start: float = 0.0
    adjust_gradients: Callable[[], None] | None = None
    clipped: bool = True
    skips_overflows: bool = False
    """Whether its optimizer ignores a gradient that is not finite."""

    @property
    def parameters(self) -> list[nn.Parameter]:
        return [p for group in self.optimizer.param_groups for p in group["params"]]

    def set_rate(self, step: int, steps: int, factor: float) -> None:
        for group in self.optimizer.param_groups:
            group["lr"] = self.optimizer.defaults["lr"] * rate_factor(self.schedule, step, steps) * factor


def rate_factor(schedule: Schedule, step: int, steps: int) -> float:
    done = step / steps
    ramp = min(1.0, (step + 1) / (schedule.ramp * steps + 1))
    left = {"cosine": (1 + math.cos(math.pi * done)) / 2, "linear": 1 - done, "constant": 1.0}[schedule.shape]
    shape = schedule.final + (1 - schedule.final) * left
    factors = schedule.factor if isinstance(schedule.factor, tuple) else (schedule.factor,) * len(schedule.milestones)
    return (
        ramp
        * shape
        * math.prod(f for f, milestone in zip(factors, schedule.milestones, strict=True) if done >= milestone)
    )


def make_optimizer(parameters: list[nn.Parameter], settings: OptimizerSettings) -> torch.optim.Optimizer:
    lr, decay = settings.lr, settings.weight_decay
    if settings.name == "sgd":
        sgd = torch.optim.SGD(
            parameters, lr, settings.momentum, weight_decay=decay, nesterov=settings.nesterov, fused=True
        )
        # The fused form cannot start momentum for some parameters later than for others, as a sampled cell needs.
        sgd.state.update({p: {"momentum_buffer": torch.zeros_like(p)} for p in parameters if settings.momentum})
        return sgd
    if settings.name == "aruba":
        raise NasxError("The optimizer aruba needs the step sizes of an earlier run: add --from RUN.")
    if settings.name == "muon":
        return Muon(parameters, lr, settings.momentum, decay)
    if settings.name == "rmsprop":
        return torch.optim.RMSprop(parameters, lr, alpha=settings.momentum, eps=1e-7, weight_decay=decay)
    kind = torch.optim.AdamW if settings.name == "adamw" else torch.optim.Adam
    return kind(parameters, lr, (settings.momentum, 0.999), weight_decay=decay, fused=True)
