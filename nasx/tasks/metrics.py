"""Metrics, each computed once over a whole set."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logit
from sklearn import metrics

from nasx.core.errors import NasxError, suggest
from nasx.data.settings import Kind
from nasx.tasks import published_metrics as published
from nasx.tasks.outcome import Arrays, Outcome
from nasx.tasks.ranking import auroc, average_precision
from nasx.tasks.task import Targets

Finish = Callable[..., float]


@dataclass(frozen=True)
class Metric:
    view: Callable[[Outcome], Arrays]
    finish: Finish
    """Takes the view's arrays for the whole set."""
    higher_is_better: bool
    targets: tuple[Targets, ...]

    def compute(self, outcome: Outcome) -> float:
        return self.finish(*self.view(outcome))

    @property
    def needs_groups(self) -> bool:
        return self.view in (Outcome.grouped_decisions, Outcome.grouped_pair)


def _per_label(ratio: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]) -> Finish:
    def mean_over_labels(true: np.ndarray, chosen: np.ndarray) -> float:
        if true.ndim == 1:
            classes = max(true.max(), chosen.max()) + 1
            counts = (np.bincount(v, minlength=classes) for v in (true[true == chosen], true, chosen))
        else:
            counts = (v.sum(0) for v in (true & chosen, true, chosen))
        with np.errstate(invalid="ignore"):
            ratios = ratio(*counts)
        return float(np.nanmean(ratios)) if not np.isnan(ratios).all() else math.nan

    return mean_over_labels


def rows_by_group(groups: np.ndarray) -> list[np.ndarray]:
    places = np.unique(groups, axis=0, return_inverse=True)[1].ravel()
    return np.split(places.argsort(kind="stable"), np.bincount(places).cumsum()[:-1])


def _by_vote(finish: Finish) -> Finish:
    """Each group gets the class that most of its samples get, or in a tie the one seen first."""

    def of_groups(true: np.ndarray, chosen: np.ndarray, groups: np.ndarray) -> float:
        members = rows_by_group(groups)
        return finish(
            *(np.array([Counter(v[rows].tolist()).most_common(1)[0][0] for rows in members]) for v in (true, chosen))
        )

    return of_groups


def _by_mean_logit(finish: Finish) -> Finish:
    def of_groups(true: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> float:
        members, logits = rows_by_group(groups), logit(predicted.clip(1e-300, 1 - 1e-16))
        return finish(
            np.stack([true[rows].max(0) for rows in members]), np.stack([logits[rows].mean(0) for rows in members])
        )

    return of_groups


def _accuracy(true: np.ndarray, chosen: np.ndarray) -> float:
    return float((true == chosen).mean())


_recall = _per_label(lambda hits, true, chosen: hits / true)
_f1 = _per_label(lambda hits, true, chosen: 2 * hits / (true + chosen))
_iou = _per_label(lambda hits, true, chosen: hits / (true + chosen - hits))
_CLASSES: tuple[Targets, ...] = ("categorical",)
_LABELS: tuple[Targets, ...] = ("categorical", "binary")
_VALUES: tuple[Targets, ...] = ("continuous",)
METRICS = {
    "accuracy": Metric(Outcome.decisions, _accuracy, True, _LABELS),
    "top5_accuracy": Metric(Outcome.ranks, lambda ranks: (ranks < 5).mean(), True, _CLASSES),
    "balanced_accuracy": Metric(Outcome.decisions, _recall, True, _CLASSES),
    "macro_f1": Metric(Outcome.decisions, _f1, True, _LABELS),
    "mean_iou": Metric(Outcome.decisions, _iou, True, _LABELS),
    "auroc": Metric(Outcome.pair, auroc, True, _LABELS),
    "average_precision": Metric(Outcome.pair, average_precision, True, _LABELS),
    "nll": Metric(Outcome.surprises, np.mean, False, _LABELS),
    "perplexity": Metric(Outcome.surprises, lambda nats: np.exp(nats.mean()), False, _CLASSES),
    "rmse": Metric(Outcome.pair, lambda *pair: np.sqrt(metrics.mean_squared_error(*pair)), False, _VALUES),
    "mae": Metric(Outcome.pair, metrics.mean_absolute_error, False, _VALUES),
    "r2": Metric(Outcome.pair, metrics.r2_score, True, _VALUES),
    "relative_l2": Metric(Outcome.relative_errors, np.mean, False, _VALUES),
    "accuracy_by_group": Metric(Outcome.grouped_decisions, _by_vote(_accuracy), True, _CLASSES),
    "macro_f1_by_group": Metric(Outcome.grouped_decisions, _by_vote(_f1), True, _CLASSES),
    "average_precision_by_group": Metric(Outcome.grouped_pair, _by_mean_logit(average_precision), True, _LABELS),
    "mae8": Metric(published.distance_tiles, published.mae8, False, _VALUES),
    "mae8_published": Metric(published.distance_tiles, published.lopsided_mae8, False, _VALUES),
    "auroc_thresholded": Metric(published.thresholded_pixels, _recall, True, _CLASSES),
    "false_negative_rate_by_batch": Metric(
        published.missed_pixels, published.mean_of_batches(published.miss_rate, 4), False, _CLASSES
    ),
    "auroc_by_batch": Metric(Outcome.pair, published.mean_of_batches(auroc, 512), True, _LABELS),
    "ecg_f1_by_batch": Metric(
        Outcome.decisions, published.rebalanced(published.mean_of_batches(_f1, 1024)), True, _CLASSES
    ),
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


def metric_for(name: str, targets: Targets) -> Metric:
    suitable = {key: metric for key, metric in METRICS.items() if targets in metric.targets}
    if name not in suitable:
        raise NasxError(f"{name} is not a metric for {targets} targets. {suggest(name, suitable)}")
    return suitable[name]
