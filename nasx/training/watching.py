"""What validation scores decide during a training: when the rate drops, and which epoch is kept."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from nasx.training.settings import Recipe


class Watcher:
    def __init__(self, recipe: Recipe, error_of: Callable[[Any], float]) -> None:
        self.plateau, self.keeps_best, self.error_of = recipe.plateau, recipe.keep == "best", error_of
        self.errors: list[float] = []
        self.rate = 1.0
        self.best: dict[str, Tensor] = {}

    def close_epoch(self, model: nn.Module, done: float) -> None:
        """`done` is the fraction of the training that is over."""
        error = self.error_of(model)
        if self.keeps_best and (not self.errors or error < min(self.errors)):
            self.best = {name: value.clone() for name, value in model.state_dict().items()}
        if (plateau := self.plateau) and done > plateau.after and len(self.errors) >= plateau.epochs:
            self.rate *= plateau.factor if error >= max(self.errors[-plateau.epochs :]) else 1
        self.errors.append(error)
        if done == 1 and self.best:
            model.load_state_dict(self.best)

    def state(self) -> dict[str, Any]:
        return {"errors": self.errors, "rate": self.rate, "best": self.best}

    def restore(self, state: dict[str, Any]) -> None:
        self.errors, self.rate, self.best = state["errors"], state["rate"], state["best"]
