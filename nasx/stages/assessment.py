"""How good a model is on held-out data, in more than one number."""

import math
import warnings

import numpy as np
from pydantic import BaseModel

from nasx.stages.workbench import Workbench
from nasx.tasks.metrics import METRICS, Metric, rows_by_group
from nasx.tasks.outcome import Arrays, Outcome
from nasx.tasks.predictor import Predictor
from nasx.tasks.split import Split
from nasx.training.evaluation import Scores, gather_views, outcome_of, predicting, scores_from

_RESAMPLES, _KEPT_RESAMPLES, _MOST_RESAMPLED, _FEWEST_UNITS = 200, 50, 5000, 8
_MOST_CLASSES, _MOST_POINTS, _FIELDS, _SIDE = 40, 200, 3, 48


class Assessment(BaseModel):
    split: str
    interval: tuple[float, float] | None = None
    """95%, for the task's metric, by bootstrap."""
    deviations: list[float] = []
    """How far each resample moves the metric. The resamples of a split are the same for every model."""
    confusion: list[list[int]] | None = None
    examples: list[tuple[list[list[float]], list[list[float]]]] = []
    """True and predicted values as images: one row of many samples, or for a dense task a coarse field of each."""


def assess(
    model: Predictor, bench: Workbench, split: Split, name: str, intervals: bool = True
) -> tuple[Scores, Assessment | None]:
    task = bench.problem.task
    views = gather_views(model, task, split, bench.hardware)
    if not views or not intervals:
        return scores_from(views, task), None
    metric, classes = METRICS[task.metric], len(task.labels or ())
    scores, deviations = scores_from(views, task), _deviations(metric, views[metric.view], split)
    assessment = Assessment(split=name, deviations=[float(f"{own:.3g}") for own in deviations[:_KEPT_RESAMPLES]])
    if len(deviations) and len(split) >= _FEWEST_UNITS and (score := scores[task.metric]) is not None:
        low, high = score - 1.96 * float(deviations.std()), score + 1.96 * float(deviations.std())
        # Nothing is better than perfect.
        assessment.interval = (low, min(high, 1)) if metric.higher_is_better else (max(low, 0), high)
    if 0 < classes <= _MOST_CLASSES:
        true, chosen = views[Outcome.decisions]
        assessment.confusion = np.bincount(true * classes + chosen, minlength=classes**2).reshape(classes, -1).tolist()
    if not task.labels:
        with predicting(model):
            count = _FIELDS if task.dense else min(_MOST_POINTS, max(1, 2**16 // math.prod(task.signature.size)))
            rows = np.unique(np.linspace(0, len(split) - 1, count).astype(int))
            outcome = outcome_of(model, task, split, rows, bench.hardware)
        true, predicted = (np.nan_to_num(own).round(5) for own in (outcome.all_true, outcome.all_predicted))
        pairs = zip(true, predicted, strict=True) if task.dense else [(true.T, predicted.T)]
        assessment.examples = [(_picture(one, task.dense), _picture(other, task.dense)) for one, other in pairs]
    return scores, assessment


def _picture(values: np.ndarray, dense: bool) -> list[list[float]]:
    if not dense:
        return values[:_FIELDS].tolist()
    while values.ndim > 2:
        values = values[0] if values.ndim == 3 else values[..., -1]
    return values[:: -(-len(values) // (2 * _SIDE)), :: -(-values.shape[1] // (2 * _SIDE))].tolist()


def _deviations(metric: Metric, arrays: Arrays, split: Split) -> np.ndarray:
    """Resamples whole groups if there are several, and otherwise samples, or runs of a dense task's positions."""
    count, groups = len(arrays[0]), split.samples.groups
    if metric.needs_groups or metric.view.__module__ != Outcome.__module__:
        return np.empty(0)
    owners = np.arange(count) * min(len(split), count) // count
    if groups is not None and count == len(groups) and len(np.unique(groups)) >= _FEWEST_UNITS:
        owners = groups
    random, units = np.random.default_rng(0), rows_by_group(owners)
    # Fewer units than there are give a wider spread, by a known factor.
    drawn = max(_FEWEST_UNITS, min(len(units), len(units) * _MOST_RESAMPLED * 4 // arrays[0].size))
    resamples = _RESAMPLES if metric.view is not Outcome.pair else _KEPT_RESAMPLES
    with warnings.catch_warnings(action="ignore"):
        rows = (
            np.concatenate([units[unit] for unit in random.integers(len(units), size=drawn)]) for _ in range(resamples)
        )
        scores = np.array([metric.finish(*(array[own] for array in arrays)) for own in rows])
        deviations = (scores - np.nanmean(scores)) * math.sqrt(drawn / len(units))
    # A resample may lack a class, which leaves some metrics undefined.
    return np.nan_to_num(deviations) if np.isfinite(deviations).any() else np.empty(0)
