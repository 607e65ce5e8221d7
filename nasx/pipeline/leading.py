"""Whether one trial did better than another by more than the luck of the validation data."""

import numpy as np

from nasx.pipeline.folder import Trial
from nasx.tasks.task import Task
from nasx.training.evaluation import error_of

# Standard errors that chance exceeds one time in ten, and one time in forty.
LIKELY, CLEARLY = 1.28, 1.96


def leads(trial: Trial, other: Trial, task: Task, errors: float = LIKELY) -> bool:
    """Both were scored on the same resamples, so samples that are hard for both add no noise."""
    lead = error_of(other.scores, task) - error_of(trial.scores, task)
    own, others = (one.assessment.deviations if one.assessment else [] for one in (trial, other))
    noise = np.std(np.subtract(own, others)) if own and others else 0
    return bool(lead > errors * noise)
