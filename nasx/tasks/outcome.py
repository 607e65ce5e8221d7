"""A batch's predictions beside the truth, and the few numbers of them that each kind of metric needs."""

from dataclasses import dataclass

import numpy as np
import torch

from nasx.tasks.losses import relative_errors
from nasx.tasks.task import Targets

Arrays = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Outcome:
    """Probabilities or values beside the truth, as (samples, outputs, *size), padding included.

    Each view gives arrays with a row for each prediction or sample, so those of all batches can be joined.
    """

    all_predicted: np.ndarray
    all_true: np.ndarray
    targets: Targets
    groups: np.ndarray | None = None

    @property
    def known(self) -> np.ndarray:
        return self.all_true[:, 0] >= 0 if self.targets == "categorical" else ~np.isnan(self.all_true).any(1)

    def _rows(self, values: np.ndarray) -> np.ndarray:
        return np.moveaxis(values, 1, -1)[self.known]

    def pair(self) -> Arrays:
        """(true, predicted), with a column for each output. Two classes have only the second's."""
        true, predicted = self._rows(self.all_true), self._rows(self.all_predicted)
        if self.targets != "categorical":
            return true, predicted
        first = int(predicted.shape[1] == 2)
        return true == np.arange(first, predicted.shape[1]), predicted[:, first:]

    def decisions(self) -> Arrays:
        if self.targets == "categorical":
            return self.all_true[:, 0][self.known], self.all_predicted.argmax(1)[self.known]
        return self._rows(self.all_true) > 0.5, self._rows(self.all_predicted) > 0.5

    def surprises(self) -> Arrays:
        """The negative log-likelihood of each prediction."""
        likelihoods = (
            self._of_true_class()
            if self.targets == "categorical"
            else np.where(self.all_true > 0.5, self.all_predicted, 1 - self.all_predicted)
        )
        return (-np.log(self._rows(likelihoods).clip(1e-15)).sum(1),)

    def ranks(self) -> Arrays:
        """How many other classes are at least as likely as the true one."""
        return ((self.all_predicted >= self._of_true_class()).sum(1)[self.known] - 1,)

    def relative_errors(self) -> Arrays:
        fields = (torch.tensor(np.where(np.isnan(self.all_true), 0, v)) for v in (self.all_predicted, self.all_true))
        return (relative_errors(*fields).numpy(),)

    def grouped_decisions(self) -> Arrays:
        assert self.groups is not None
        return *self.decisions(), self.groups

    def grouped_pair(self) -> Arrays:
        assert self.groups is not None
        return *self.pair(), self.groups

    def _of_true_class(self) -> np.ndarray:
        return np.take_along_axis(self.all_predicted, self.all_true.clip(0), 1)
