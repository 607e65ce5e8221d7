"""Choosing each workload's method by timing the likely ones, once on each machine.

Methods round differently, so a timing that came out otherwise tomorrow would change what a seed gives. Each choice is
therefore kept in the user's cache, and where that cannot be written, the estimate decides.
"""

import hashlib
import json
import time
from collections.abc import Callable

import torch
from filelock import FileLock

from nasx import __version__
from nasx.core.files import cache_folder, write_text
from nasx.ops.layout import channels_last
from nasx.ops.methods import METHODS, Workload, cheapest, costs
from nasx.ops.replay.recording import Recording, may_record

# Nanoseconds. A layer that torch does faster than this has too little to gain.
_WORTH_TIMING = {"cpu": 1e6, "cuda": 1e5}
_MOST_TIMED = 3


class Chooser:
    """`chosen` maps workloads to methods. What it holds is obeyed, and what is chosen is added to it."""

    def __init__(self, chosen: dict[str, str] | None = None) -> None:
        self.chosen = {} if chosen is None else chosen

    def __call__(self, work: Workload, last: bool) -> str:
        """`last` is whether the inputs have their channels last."""
        if len(rivals := _rivals(work)) == 1:
            return rivals[0]
        key = _digest(work, last, *[torch.backends.cuda.matmul.fp32_precision] * (work.device == "cuda"))
        if self.chosen.get(key) not in rivals:
            self.chosen[key] = _remembered(key, work, rivals, last)
        return self.chosen[key]


def _rivals(work: Workload) -> list[str]:
    """The cheapest by estimate, and those that could beat it. torch's own is the hardest to estimate."""
    estimates = costs(work)
    best, *others = sorted(estimates, key=estimates.__getitem__)
    if estimates["direct"] < _WORTH_TIMING.get(work.device, 0):
        return [best]
    near = [name for name in others if name != "direct" and estimates[name] < 1.6 * estimates[best]]
    doubt = 4 if work.device == "cpu" and not work.depthwise else 30
    torchs = ["direct"] if "direct" in others and estimates["direct"] < doubt * estimates[best] else []
    return [best, *torchs, *near][:_MOST_TIMED]


def _remembered(key: str, work: Workload, rivals: list[str], last: bool) -> str:
    name = torch.cuda.get_device_name() if work.device == "cuda" else torch.cpu.get_capabilities().get("cpu_name")
    path = cache_folder() / "methods" / f"{_digest(name, torch.get_num_threads(), torch.__version__, __version__)}.json"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            known = json.loads(path.read_bytes()) if path.exists() else {}
            if known.get(key) not in rivals:
                known[key] = _fastest(work, rivals, last)
                write_text(path, json.dumps(known))
            return known[key]
    except (OSError, ValueError):
        return cheapest(work)


@torch.inference_mode(False)
@torch.enable_grad()
def _fastest(work: Workload, rivals: list[str], last: bool) -> str:
    steps = {name: _step(work, name, last) for name in rivals}

    def seconds(step: Callable[[], object]) -> float:
        began = time.perf_counter()
        step()
        if work.device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - began

    times, timed = {name: seconds(step) for name, step in steps.items()}, steps
    if may_record(torch.empty(0, device=work.device)):
        # Training replays the kernels, so launching them is not to count. The replays read the inputs in `steps`.
        timed = {name: Recording(step).replay for name, step in steps.items()}
    # The first call of each sets it up. Quick ones get more rounds, in turn, as they are noisier.
    for _ in range(5 if work.device == "cuda" else max(1, min(5, int(0.2 / sum(times.values()))))):
        times = {name: min(best, seconds(timed[name])) for name, best in times.items()}
    # Near a tie torch's own is safest.
    return min(rivals, key=lambda name: times[name] * (0.93 if name == "direct" else 1))


def _step(work: Workload, method: str, last: bool) -> Callable[[], object]:
    """A forward and backward pass. cuDNN gets half precision, so that what beats it does so under autocast too."""
    dtype = torch.float16 if work.device == "cuda" and method == "direct" else torch.float32
    x = torch.ones(work.batch, work.in_channels, *(axis.size for axis in work.stencil), dtype=dtype, device=work.device)
    shape = *(len(axis.offsets) for axis in work.stencil), work.out_channels, work.in_channels // work.groups
    sources = channels_last(x) if last else x, x.new_ones(shape)

    def step() -> object:
        x, taps = (source.detach().requires_grad_() for source in sources)
        with torch.autocast(work.device, enabled=False):
            y = METHODS[method](x, taps, work.stencil)
            return torch.autograd.grad(y, (x, taps), y.detach())

    return step


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
