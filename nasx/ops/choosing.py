"""Choosing each workload's method by timing the likely ones, once on each machine.

Methods round differently, so a timing that came out otherwise tomorrow would change what a seed gives. Each choice is
therefore kept in the user's cache, and where that cannot be written, the estimate decides.
"""

import hashlib
import json

import torch
from filelock import FileLock

from nasx import __version__
from nasx.core.files import cache_folder, write_text
from nasx.ops.methods import Workload, cheapest, costs
from nasx.ops.timing import best_seconds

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


def _fastest(work: Workload, rivals: list[str], last: bool) -> str:
    times = best_seconds(work, rivals, last)
    # Near a tie torch's own is safest.
    return min(rivals, key=lambda name: times[name] * (0.93 if name == "direct" else 1))


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
