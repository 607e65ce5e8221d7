"""Splitting a batch that would not fit in memory into pieces whose gradients add up."""

import math

import torch
from torch import Tensor, nn

from nasx.core.machine import memory_limit

# No network here keeps more bytes than this for each position of its input.
_MOST_BYTES_A_POSITION = 2**16


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or "allocate memory" in str(error)


def planned_pieces(network: nn.Module, x: Tensor) -> int:
    """A GPU says when it is full. On a CPU the system kills the process instead, so the need has to be foreseen."""
    room = memory_limit() / 2
    if not x.is_cpu or len(x) < 2 or x[:, 0].numel() * _MOST_BYTES_A_POSITION < room:
        return 1
    return min(len(x), max(1, math.ceil(activation_bytes(network, x) / room)))


def activation_bytes(network: nn.Module, x: Tensor) -> int:
    """What a step on this batch needs beside the weights."""
    one, two = (_kept_for_backward(network, torch.cat([x[:1]] * count)) for count in (1, 2))
    return math.ceil(1.5 * (two - one) * len(x))


def _kept_for_backward(network: nn.Module, x: Tensor) -> int:
    sizes = {}

    def note(tensor: Tensor) -> Tensor:
        sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        network.eval()(x)
    network.train()
    return sum(sizes.values())
