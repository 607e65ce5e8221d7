"""Timing a workload's forward and backward pass by each of several methods."""

import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from nasx.ops.layout import channels_last
from nasx.ops.methods import METHODS, Workload
from nasx.ops.replay.recording import Recording, may_record, rehearsed

Step = Callable[[], object]
_MOST_ROUNDS = 5


@torch.inference_mode(False)
@torch.enable_grad()
def best_seconds(work: Workload, methods: list[str], last: bool) -> dict[str, float]:
    """`last` is whether the inputs have their channels last."""
    x = torch.ones(work.batch, work.in_channels, *(axis.size for axis in work.stencil), device=work.device)
    x = channels_last(x) if last else x
    shape = *(len(axis.offsets) for axis in work.stencil), work.out_channels, work.in_channels // work.groups
    # cuDNN gets half precision, so that what beats it does so under autocast too.
    inputs = {name: x.half() if x.is_cuda and name == "direct" else x for name in methods}
    steps: dict[str, Step] = {name: partial(_step, work, name, x, x.new_ones(shape)) for name, x in inputs.items()}
    # The first call of each sets it up.
    times, timed = {name: _seconds(step, x) for name, step in steps.items()}, steps
    if may_record(x):
        # Training replays the kernels, so launching them is not to count. The replays read the inputs in `steps`.
        timed = {name: Recording(step).replay if rehearsed(step) else step for name, step in steps.items()}
    # Quick ones get more rounds, in turn, as they are noisier.
    for _ in range(_MOST_ROUNDS if x.is_cuda else max(1, min(_MOST_ROUNDS, int(0.2 / sum(times.values()))))):
        times = {name: min(best, _seconds(timed[name], x)) for name, best in times.items()}
    return times


def _step(work: Workload, method: str, x: Tensor, taps: Tensor) -> object:
    x, taps = x.detach().requires_grad_(), taps.detach().requires_grad_()
    with torch.autocast(work.device, enabled=False):
        y = METHODS[method](x, taps, work.stencil)
        return torch.autograd.grad(y, (x, taps), y.detach())


def _seconds(step: Step, x: Tensor) -> float:
    began = time.perf_counter()
    step()
    torch.get_device_module(x.device).synchronize()
    return time.perf_counter() - began
