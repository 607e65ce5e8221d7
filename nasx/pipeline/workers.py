"""How many independent trainings run at once on a CPU.

A small network's step is mostly short calls, so a second thread hardly adds steps. A second process does.
"""

import multiprocessing
import sys

import torch

from nasx.core.errors import NasxError
from nasx.core.machine import memory_limit
from nasx.pipeline.plan import Plan

# No stage of the default run has more trainings at a time.
_MOST_WORKERS = 8
_BYTES_AT_REST = 2**28


def count_workers(plan: Plan, step_bytes: int) -> int:
    wanted, obstacle = plan.config.workers, _obstacle(plan)
    if wanted == "auto":
        fitting = memory_limit() // 2 // (_BYTES_AT_REST + 2 * step_bytes)
        return 1 if obstacle else max(1, min(torch.get_num_threads(), fitting, _MOST_WORKERS))
    if wanted > 1 and obstacle:
        raise NasxError(f"workers={wanted} needs {obstacle}. Leave it at auto.")
    return wanted


def shifts(names: list[str], workers: int) -> list[tuple[list[str], int]]:
    """Those that keep every worker busy, and then the rest, with more threads each; and how many run at once."""
    full = len(names) - len(names) % workers
    return [(shift, min(workers, len(shift))) for shift in (names[:full], names[full:]) if shift]


def _obstacle(plan: Plan) -> str | None:
    needs = {
        "Linux": sys.platform == "linux",
        # Once autograd has started its threads for a GPU, a forked process cannot use it even on the CPU.
        "a machine without a GPU": not torch.accelerator.device_count(),
        "a run without torchrun": plan.bench.hardware.team.size == 1,
        "a process that is not a daemon": not multiprocessing.current_process().daemon,
        # Forked processes would share the position in an open file.
        "data that is held in memory": not any(s.is_slow for s in (plan.data("train"), plan.problem.validation)),
    }
    return next((need for need, met in needs.items() if not met), None)
