"""The time and peak memory of a forward and backward pass. Memory on a CPU is read from Linux."""

import ctypes
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

import torch

from nasx.ops import memory


@dataclass(frozen=True)
class Cost:
    ms: float
    megabytes: int


def measure(models, x):
    """The models take turns, for about two seconds or two rounds. Untimed first passes find the peak."""
    peaks, rounds = [_peak(model, x) for model in models], []
    while len(rounds) < 2 or (len(rounds) < (11 if x.is_cuda else 30) and sum(map(sum, rounds)) < 2):
        rounds.append([_seconds(model, x) for model in models])
    times = (statistics.median_low(column) for column in zip(*rounds, strict=True))
    return [Cost(1000 * seconds, round(peak / 1e6)) for seconds, peak in zip(times, peaks, strict=True)]


def _seconds(model, x):
    model.zero_grad()
    began = time.perf_counter()
    model(x).square().mean().backward()
    if x.is_cuda:
        torch.cuda.synchronize()
    return time.perf_counter() - began


def _peak(model, x):
    """Bytes above what the process held before."""
    if x.is_cuda:
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        # The second pass is recorded, and the third replayed.
        for _ in range(3):
            _seconds(model, x)
        return torch.cuda.max_memory_allocated() - before
    memory.release()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = resident_peak()
    _seconds(model, x)
    return resident_peak() - before


def resident_peak():
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM"))


def print_header(*names):
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
