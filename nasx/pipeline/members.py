"""How the final training is shared among the members of an ensemble.

On little data a network soon has nothing more to learn, and the rest of a budget is better spent on another.
"""

import math
from collections.abc import Callable

from nasx.pipeline.folder import Record, Trial
from nasx.pipeline.leading import clearly_leads
from nasx.pipeline.plan import Plan
from nasx.tasks.task import Task
from nasx.training.evaluation import error_of

_MOST_MEMBERS = 6
# Several networks beat one that has only a little longer.
_NEARLY = 0.8
# Too few passes to learn the samples by heart.
_HARMLESS_EPOCHS = 4
# With fewer to validate on, a small change in the log loss is luck.
_TELLING_SAMPLES = 500


def share_among_members(
    plan: Plan, record: Record, workers: int, steps_each: Callable[[int], int]
) -> tuple[int, float]:
    """The members, and the most steps that are of use to each. `steps_each` is what the time gives to so many."""
    train = plan.config.train
    if train.steps or train.epochs:
        return train.fewest_members, math.inf
    trials = [record.heat(index, record.winner or "") for index in range(len(record.rounds))]
    longest = _before_overfitting(trials, record.task)
    if len(plan.problem.validation) >= _TELLING_SAMPLES and _has_levelled_off(trials, record.task):
        longest = min(longest, max(2 * trials[-1].steps, _HARMLESS_EPOCHS * plan.steps_per_epoch("train")))
    if train.members != "auto" or not plan.config.budget or _is_far_from_fitted(trials, record.task):
        return train.fewest_members, longest
    enough = min(_enough_steps(plan), longest)
    excess = plan.config.limits.excess(record.size) if record.size else 0
    # No worker is to idle while another trains one member more.
    counts = (n for n in range(_MOST_MEMBERS, 1, -1) if n * excess <= 1 and (n < workers or n % workers == 0))
    fitting = (
        n for n in counts if steps_each(n) >= enough or (n <= workers and steps_each(n) >= _NEARLY * steps_each(1))
    )
    members = next(fitting, 1)
    # Much longer than the race has tried, a member might learn its samples by heart.
    return members, min(longest, max(2 * enough, 1.5 * trials[-1].steps)) if trials else longest


def _enough_steps(plan: Plan) -> int:
    """Past these, two networks do better than one that trains twice as long."""
    task, epoch = plan.problem.task, plan.steps_per_epoch("train")
    if task.kind == "next_step":
        return 25 * epoch
    if task.dense:
        return max(1200, 20 * epoch)
    return max(2000, (8 if task.signature.dims == 1 else 25) * epoch)


def _before_overfitting(trials: list[Trial], task: Task) -> float:
    """If a longer round of the race was clearly worse for the winner than a shorter one, longer still is no use."""
    best = min(trials, key=lambda trial: error_of(trial.scores, task), default=None)
    return 1.5 * best.steps if best and clearly_leads(best, trials[-1], task) else math.inf


def _has_levelled_off(trials: list[Trial], task: Task) -> bool:
    """Three times the steps hardly helped a classifier. One that is still guessing may have yet to begin."""
    if task.kind != "classification" or len(trials) < 2:
        return False
    before, last = ((trial.scores or {}).get("nll") or math.inf for trial in trials[-2:])
    guessing = -sum(share * math.log(share) for share in task.frequencies)
    return 0.95 * before < last < 0.9 * guessing


def _is_far_from_fitted(trials: list[Trial], task: Task) -> bool:
    """The error on a simulated field goes on falling for as long as one network trains."""
    errors = [error_of(trial.scores, task) for trial in trials[-2:]]
    return task.kind == "dense" and len(errors) == 2 and 0 < errors[1] < 0.7 * errors[0]
