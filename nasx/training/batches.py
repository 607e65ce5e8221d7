"""The batch for each step of training."""

import math
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from nasx.core.errors import NasxError
from nasx.tasks.split import Split
from nasx.training.team import Team

_MOST_READERS = 8


class Batches:
    """The batch is a function of the step alone, so a resumed run sees what an unbroken one would.

    Batches are all full. The few samples left over differ from epoch to epoch. Each process gets its share.
    """

    def __init__(self, split: Split, size: int, subsample: float, seed: int, team: Team = Team()) -> None:  # noqa: B008 (frozen)
        self.split, self.size, self.seed, self.team = split, min(size, len(split)), seed, team
        if self.size < team.size:
            raise NasxError(f"A batch of {self.size} cannot be shared among {team.size} processes. Raise batch_size.")
        self.per_epoch = steps_per_epoch(len(split), size, subsample)
        self._epoch, self._order = -1, np.empty(0, int)
        self._readers = min(_MOST_READERS, max(1, torch.get_num_threads() // 2))
        self._pool = ThreadPoolExecutor(self._readers)
        self._ahead: dict[int, Future[tuple[Tensor, Tensor]]] = {}

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        if not self.split.is_slow:
            return self.split.batch(self._rows(step))
        steps = range(step, step + self._readers + 1)
        self._ahead = {own: self._ahead.get(own) or self._begin_reading(own) for own in steps}
        return self._ahead.pop(step).result()

    def _begin_reading(self, step: int) -> Future[tuple[Tensor, Tensor]]:
        random = np.random.default_rng((self.seed, step, 1 + self.team.rank))
        return self._pool.submit(self.split.batch, self._rows(step), random)

    def _rows(self, step: int) -> np.ndarray:
        epoch, index = divmod(step, self.per_epoch)
        if epoch != self._epoch:
            self._epoch, self._order = epoch, np.random.default_rng((self.seed, epoch)).permutation(len(self.split))
        return self._order[index * self.size + self.team.rank : (index + 1) * self.size : self.team.size].copy()


def steps_per_epoch(samples: int, batch_size: int, subsample: float) -> int:
    return math.ceil(max(samples // batch_size, 1) * subsample)
