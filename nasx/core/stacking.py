"""Small parameters of one shape are updated as one tensor, since a call costs more than their arithmetic."""

from collections.abc import Iterable

import torch
from torch import Tensor


def by_shape(parameters: Iterable[Tensor]) -> list[list[Tensor]]:
    """Those that have a gradient, in lists that can be stacked."""
    stacks: dict[object, list[Tensor]] = {}
    for p in parameters:
        if p.grad is not None:
            stacks.setdefault((p.shape, p.dtype, p.device), []).append(p)
    return list(stacks.values())


def stacked_gradients(parameters: list[Tensor]) -> Tensor:
    return torch.stack([p.grad for p in parameters if p.grad is not None])
