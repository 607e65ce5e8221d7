"""Some releases of torch, 2.11 among them, silently give padded average pooling a wrong gradient on a GPU if the
channels come last."""

import functools
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from nasx.ops.layout import channels_first, channels_last, is_channels_last


@functools.cache
@torch.inference_mode(False)
@torch.enable_grad()
def pools_wrongly(device: torch.device) -> bool:
    x = torch.ones(1, 2, 3, 3, device=device, requires_grad=True)
    first, last = (torch.autograd.grad(F.avg_pool2d(own, 3, 1, 1).sum(), x)[0] for own in (x, channels_last(x)))
    return not first.allclose(last)


def safely(pool: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """`pool(x)`, in the layout of x."""
    return channels_last(pool(channels_first(x))) if is_channels_last(x) and pools_wrongly(x.device) else pool(x)


class RefusingWrongPools(TorchFunctionMode):
    """Raises where a network would meet the fault."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (F.avg_pool1d, F.avg_pool2d):
            given = dict(zip(("input", "kernel_size", "stride", "padding"), args, strict=False)) | (kwargs or {})
            x, padded = given["input"], torch.tensor(given.get("padding", 0)).any()
            if padded and x.stride(1) == 1 and pools_wrongly(x.device):
                raise RuntimeError("This torch cannot average a padded input with its channels last.")
        return func(*args, **(kwargs or {}))
