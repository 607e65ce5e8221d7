"""How well scores rank the samples that have a label above the rest.

A bootstrap asks this thousands of times, and scikit-learn spends milliseconds on checking its inputs each time.
"""

import math
from collections.abc import Iterator

import numpy as np


def auroc(true: np.ndarray, predicted: np.ndarray) -> float:
    curves = _curves(true, predicted)
    return _mean([np.diff(wrong) @ (hits[1:] + hits[:-1]) / (2 * hits[-1] * wrong[-1]) for hits, wrong in curves])


def average_precision(true: np.ndarray, predicted: np.ndarray) -> float:
    curves = _curves(true, predicted)
    return _mean([np.diff(hits) @ (hits[1:] / (hits + wrong)[1:]) / hits[-1] for hits, wrong in curves])


def _curves(true: np.ndarray, predicted: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each label, the true and the false positives as the threshold falls past each distinct score."""
    for own, scores in zip(true.T, predicted.T, strict=True):
        # A label that is always or never present has no ranking to score.
        if 0 < own.sum() < len(own):
            order = scores.argsort()[::-1]
            passed = np.flatnonzero(np.diff(scores[order], prepend=np.inf, append=-np.inf))
            hits = np.append(0.0, own[order]).cumsum()[passed]
            yield hits, passed - hits


def _mean(scores: list[float]) -> float:
    return float(np.mean(scores)) if scores else math.nan
