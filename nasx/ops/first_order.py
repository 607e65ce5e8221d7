"""Backward passes that are written by hand have no derivative of their own."""

import functools
from collections.abc import Callable

import torch

from nasx.core.errors import NasxError


def first_order[**P, T](backward: Callable[P, T]) -> Callable[P, T]:
    """torch's once_differentiable can hand back a constant, so that a penalty on a gradient silently does nothing."""

    @functools.wraps(backward)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
        if torch.is_grad_enabled():
            raise NasxError(
                "nasx's fast layers have no second derivatives. For create_graph=True, use plain torch.nn layers, "
                "such as those that nasx.build gives for DASH."
            )
        return backward(*arguments, **keywords)

    return checked
