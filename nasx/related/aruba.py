"""ARUBA (Algorithm 2): learn where to start, and a step size for each coordinate, from many tasks."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import nn

from nasx.related.local import Batch, Loss, descend, mean_state, state_of
from nasx.training.learned_rates import LearnedRates, Tensors

Rates = Literal["coordinates", "isotropic", "fixed"]


@dataclass(frozen=True)
class TaskUpdate:
    state: Tensors
    squares: Tensors
    weight: float = 1.0


class Aruba:
    """The meta-learner. Step sizes begin at `lr`, which is epsilon / zeta; a larger `zeta` changes them more slowly.

    `isotropic` learns one step size for all coordinates, and `fixed` none, which is plain Reptile or FedAvg.
    """

    def __init__(
        self, model: nn.Module, lr: float, zeta: float = 0.1, p: float = 1.0, rates: Rates = "coordinates"
    ) -> None:
        self.epsilon, self.zeta, self.p, self.rates, self.tasks = lr * zeta, zeta, p, rates, 0
        self.start = state_of(model)
        ones = {
            name: torch.ones_like(own) if rates == "coordinates" else own.new_ones(())
            for name, own in model.named_parameters()
            if own.requires_grad
        }
        self.b, self.g = ({name: one * scale**2 for name, one in ones.items()} for scale in (self.epsilon, zeta))

    def optimizer(self, model: nn.Module, plus: float = 0.0) -> LearnedRates:
        """Put the model at the learned start, and give the optimizer for a task."""
        model.load_state_dict(self.start)
        return LearnedRates(model, self.b, self.g, plus=plus)

    def adapt(self, model: nn.Module, batches: Iterable[Batch], loss: Loss, weight: float = 1.0) -> TaskUpdate:
        """A task's side: a step on each batch."""
        descend(model, optimizer := self.optimizer(model), batches, loss)
        return TaskUpdate(state_of(model), optimizer.squares, weight)

    def update(self, updates: list[TaskUpdate], step: float = 1.0) -> None:
        """Move the start `step` of the way to the tasks' weighted mean: less than 1 is Reptile, and 1 is FedAvg."""
        for update in updates if self.rates != "fixed" else ():
            self.tasks += 1
            distances = {name: (self.start[name] - update.state[name]).square() / 2 for name in self.b}
            for sums, new, scale in ((self.b, distances, self.epsilon), (self.g, update.squares, self.zeta)):
                total = sum(own.sum() for own in new.values()) if self.rates == "isotropic" else None
                for name in sums:
                    sums[name] = (
                        sums[name] + scale**2 / (self.tasks + 1) ** self.p + (new[name] if total is None else total)
                    )
        mean = mean_state([update.state for update in updates], [update.weight for update in updates])
        self.start = mean_state([mean, self.start], [step, 1 - step])

    def state_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("start", "b", "g", "tasks")}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
