"""Whether a sequence model sees the future, found by changing the future."""

import torch
from torch import Tensor, nn

from nasx.surgery.sites import clone, try_on


def is_causal(model: nn.Module, example: Tensor, training: bool = False) -> bool:
    """Whether the model gives an output for each step of the input that ignores every later step.

    Time may be any axis but the batch. In training mode, batch statistics count as seeing the future.
    """
    if not isinstance(example, Tensor) or example.dim() > 3:
        return False
    probe = clone(model).train(training)
    try_on(probe, example[:2])
    devices = [example.device] if example.is_cuda else []
    generator = torch.Generator().manual_seed(0)
    for parameter in probe.parameters():
        # A layer that starts at zero would hide everything before it.
        if not parameter.any():
            parameter.data.copy_(0.1 * torch.randn(parameter.shape, generator=generator))
    x = example[:2].expand(2, *example.shape[1:]) if len(example) == 1 else example[:2]
    if x.is_floating_point():
        x, other = torch.randn(2, *x.shape, generator=generator).to(x)
    else:
        other = torch.where(x == example.min(), example.max(), example.min())

    @torch.no_grad()
    def output(inputs: Tensor) -> Tensor:
        with torch.random.fork_rng(devices):
            return probe(inputs)

    before = output(x)
    if not isinstance(before, Tensor):
        return False

    def ignores_future(axis: int, out_axis: int) -> bool:
        length, reacts = x.shape[axis], False
        for now in {1, length // 2, length // 2 + 1, length - 1} - {0, length}:
            changed = torch.cat([x.narrow(axis, 0, now), other.narrow(axis, now, length - now)], axis)
            past, future = (output(changed) - before).abs().split([now, length - now], out_axis)
            # Fourier transforms spread rounding errors over every step.
            if past.max() > 1e-4 * future.max() + 1e-6 * before.abs().max():
                return False
            reacts |= bool(future.max() > 0)
        return reacts

    pairs = ((a, b) for a in range(1, x.dim()) for b in range(1, before.dim()) if x.shape[a] == before.shape[b])
    return any(ignores_future(*pair) for pair in pairs)
