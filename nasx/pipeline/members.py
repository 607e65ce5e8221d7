"""How the final training is shared among the members of an ensemble.

On little data a network soon has nothing more to learn, and the rest of a budget is better spent on another.
"""

import math

from nasx.pipeline.folder import Record, Trial
from nasx.pipeline.leading import CLEARLY, leads
from nasx.pipeline.plan import Plan
from nasx.tasks.task import Task
from nasx.training.evaluation import error_of

_MOST_MEMBERS = 5


def share_among_members(plan: Plan, record: Record, steps: int) -> tuple[int, int]:
    """The members and the steps of each, given the `steps` that the plan has for a training."""
    train = plan.config.train
    if train.steps or train.epochs:
        return train.fewest_members, steps
    trials = [record.heat(index, record.winner or "") for index in range(len(record.rounds))]
    longest = _before_overfitting(trials, record.task)
    if train.members != "auto" or not plan.config.budget or _is_far_from_fitted(trials, record.task):
        return train.fewest_members, max(1, int(min(steps, longest)))
    enough = min(_enough_steps(plan), longest)
    excess = plan.config.limits.excess(record.size) if record.size else 0
    members = max(1, int(min(_MOST_MEMBERS, steps / enough, 1 / excess if excess else math.inf)))
    # Much longer than the race has tried, a member might learn its samples by heart.
    longest = min(longest, max(2 * enough, 1.5 * trials[-1].steps)) if trials else longest
    return members, max(1, int(min(steps / members, longest)))


def _enough_steps(plan: Plan) -> int:
    """Past these, two networks do better than one that trains twice as long."""
    task, epoch = plan.problem.task, plan.steps_per_epoch("train")
    if task.kind == "next_step":
        return 25 * epoch
    if task.dense:
        return max(1200, 20 * epoch)
    return max(2000, (8 if task.signature.dims == 1 else 40) * epoch)


def _before_overfitting(trials: list[Trial], task: Task) -> float:
    """If a longer round of the race was clearly worse for the winner than a shorter one, longer still is no use."""
    best = min(trials, key=lambda trial: error_of(trial.scores, task), default=None)
    return 1.5 * best.steps if best and leads(best, trials[-1], task, CLEARLY) else math.inf


def _is_far_from_fitted(trials: list[Trial], task: Task) -> bool:
    """The error on a simulated field goes on falling for as long as one network trains."""
    errors = [error_of(trial.scores, task) for trial in trials[-2:]]
    return task.kind == "dense" and len(errors) == 2 and 0 < errors[1] < 0.7 * errors[0]
