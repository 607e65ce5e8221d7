"""Metrics, each computed once over a whole set."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from sklearn import metrics

from nasx.core.errors import NasxError, suggest
from nasx.tasks.settings import Kind
from nasx.tasks.task import Targets, relative_l2


@dataclass(frozen=True)
class Outcome:
    """Probabilities or values beside the truth, as (samples, outputs, *size), padding included."""

    all_predicted: np.ndarray
    all_true: np.ndarray
    targets: Targets

    def _rows(self, values: np.ndarray) -> np.ndarray:
        known = self.all_true[:, 0] >= 0 if self.targets == "categorical" else ~np.isnan(self.all_true[:, 0])
        return np.moveaxis(values, 1, -1)[known]

    def pair(self) -> tuple[np.ndarray, np.ndarray]:
        """(true, predicted), with a row for each prediction and a column for each output."""
        true, predicted = self._rows(self.all_true), self._rows(self.all_predicted)
        return true == np.arange(predicted.shape[1]) if self.targets == "categorical" else true, predicted

    def decisions(self) -> tuple[np.ndarray, np.ndarray]:
        true, predicted = self._rows(self.all_true), self._rows(self.all_predicted)
        if self.targets == "categorical":
            return true[:, 0], predicted.argmax(1)
        return true > 0.5, predicted > 0.5


@dataclass(frozen=True)
class Metric:
    compute: Callable[[Outcome], float]
    higher_is_better: bool
    targets: tuple[Targets, ...]


def _ranking(score: Callable[[np.ndarray, np.ndarray], float]) -> Callable[[Outcome], float]:
    def mean_over_labels(outcome: Outcome) -> float:
        true, predicted = outcome.pair()
        columns = [1] if outcome.targets == "categorical" and true.shape[1] == 2 else range(true.shape[1])
        # A label that is always or never present has no ranking to score.
        scores = [score(true[:, c], predicted[:, c]) for c in columns if 0 < true[:, c].sum() < len(true)]
        return float(np.mean(scores)) if scores else math.nan

    return mean_over_labels


def _per_label(ratio: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]) -> Callable[[Outcome], float]:
    def mean_over_labels(outcome: Outcome) -> float:
        true, chosen = outcome.decisions()
        if outcome.targets == "categorical":
            counts = (
                np.bincount(v, minlength=outcome.all_predicted.shape[1]) for v in (true[true == chosen], true, chosen)
            )
        else:
            counts = (v.sum(0) for v in (true & chosen, true, chosen))
        with np.errstate(invalid="ignore"):
            ratios = ratio(*counts)
        return float(np.nanmean(ratios)) if not np.isnan(ratios).all() else math.nan

    return mean_over_labels


def _nll(outcome: Outcome) -> float:
    true, predicted = outcome.pair()
    likelihoods = predicted[true] if outcome.targets == "categorical" else np.where(true, predicted, 1 - predicted)
    return -np.log(likelihoods.clip(1e-15)).sum() / len(true)


def _relative_l2(outcome: Outcome) -> float:
    known = ~np.isnan(outcome.all_true)
    return float(relative_l2(*(torch.tensor(np.where(known, v, 0)) for v in (outcome.all_predicted, outcome.all_true))))


_LABELS: tuple[Targets, ...] = ("categorical", "binary")
METRICS = {
    "accuracy": Metric(lambda o: np.equal(*o.decisions()).mean(), True, _LABELS),
    "balanced_accuracy": Metric(_per_label(lambda hits, true, chosen: hits / true), True, ("categorical",)),
    "macro_f1": Metric(_per_label(lambda hits, true, chosen: 2 * hits / (true + chosen)), True, _LABELS),
    "mean_iou": Metric(_per_label(lambda hits, true, chosen: hits / (true + chosen - hits)), True, _LABELS),
    "auroc": Metric(_ranking(metrics.roc_auc_score), True, _LABELS),
    "average_precision": Metric(_ranking(metrics.average_precision_score), True, _LABELS),
    "nll": Metric(_nll, False, _LABELS),
    "rmse": Metric(lambda o: np.sqrt(metrics.mean_squared_error(*o.pair())), False, ("continuous",)),
    "mae": Metric(lambda o: metrics.mean_absolute_error(*o.pair()), False, ("continuous",)),
    "r2": Metric(lambda o: metrics.r2_score(*o.pair()), True, ("continuous",)),
    "relative_l2": Metric(_relative_l2, False, ("continuous",)),
}

_REPORTED = {
    "classification": ("accuracy", "macro_f1", "auroc", "nll"),
    "multilabel": ("auroc", "average_precision", "macro_f1", "nll"),
    "regression": ("rmse", "mae", "r2"),
    "dense": ("relative_l2", "rmse", "mae"),
    "segmentation": ("mean_iou", "accuracy", "nll"),
    "next_step": ("nll", "accuracy", "rmse", "mae"),
}


def reported_metrics(kind: Kind, targets: Targets) -> list[str]:
    return [name for name in _REPORTED[kind] if targets in METRICS[name].targets]


def default_metric(kind: Kind, targets: Targets) -> str:
    return reported_metrics(kind, targets)[0]


def metric_for(name: str, targets: Targets) -> Metric:
    suitable = {key: metric for key, metric in METRICS.items() if targets in metric.targets}
    if name not in suitable:
        raise NasxError(f"task.metric={name} is not a metric for {targets} targets. {suggest(name, suitable)}")
    return suitable[name]
