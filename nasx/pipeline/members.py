"""How the final training is shared among the members of an ensemble.

On little data a network soon has nothing more to learn, and the rest of a budget is better spent on another.
"""

import math

from nasx.pipeline.folder import Record
from nasx.pipeline.leading import CLEARLY, leads
from nasx.pipeline.plan import Plan
from nasx.training.evaluation import error_of

MOST_MEMBERS = 5


def share_among_members(plan: Plan, record: Record, steps: int) -> tuple[int, int]:
    """The members and the steps of each, given the `steps` that the plan has for a training."""
    train = plan.config.train
    if train.steps or train.epochs:
        return train.fewest_members, steps
    longest = _before_overfitting(record)
    if train.members != "auto" or not plan.config.budget:
        return train.fewest_members, max(1, int(min(steps, longest)))
    enough = min(_enough_steps(plan), longest)
    excess = plan.config.limits.excess(record.size) if record.size else 0
    members = max(1, int(min(MOST_MEMBERS, steps / enough, 1 / excess if excess else math.inf)))
    raced = record.winning_trial.steps if record.winning_trial else 0
    return members, max(1, int(min(steps / members, longest, max(2 * enough, 1.5 * raced))))


def _enough_steps(plan: Plan) -> int:
    """Past these, two networks do better than one that trains twice as long."""
    task, epoch = plan.problem.task, plan.steps_per_epoch("train")
    if task.kind == "next_step":
        return 25 * epoch
    return max(2500, epoch * (100 if task.dense else 8 if task.signature.dims == 1 else 40))


def _before_overfitting(record: Record) -> float:
    """If a longer round of the race was clearly worse for the winner than a shorter one, longer still is no use."""
    trials = [record.heat(index, record.winner or "") for index in range(len(record.rounds))]
    best = min(trials, key=lambda trial: error_of(trial.scores, record.task), default=None)
    return 1.5 * best.steps if best and leads(best, trials[-1], record.task, CLEARLY) else math.inf
