"""How good a model is on held-out data, in more than one number."""

import math
import warnings

import numpy as np
from pydantic import BaseModel

from nasx.stages.workbench import Workbench
from nasx.tasks.metrics import METRICS, Metric
from nasx.tasks.outcome import Arrays, Outcome
from nasx.tasks.predictor import Predictor
from nasx.tasks.split import Split
from nasx.training.evaluation import Scores, gather_views, outcome_of, predicting, scores_from

_RESAMPLES, _MOST_RESAMPLED, _MOST_CLASSES, _MOST_POINTS, _FIELDS, _SIDE = 200, 5000, 40, 200, 3, 48


class Assessment(BaseModel):
    split: str
    interval: tuple[float, float] | None = None
    """95%, for the task's metric, by bootstrap."""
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
    assessment = Assessment(split=name, interval=_interval(metric, views[metric.view], split))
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
    return scores_from(views, task), assessment


def _picture(values: np.ndarray, dense: bool) -> list[list[float]]:
    if not dense:
        return values[:_FIELDS].tolist()
    while values.ndim > 2:
        values = values[0] if values.ndim == 3 else values[..., -1]
    return values[:: -(-len(values) // (2 * _SIDE)), :: -(-values.shape[1] // (2 * _SIDE))].tolist()


def _interval(metric: Metric, arrays: Arrays, split: Split) -> tuple[float, float] | None:
    """Resamples whole groups if there are several, and otherwise samples, or runs of a dense task's positions."""
    count, groups = len(arrays[0]), split.samples.groups
    if metric.needs_groups or metric.view.__module__ != Outcome.__module__ or len(split) < 8:
        return None
    owners = np.arange(count) * min(len(split), count) // count
    if groups is not None and count == len(groups) and len(np.unique(groups)) >= 8:
        owners = np.unique(groups, axis=0, return_inverse=True)[1].ravel()
    random, units = np.random.default_rng(0), np.split(owners.argsort(kind="stable"), np.bincount(owners).cumsum()[:-1])
    # Fewer units than there are give a wider spread, by a known factor.
    drawn = max(8, min(len(units), len(units) * _MOST_RESAMPLED * 4 // arrays[0].size))
    resamples = _RESAMPLES if metric.view is not Outcome.pair else _RESAMPLES // 4
    with warnings.catch_warnings(action="ignore"):
        rows = (
            np.concatenate([units[unit] for unit in random.integers(len(units), size=drawn)]) for _ in range(resamples)
        )
        spread = np.nanstd([metric.finish(*(array[own] for array in arrays)) for own in rows]) * math.sqrt(
            drawn / len(units)
        )
    score = metric.finish(*arrays)
    return (float(score - 1.96 * spread), float(score + 1.96 * spread)) if np.isfinite(score + spread) else None
