"""A weighted sum of large tensors that makes no temporaries."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


def weighted_sum(terms: Sequence[tuple[Tensor, Tensor | None]]) -> Tensor:
    """Each term comes with a scalar weight, or None for 1."""
    if len(terms) == 1 and terms[0][1] is None:
        return terms[0][0]
    return _WeightedSum.apply(*(part for term in terms for part in term))


class _WeightedSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *parts: Any) -> Tensor:
        terms = list(zip(parts[::2], parts[1::2], strict=True))
        ctx.save_for_backward(*(None if weight is None else part for x, weight in terms for part in (x, weight)))
        (x, weight), *others = sorted(terms, key=lambda term: term[1] is None)
        total = x + others.pop()[0] if weight is None else x * weight
        for x, weight in others:
            total.add_(x) if weight is None else total.addcmul_(x, weight)
        return total

    @staticmethod
    def backward(ctx: Any, error: Tensor) -> tuple[Tensor | None, ...]:
        gradients, saved = list[Tensor | None](), ctx.saved_tensors
        for x, weight, needed in zip(saved[::2], saved[1::2], ctx.needs_input_grad[1::2], strict=True):
            gradients += [
                error if weight is None else error * weight,
                _dot(error, x).to(weight.dtype) if needed else None,
            ]
        return tuple(gradients)


def _dot(error: Tensor, x: Tensor) -> Tensor:
    if error.dtype != x.dtype or error.element_size() < 4:
        return (error * x).sum(dtype=torch.float32)
    order = sorted(range(x.dim()), key=x.stride, reverse=True)
    return error.permute(order).flatten() @ x.permute(order).flatten()
