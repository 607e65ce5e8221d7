"""Samples as tensors: raw inputs, and scaled targets in the task's inner layout."""

from typing import Self

import numpy as np
import torch
from torch import Tensor

from nasx.data.rows import spans
from nasx.data.samples import Samples
from nasx.tasks.task import Task


class Split:
    """What fits in memory is encoded once, and the rest a batch at a time."""

    def __init__(self, task: Task, samples: Samples) -> None:
        self.task, self.samples = task, samples
        self._held: tuple[Tensor, Tensor] | None = None

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def is_slow(self) -> bool:
        """Whether a batch has to be read or computed."""
        return self.samples.draw is not None or (self._held is None and not self.samples.in_memory)

    def checked(self) -> Self:
        """Encode everything that is quick to read, so that no bad sample waits for its batch."""
        samples = self.samples
        self.task.check_lengths(samples)
        self.task.check_shape(samples.x, f"x in {samples.name}")
        if not self.task.dense:
            self.task.true_values(samples)
        elif not getattr(samples.x, "identity", None):
            for part in spans(samples.x):
                self._encoded(samples.read(part))
        return self

    def batch(self, rows: np.ndarray, random: np.random.Generator | None = None) -> tuple[Tensor, Tensor]:
        """With `random`, the batch is for training, and the data's own augmentation applies."""
        if random is not None and self.samples.draw:
            return self._encoded(Samples(self.samples.name, *self.samples.draw(rows, random)))
        if self._held is None and self.samples.in_memory:
            self._held = self._encoded(self.samples)
        if self._held is None:
            x, y = self._encoded(self.samples.read(rows))
        else:
            index = torch.from_numpy(rows).to(self._held[0].device, non_blocking=True)
            x, y = (whole.index_select(0, index) for whole in self._held)
        if self.samples.lengths is not None and (axis := self.task.time_axis):
            # Few distinct lengths let the convolutions reuse their plans.
            steps = min(x.shape[axis], -(-int(self.samples.lengths[rows].max()) // 16) * 16)
            x, y = x.narrow(axis, 0, steps), y[..., :steps] if self.task.dense else y
        return x, y

    def everything(self) -> tuple[Tensor, Tensor]:
        return self.batch(np.arange(len(self)))

    def take(self, rows: np.ndarray) -> "Split":
        return Split(self.task, self.samples.take(rows))

    def hold_on(self, device: torch.device, room: float) -> None:
        """Keep the tensors on the device, if they take less than `room` bytes."""
        samples = self.samples
        size = 4 * samples.x.size + 8 * (samples.x if samples.y is None else samples.y).size
        if size < room and samples.draw is None and (self._held is None or self._held[0].device.type != device.type):
            parts = ([tensor.to(device) for tensor in self._encoded(samples.read(part))] for part in spans(samples.x))
            x, y = zip(*parts, strict=True)
            self._held = torch.cat(x), torch.cat(y)

    def _encoded(self, samples: Samples) -> tuple[Tensor, Tensor]:
        return self.task.raw_inputs(samples), self.task.training_targets(samples)
