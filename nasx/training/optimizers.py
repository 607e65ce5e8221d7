"""Optimizers and learning-rate schedules from their settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn

from nasx.training.settings import OptimizerSettings, Schedule


@dataclass(frozen=True)
class Learner:
    """An optimizer with its rate over time, idle until `start`. Times are fractions of the training."""

    optimizer: torch.optim.Optimizer
    schedule: Schedule
    start: float = 0.0
    adjust_gradients: Callable[[], None] | None = None
    clipped: bool = True

    @property
    def parameters(self) -> list[nn.Parameter]:
        return [p for group in self.optimizer.param_groups for p in group["params"]]

    def set_rate(self, step: int, steps: int) -> None:
        for group in self.optimizer.param_groups:
            group["lr"] = self.optimizer.defaults["lr"] * rate_factor(self.schedule, step, steps)


def rate_factor(schedule: Schedule, step: int, steps: int) -> float:
    done = step / steps
    ramp = min(1.0, (step + 1) / (schedule.ramp * steps + 1))
    left = {"cosine": (1 + math.cos(math.pi * done)) / 2, "linear": 1 - done, "constant": 1.0}[schedule.shape]
    shape = schedule.final + (1 - schedule.final) * left
    return ramp * shape * schedule.factor ** sum(done >= milestone for milestone in schedule.milestones)


def make_optimizer(parameters: list[nn.Parameter], settings: OptimizerSettings) -> torch.optim.Optimizer:
    lr, decay = settings.lr, settings.weight_decay
    if settings.name == "sgd":
        return torch.optim.SGD(parameters, lr, settings.momentum, weight_decay=decay, nesterov=settings.nesterov)
    kind = torch.optim.AdamW if settings.name == "adamw" else torch.optim.Adam
    return kind(parameters, lr, (settings.momentum, 0.999), weight_decay=decay, fused=True)
