"""What NAS-Bench-360 and DASH really compute where that is not the metric that they name."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import expit

from nasx.core.errors import NasxError
from nasx.tasks.outcome import Arrays, Outcome

TILES_A_SIDE = 4
# ECG's training windows are this far apart in recordings of each class.
ECG_STEPS = {"A": 83, "N": 500, "O": 250, "~": 25}


def distance_tiles(outcome: Outcome) -> Arrays:
    shape = outcome.all_true.shape
    if len(shape) != 4 or shape[1] != 1 or shape[2] != shape[3]:
        raise NasxError("mae8 scores the distance maps of the task psicov.")
    return outcome.all_true[:, 0].astype(np.float32), outcome.all_predicted[:, 0].astype(np.float32)


def mae8(true: np.ndarray, predicted: np.ndarray, upper_share: float = 0.5) -> float:
    """The error over pairs 24 or more residues apart and within 8 Å, as the mean over proteins that have any."""
    count, side, errors = TILES_A_SIDE**2, TILES_A_SIDE * true.shape[1], []
    for start in range(0, len(true) - count + 1, count):
        tiles = (v[start : start + count].reshape(TILES_A_SIDE, TILES_A_SIDE, *v.shape[1:]) for v in (true, predicted))
        distances, guess = (own.swapaxes(1, 2).reshape(side, side) for own in tiles)
        guess = guess.clip(0.01)
        if (near := np.triu(distances <= 8, 24)).any():
            errors.append(np.abs(upper_share * guess + (1 - upper_share) * guess.T - distances)[near].mean())
    return float(np.mean(errors)) if errors else math.nan


def lopsided_mae8(true: np.ndarray, predicted: np.ndarray) -> float:
    """The published code symmetrises twice, which weighs the two triangles 1 to 3."""
    return mae8(true, predicted, upper_share=0.25)


def thresholded_pixels(outcome: Outcome) -> Arrays:
    """Cosmic's "AUROC" is that of logits cut at 0.5, with ignored pixels as true negatives: a balanced accuracy."""
    chosen = (outcome.all_predicted[:, 1] > expit(0.5)) & outcome.known
    return (outcome.all_true[:, 0] == 1).ravel().astype(np.uint8), chosen.ravel().astype(np.uint8)


def missed_pixels(outcome: Outcome) -> Arrays:
    """For each image: how many of its positive pixels were missed, and how many it has."""
    positive = (outcome.all_true[:, 0] == 1).reshape(len(outcome.all_true), -1)
    return (positive & (outcome.all_predicted[:, 1] <= 0.5).reshape(positive.shape)).sum(1), positive.sum(1)


def miss_rate(missed: np.ndarray, positive: np.ndarray) -> float:
    return missed.sum() / positive.sum() if positive.any() else math.nan


def mean_of_batches(finish: Callable[..., float], size: int) -> Callable[..., float]:
    """DASH scores shuffled batches one by one, and takes their plain mean."""

    def mean(*arrays: np.ndarray) -> float:
        batches = np.split(np.random.default_rng(0).permutation(len(arrays[0])), range(size, len(arrays[0]), size))
        scores = [score for rows in batches if not math.isnan(score := finish(*(array[rows] for array in arrays)))]
        return float(np.mean(scores)) if scores else math.nan

    return mean


def rebalanced(finish: Callable[..., float]) -> Callable[..., float]:
    """DASH cuts ECG's test windows closer in rare classes. Repeating evenly cut ones weighs the classes alike."""

    def weighted(true: np.ndarray, chosen: np.ndarray) -> float:
        repeats = np.array([round(max(ECG_STEPS.values()) / step) for step in ECG_STEPS.values()]).take(
            true, mode="clip"
        )
        return finish(true.repeat(repeats), chosen.repeat(repeats))

    return weighted
