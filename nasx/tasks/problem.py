"""A task together with its data, split and ready to train on."""

import warnings
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nasx.core.errors import NasxError
from nasx.tasks.inference import fit_scales, infer_task
from nasx.tasks.metrics import METRICS, Outcome
from nasx.tasks.samples import Samples
from nasx.tasks.settings import TaskSettings
from nasx.tasks.sources import Data
from nasx.tasks.splits import carve
from nasx.tasks.task import Task


@dataclass(frozen=True)
class Split:
    """Raw inputs, and scaled targets in the task's inner layout."""

    x: Tensor
    y: Tensor
    truth: Tensor | None = None
    """The targets in their own units, for a split that is scored."""

    def __len__(self) -> int:
        return len(self.x)

    def to(self, device: torch.device) -> "Split":
        return Split(self.x.to(device), self.y.to(device), self.truth)


@dataclass(frozen=True)
class Problem:
    task: Task
    train: Split
    validation: Split
    test: Split | None
    split_method: str

    def train_and_validation(self) -> Split:
        parts = self.train, self.validation
        x, y = [part.x for part in parts], [part.y for part in parts]
        if (axis := self.task.time_axis) is not None:
            steps = max(part.shape[-1] for part in y)
            # Repeating the last step keeps the inputs valid; the targets mark it as padding.
            x = [
                part.index_select(axis, torch.arange(steps, device=part.device).clamp_max(part.shape[axis] - 1))
                for part in x
            ]
            y = [F.pad(part, (0, steps - part.shape[-1]), value=-1 if self.task.labels else torch.nan) for part in y]
        return Split(torch.cat(x), torch.cat(y))


def pose(data: Data, settings: TaskSettings, seed: int) -> Problem:
    """Infer, split and scale. Test data is only checked and encoded; it has no say in anything."""
    task = infer_task(data.train, settings)
    if data.validation is None:
        train, validation, method = carve(task, data.train, settings.validation, seed)
    else:
        train, validation, method = data.train, data.validation, "as given"
    task = fit_scales(task, train)
    test = None if data.test is None else _encode(task, data.test)
    problem = Problem(task, _encode(task, train, scored=False), _encode(task, validation), test, method)
    _check_scorable(task, problem.validation)
    return problem


def _check_scorable(task: Task, validation: Split) -> None:
    assert validation.truth is not None
    shape = len(validation), task.signature.outputs, *validation.truth.shape[2:]
    with warnings.catch_warnings(action="ignore"):
        score = METRICS[task.metric].compute(Outcome(np.full(shape, 0.5), validation.truth.numpy(), task.targets))
    if np.isnan(score):
        raise NasxError(
            f"{task.metric} is undefined on the {len(validation)} validation samples, whose targets are too alike. "
            "Raise task.validation, or choose another task.metric."
        )


def _encode(task: Task, samples: Samples, scored: bool = True) -> Split:
    x = task.raw_inputs(samples.x, f"x in {samples.name}")
    if (lengths := samples.lengths) is not None:
        steps = x.shape[task.time_axis or -1]
        if lengths.ndim > 1 or lengths.dtype.kind not in "iu" or lengths.min() < 2 or lengths.max() > steps:
            raise NasxError(f"lengths in {samples.name} must be one whole number from 2 to {steps} for each sequence.")
    return Split(x, task.training_targets(samples), task.true_values(samples) if scored else None)
