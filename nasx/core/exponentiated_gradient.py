"""GAEA's update: mirror descent on the simplex."""

from collections.abc import Callable
from typing import Any

import torch
from torch.optim.optimizer import ParamsT

from nasx.core.errors import NasxError
from nasx.core.stacking import by_shape, stacked_gradients


class ExponentiatedGradient(torch.optim.Optimizer):
    """theta <- theta * exp(-lr * gradient), renormalised along the last axis (Equation 9.8).

    Shares below `floor` are raised to it before a last renormalisation. Even at 0 they stay above zero, from which
    no multiplicative step could bring them back. A distribution whose gradient is not finite stays where it is.
    """

    def __init__(self, params: ParamsT, lr: float = 0.1, floor: float = 0.0) -> None:
        if lr < 0 or not 0 <= floor < 1:
            raise NasxError(f"ExponentiatedGradient needs lr >= 0 and 0 <= floor < 1, not {lr} and {floor}.")
        super().__init__(params, {"lr": lr, "floor": floor})

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        super().add_param_group(param_group)
        for theta in self.param_groups[-1]["params"]:
            if (theta < 0).any() or ((theta.sum(-1) - 1).abs() > 1e-2).any():
                raise NasxError(
                    "ExponentiatedGradient needs parameters that are non-negative and sum to 1 along the last axis. "
                    "Use Adam or SGD for logits and for weights."
                )

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> float | None:  # type: ignore[override]
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for alike in by_shape(group["params"]):
                step = group["lr"] * stacked_gradients(alike)
                torch._foreach_copy_(alike, exponentiated(torch.stack(alike), step, group["floor"]).unbind())
        return loss


def exponentiated(theta: torch.Tensor, step: torch.Tensor, floor: float = 0.0) -> torch.Tensor:
    moved = (theta.log() - step).softmax(-1).clamp_(min=max(floor, torch.finfo(theta.dtype).tiny ** 0.5))
    total = moved.sum(-1, keepdim=True)
    return torch.where(total.isfinite(), moved / total, theta)
