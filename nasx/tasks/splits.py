"""Carving a validation set out of the training data."""

import numpy as np

from nasx.core.errors import NasxError
from nasx.data.samples import Samples
from nasx.tasks.task import Task

_FRACTION = 0.15
# More would add little to a score's precision, and scoring them would eat the budget.
_ENOUGH = 10_000
_GROUP_DRAWS = 200


def carve(task: Task, samples: Samples, fraction: float | None, seed: int) -> tuple[Samples, Samples, str]:
    """Training samples, validation samples, and how they were split."""
    if len(samples) < 4:
        raise NasxError(
            f"{samples.name} has {len(samples)} samples, too few to validate on. Cut long ones into windows."
        )
    random, fraction = np.random.default_rng(seed), fraction or min(_FRACTION, _ENOUGH / len(samples))
    strata = _strata(task, samples)
    groups = None if samples.groups is None else np.unique(samples.groups, axis=0, return_inverse=True)[1].ravel()
    if groups is not None and groups.max() + 1 < len(samples):
        held = _by_group(groups, strata, fraction, random)
        if task.kind == "classification" and not np.isin(strata[held], strata[~held]).any():
            raise NasxError(
                f"The groups in {samples.name} share no class, so a held-out group could never be classified. "
                "task.groups=false ignores the groups."
            )
        method = f"by group ({len(np.unique(groups[held]))} of {groups.max() + 1} held out)"
    else:
        held, method = _stratified(strata, fraction, random), "stratified" if strata.any() else "at random"
    if not held.any():
        raise NasxError(f"No class in {samples.name} has two samples. If y holds amounts, set task.kind=regression.")
    return samples.take(np.flatnonzero(~held)), samples.take(np.flatnonzero(held)), method


def thinned(task: Task, samples: Samples, count: int) -> np.ndarray:
    """About so many rows, the same each time, with every stratum among them."""
    return np.flatnonzero(_stratified(_strata(task, samples), count / len(samples), np.random.default_rng(0)))


def _strata(task: Task, samples: Samples) -> np.ndarray:
    """Classes; or each sample's rarest label; or quantiles of the first target."""
    if task.dense:
        return np.zeros(len(samples), int)
    y = task.true_values(samples).numpy()
    if task.targets == "binary":
        strata = np.where(y.any(1), np.where(y, y.sum(0), np.inf).argmin(1), -1)
    elif task.targets == "continuous":
        strata = y[:, 0].argsort(kind="stable").argsort() * min(10, max(1, len(y) // 20)) // len(y)
    else:
        strata = y[:, 0]
    return np.unique(strata, return_inverse=True)[1]


def _stratified(strata: np.ndarray, fraction: float, random: np.random.Generator) -> np.ndarray:
    """Every stratum keeps a sample for training, and gives one to validation if it has two."""
    held = np.zeros(len(strata), bool)
    for rows in np.split(strata.argsort(kind="stable"), np.bincount(strata).cumsum()[:-1]):
        held[random.permutation(rows)[: min(max(round(fraction * len(rows)), 1), len(rows) - 1)]] = True
    return held


def _by_group(groups: np.ndarray, strata: np.ndarray, fraction: float, random: np.random.Generator) -> np.ndarray:
    """Of many draws of whole groups, the one that holds out nearest to `fraction` of every stratum."""
    count = groups.max() + 1
    if count < 2:
        raise NasxError("All samples are in one group, so none can be held out. task.groups=false ignores the groups.")
    totals = np.bincount(strata)

    def imbalance(held: np.ndarray) -> float:
        shares = np.bincount(strata[held], minlength=len(totals)) / totals
        return np.abs(shares - fraction).mean() + (shares == 1).sum()

    size = min(max(round(fraction * count), 1), count - 1)
    return min(((random.permutation(count) < size)[groups] for _ in range(_GROUP_DRAWS)), key=imbalance)
