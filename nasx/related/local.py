"""What a task or a client does with the model that it is sent."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from nasx.training.learned_rates import Tensors

Batch = tuple[Tensor, Tensor]
Loss = Callable[[Tensor, Tensor], Tensor]


def descend(
    model: nn.Module, optimizer: torch.optim.Optimizer, batches: Iterable[Batch], loss: Loss, clip: float | None = None
) -> None:
    model.train()
    for x, y in batches:
        optimizer.zero_grad()
        loss(model(x), y).backward()
        if clip:
            nn.utils.clip_grad_norm_(model.parameters(), clip)
        optimizer.step()


def state_of(model: nn.Module) -> Tensors:
    return {name: value.clone() for name, value in model.state_dict().items()}


def mean_state(states: list[Tensors], weights: list[float]) -> Tensors:
    """Counters, such as BatchNorm's, are the first state's."""
    shares = [weight / sum(weights) for weight in weights]
    return {
        name: torch.stack([share * state[name] for state, share in zip(states, shares, strict=True)]).sum(0)
        if first.is_floating_point()
        else first
        for name, first in states[0].items()
    }
