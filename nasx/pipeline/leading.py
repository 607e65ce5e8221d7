"""Whether one trial did better than another by more than the luck of the validation data."""

import numpy as np

from nasx.pipeline.folder import Trial
from nasx.tasks.task import Task
from nasx.training.evaluation import error_of

# Standard errors that chance exceeds one time in ten, and one time in forty.
_LIKELY, _CLEARLY = 1.28, 1.96


def leads(trial: Trial, other: Trial, task: Task) -> bool:
    """Under a metric that has no resamples, any lead counts."""
    return _lead(trial, other, task) > _LIKELY * (_noise(trial, other) or 0)


def clearly_leads(trial: Trial, other: Trial, task: Task) -> bool:
    """Under a metric that has no resamples, no lead is known to be clear."""
    return (noise := _noise(trial, other)) is not None and _lead(trial, other, task) > _CLEARLY * noise


def leads_on_two_counts(trial: Trial, other: Trial, task: Task) -> bool:
    """No worse in the metric, and better by any margin in the likelihood, which is the less noisy of the two."""
    own, others = ((one.scores or {}).get("nll") for one in (trial, other))
    return own is not None and others is not None and own < others and _lead(trial, other, task) >= 0


def _lead(trial: Trial, other: Trial, task: Task) -> float:
    return error_of(other.scores, task) - error_of(trial.scores, task)


def _noise(trial: Trial, other: Trial) -> float | None:
    """Both were scored on the same resamples, so samples that are hard for both add none."""
    own, others = (one.assessment.deviations if one.assessment else [] for one in (trial, other))
    return float(np.std(np.subtract(own, others))) if own and others else None
