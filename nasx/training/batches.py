"""The batch for each step of training."""

import math

import numpy as np
import torch
from torch import Tensor

from nasx.tasks.problem import Split


class Batches:
    """The batch is a function of the step alone, so a resumed run sees what an unbroken one would.

    Batches are all full. The few samples left over differ from epoch to epoch.
    """

    def __init__(self, split: Split, size: int, subsample: float, seed: int) -> None:
        self.split, self.size, self.seed = split, min(size, len(split)), seed
        self.per_epoch = steps_per_epoch(len(split), size, subsample)
        self._epoch, self._order = -1, torch.empty(0)

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        epoch, index = divmod(step, self.per_epoch)
        if epoch != self._epoch:
            order = np.random.default_rng((self.seed, epoch)).permutation(len(self.split))
            self._epoch, self._order = epoch, torch.from_numpy(order).to(self.split.x.device)
        rows = self._order[index * self.size : (index + 1) * self.size]
        return self.split.x.index_select(0, rows), self.split.y.index_select(0, rows)


def steps_per_epoch(samples: int, batch_size: int, subsample: float) -> int:
    return math.ceil(max(samples // batch_size, 1) * subsample)
