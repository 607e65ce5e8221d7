"""A task: everything that was inferred or fitted, as plain data that a run stores."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import StrictBool, StrictFloat, StrictInt, StrictStr
from torch import Tensor

from nasx.core.errors import NasxError
from nasx.core.settings import Settings
from nasx.core.signature import Signature
from nasx.tasks.samples import Samples
from nasx.tasks.settings import DENSE_KINDS, Channels, Kind, Loss

Targets = Literal["categorical", "binary", "continuous"]
Label = StrictBool | StrictInt | StrictFloat | StrictStr


class Scale(Settings):
    """A mean and a standard deviation for each channel."""

    mean: tuple[float, ...]
    std: tuple[float, ...]


class Task(Settings):
    """Shapes are those of one sample, as the user holds it.

    Inside, targets are (samples, outputs, *size): floats, or one column of class indices. `size` is empty unless
    the task is dense. Padding at the end of a sequence is marked by NaN or by -1.
    """

    kind: Kind
    targets: Targets
    metric: str
    loss: Loss
    input_shape: tuple[int, ...]
    input_channels: Channels
    target_shape: tuple[int, ...]
    target_channels: Channels
    labels: tuple[Label, ...] | None = None
    tokens: bool = False
    """Whether the inputs are labels too, as in a text."""
    input_scale: Scale | None = None
    target_scale: Scale | None = None

    @property
    def dense(self) -> bool:
        return self.kind in DENSE_KINDS

    @property
    def class_axis(self) -> int:
        """Where the classes lie among the probabilities that the user gets."""
        return -1 if self.input_channels == "last" else 1

    @property
    def signature(self) -> Signature:
        channels, *size = inner_shape(self.input_shape, self.input_channels)
        outputs = inner_shape(self.target_shape, self.target_channels)[0]
        outputs = len(self.labels) if self.labels else outputs
        return Signature(
            outputs if self.tokens else channels, tuple(size), outputs, self.dense, self.kind == "next_step"
        )

    def check_shape(self, x: np.ndarray, name: str) -> None:
        free = self.time_axis
        expected = [None if axis == free else n for axis, n in enumerate(self.input_shape, 1)]
        if x.ndim != len(expected) + 1 or any(n not in (None, m) for n, m in zip(expected, x.shape[1:], strict=True)):
            shape = ", ".join("steps" if n is None else str(n) for n in expected)
            raise NasxError(f"{name} has shape {x.shape}, but the network takes (samples, {shape}).")

    def raw_inputs(self, x: np.ndarray, name: str) -> Tensor:
        """The user's inputs as float32, once they are known to fit."""
        self.check_shape(x, name)
        if self.tokens:
            self._indices(x, name)
        return torch.from_numpy(np.array(x, dtype=np.float32, order="C"))

    @property
    def time_axis(self) -> int | None:
        """The axis of a next-step task's raw inputs that may have any length."""
        return None if self.kind != "next_step" else 2 if self.input_channels == "first" else 1

    def true_values(self, samples: Samples) -> Tensor:
        """The targets in the inner layout, but still in their own units."""
        y = samples.x if samples.y is None else samples.y
        if self.kind != "next_step" and y.shape[1:] != self.target_shape:
            raise NasxError(f"y in {samples.name} has shape {y.shape}, but each target should be {self.target_shape}.")
        if self.targets == "binary" and not np.isin(y, (0, 1)).all():
            raise NasxError(f"The targets in {samples.name} must all be 0 or 1 for a {self.kind} task.")
        if self.targets == "continuous" and y.dtype.kind not in "biuf":
            raise NasxError(f"y in {samples.name} holds text, but a {self.kind} task needs numbers.")
        encoded = self._indices(y, f"y in {samples.name}") if self.labels else np.array(y, dtype=np.float64)
        values = channels_first(torch.from_numpy(encoded), self.target_channels)
        if self.kind != "next_step":
            return values
        lengths = torch.tensor(values.shape[-1] if samples.lengths is None else samples.lengths).view(-1, 1, 1)
        if samples.y is None:
            values, lengths = values.roll(-1, -1), lengths - 1
        return values.masked_fill(torch.arange(values.shape[-1]) >= lengths, -1 if self.labels else torch.nan)

    def training_targets(self, samples: Samples) -> Tensor:
        values = self.true_values(samples)
        if self.target_scale:
            mean, std = along_channels(self.target_scale, values)
            values = (values - mean) / std
        return values if self.labels else values.float()

    def _indices(self, values: np.ndarray, name: str) -> np.ndarray:
        labels = np.array(self.labels)
        comparable = (labels.dtype.kind == "U") == (values.dtype.kind == "U")
        indices = np.searchsorted(labels, values).clip(max=len(labels) - 1) if comparable else None
        if indices is None or (labels[indices] != values).any():
            unseen = values.flat[0] if indices is None else values[labels[indices] != values][0]
            raise NasxError(f"{name} has the label {unseen.item()!r}, which the training data does not have.")
        return indices

    def loss_of(self, outputs: Tensor, targets: Tensor, label_smoothing: float = 0.0) -> Tensor:
        """The mean loss of the network's outputs for scaled targets."""
        outputs = outputs.float()
        if self.targets == "categorical":
            return F.cross_entropy(outputs, targets[:, 0], ignore_index=-1, label_smoothing=label_smoothing)
        known, targets = ~targets.isnan(), targets.nan_to_num()
        if self.loss == "relative_l2":
            assert self.target_scale
            mean, std = along_channels(self.target_scale, targets)
            return relative_l2((outputs * std + mean) * known, (targets * std + mean) * known)
        losses = _ELEMENTWISE[self.loss](outputs, targets, reduction="none")
        # A frame's log-likelihood is the sum over its labels.
        count = known[:, :1].sum() if self.targets == "binary" and self.dense else known.sum()
        return (losses * known).sum() / count.clamp_min(1)


_ELEMENTWISE: dict[str, Callable[..., Tensor]] = {
    "cross_entropy": F.binary_cross_entropy_with_logits,
    "mse": F.mse_loss,
    "mae": F.l1_loss,
}


def relative_l2(predicted: Tensor, true: Tensor) -> Tensor:
    """The mean over samples of |error| / |target|. A target that is all zero counts its plain error."""
    error, size = ((predicted - true).flatten(1).norm(dim=1), true.flatten(1).norm(dim=1))
    return (error / torch.where(size > 0, size, 1)).mean()


def channels_first(values: Tensor, channels: Channels) -> Tensor:
    return values.unsqueeze(1) if channels == "none" else values.movedim(-1, 1) if channels == "last" else values


def inner_shape(shape: tuple[int, ...], channels: Channels) -> tuple[int, ...]:
    """One sample's shape as (channels, *size)."""
    return tuple(channels_first(torch.empty(0, *shape), channels).shape[1:])


def along_channels(scale: Scale, values: Tensor) -> tuple[Tensor, Tensor]:
    mean, std = values.new_tensor([scale.mean, scale.std]).view(2, -1, *[1] * (values.dim() - 2))
    return mean, std
