"""Turning wall-clock time into step counts."""

import itertools
import statistics
import time
from collections.abc import Mapping, Sequence

import torch

from nasx.training.trainer import Diverged, Trainer

SHARES = {"search": 0.1, "select": 0.2, "race": 0.25, "tune": 0.2, "train": 0.65}
# The part of its share that a stage keeps when start-up and scoring leave less.
_LEAST = 1 / 3
# The stages whose trainings are shared out whole among the processes of a team.
SPREAD = ("select", "race", "tune")
DEFAULT_EPOCHS = {"search": 15, "select": 5, "race": 2, "tune": 5, "train": 40}
FEWEST_DEFAULT_STEPS = {"search": 300, "select": 100, "race": 60, "tune": 100, "train": 800}


def default_steps(stage: str, steps_per_epoch: int) -> int:
    return max(DEFAULT_EPOCHS[stage] * steps_per_epoch, FEWEST_DEFAULT_STEPS[stage])


def for_training(budget: float, elapsed: float, scoring: float, stages: Sequence[str]) -> float:
    """The seconds that the stages left may train for, if `scoring` is what all validation and test data would take."""
    left = budget - elapsed
    # Trials are scored on fewer samples than that, and by faster networks than a supernet.
    reserved = scoring if len(stages) == 1 else min(scoring, left / 4)
    # An untrained network is of no use, however punctual.
    return max(left - reserved, budget * _LEAST * sum(SHARES[stage] for stage in stages))


def share_out(seconds: float, fixed: Mapping[str, float | None]) -> dict[str, float]:
    """Seconds for each stage left: what its fixed length costs or, if it has none, its share of the rest."""
    rest = max(seconds - sum(cost or 0 for cost in fixed.values()), 0)
    total = sum(SHARES[stage] for stage, cost in fixed.items() if cost is None)
    return {stage: rest * SHARES[stage] / total if cost is None else cost for stage, cost in fixed.items()}


def seconds_per_step(trainer: Trainer, seconds: float) -> float:
    """Time a throwaway trainer for about `seconds`, not counting its first steps, which set things up."""
    gpu = trainer.hardware.device.type == "cuda"
    # A GPU works on one step while the next is launched, and its first steps are recorded for replay.
    burst, ends = 5 if gpu else 1, [time.perf_counter()]
    try:
        for _ in itertools.islice(trainer.run(), burst - 1, None, burst):
            if gpu:
                torch.cuda.synchronize(trainer.hardware.device)
            ends.append(time.perf_counter())
            if trainer.hardware.team.highest(len(ends) > 2 and ends[-1] - ends[1] > seconds):
                break
    except Diverged:
        ends.append(time.perf_counter())
    durations = [(end - start) / burst for start, end in itertools.pairwise(ends)]
    settled = durations[(len(durations) + 1) // 3 :]
    # One hiccup of the machine says nothing about the steps to come.
    return statistics.mean(min(own, 2 * statistics.median(settled)) for own in settled)
