"""Transforms need float32, whatever the precision around them."""

from collections.abc import Callable

import torch
from torch import Tensor


def at_least_float32(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))


def in_float32(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """`function(x)` without autocast, returned in the type that a convolution would give."""
    if not isinstance(x, Tensor):
        return function(x)  # Being traced for an export, which is in float32 throughout.
    device = x.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else x.dtype
    with torch.autocast(device, enabled=False):
        return function(at_least_float32(x)).to(dtype)
