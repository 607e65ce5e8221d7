"""Gradient descent with a step size for each coordinate, as ARUBA learns them (Algorithm 2)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from nasx.core.choice import choices
from nasx.core.exponentiated_gradient import exponentiated

Tensors = dict[str, Tensor]


class LearnedRates(torch.optim.Optimizer):
    """Each parameter moves by lr * sqrt(b / g) times its gradient; shares on a simplex move by exponentiated gradient.

    With `plus` above 0 it is ARUBA++, which adds that much of each squared gradient to g as it goes.
    """

    def __init__(
        self, model: nn.Module, b: Mapping[str, Tensor], g: Mapping[str, Tensor], lr: float = 1.0, plus: float = 0.0
    ) -> None:
        self.named = {name: p for name, p in model.named_parameters() if p.requires_grad}
        super().__init__(self.named.values(), {"lr": lr})
        self.simplices = {choice.value for choice in choices(model).values() if choice.parameterization == "simplex"}
        self.plus, self.sums = plus, {p: (b[name].to(p), g[name].to(p)) for name, p in self.named.items()}
        self.rates = {p: (own_b / own_g).sqrt() for p, (own_b, own_g) in self.sums.items()}
        self.state.update({p: {"step": torch.zeros(()), "squares": torch.zeros_like(p)} for p in self.sums})

    @property
    def squares(self) -> Tensors:
        """The sum of the squared gradients so far."""
        return {name: self.state[p]["squares"] for name, p in self.named.items()}

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for p, (b, g) in self.sums.items():
            if p.grad is not None:
                squares = self.state[p]["squares"]
                seen = squares if g.dim() else squares.sum()
                rate = (b / (g + self.plus * seen)).sqrt() if self.plus else self.rates[p]
                move = self.param_groups[0]["lr"] * rate * p.grad
                p.copy_(exponentiated(p, move)) if p in self.simplices else p.sub_(move)
                squares.addcmul_(p.grad, p.grad)
