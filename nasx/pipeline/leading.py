"""Whether one trial did better than another by more than the luck of the validation data."""

import numpy as np

from nasx.pipeline.folder import Trial
from nasx.tasks.metrics import METRICS
from nasx.tasks.task import Task
from nasx.training.evaluation import error_of

# Standard errors that chance exceeds one time in ten, and one time in forty.
_LIKELY, _CLEARLY = 1.28, 1.96
# Harmless augmentation raises the error and the log loss by about a tenth at first.
_HARMED = 0.8


def is_ahead(trial: Trial, other: Trial, task: Task) -> bool:
    return _lead(trial, other, task) > 0


def leads(trial: Trial, other: Trial, task: Task) -> bool:
    """Under a metric that has no resamples, any lead counts."""
    return _lead(trial, other, task) > _LIKELY * (_noise(trial, other) or 0)


def clearly_leads(trial: Trial, other: Trial, task: Task) -> bool:
    """Under a metric that has no resamples, no lead is known to be clear."""
    return (noise := _noise(trial, other)) is not None and _lead(trial, other, task) > _CLEARLY * noise


def overtakes(trial: Trial, other: Trial, task: Task, early: bool) -> bool:
    """Whether later settings beat earlier ones. The log loss counts too, as it is less noisy than the metric.

    `early` is before augmentation has begun to pay, when only its doing real harm speaks against it.
    """
    own, others = ((one.scores or {}).get("nll") for one in (trial, other))
    if own is None or others is None:
        return leads(trial, other, task)
    share = _HARMED if early else 1
    on_two_counts = own < share * others and _lead(trial, other, task) >= 0
    return on_two_counts or (leads(trial, other, task) and _shortfall(trial, task) < share * _shortfall(other, task))


def _shortfall(trial: Trial, task: Task) -> float:
    """How far the metric is from perfect."""
    return error_of(trial.scores, task) + METRICS[task.metric].higher_is_better


def _lead(trial: Trial, other: Trial, task: Task) -> float:
    return error_of(other.scores, task) - error_of(trial.scores, task)


def _noise(trial: Trial, other: Trial) -> float | None:
    """Both were scored on the same resamples, so samples that are hard for both add none."""
    own, others = (one.assessment.deviations if one.assessment else [] for one in (trial, other))
    return float(np.std(np.subtract(own, others))) if own and others else None
