"""A task: everything that was inferred or fitted, as plain data that a run stores."""

from typing import Literal

import numpy as np
import torch
from pydantic import StrictBool, StrictFloat, StrictInt, StrictStr
from torch import Tensor

from nasx.core.errors import NasxError
from nasx.core.settings import Settings
from nasx.core.signature import Signature
from nasx.data.rows import Array
from nasx.data.samples import Samples
from nasx.data.settings import DENSE_KINDS, Channels, Form, Kind, Loss
from nasx.tasks.scale import Scale

Targets = Literal["categorical", "binary", "continuous"]
Label = StrictBool | StrictInt | StrictFloat | StrictStr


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
    ragged: bool = False
    """Whether sequences differ in length. `input_shape` then has the length that the network takes."""
    also: tuple[str, ...] = ()
    positive_weight: float = 1.0
    ignore: Label | None = None
    form: Form = Form()
    frequencies: tuple[float, ...] = ()
    """Each class's share of the training data."""
    by_sample: bool = False
    """Whether each sample is standardised by itself, with two more channels for what that removes."""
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
        notes = 2 * channels * self.by_sample + self.ragged
        inputs = outputs if self.tokens else channels + notes
        return Signature(inputs, tuple(size), outputs, self.dense, self.kind == "next_step", notes)

    def check_shape(self, x: Array, name: str) -> None:
        free = self.time_axis
        expected = [None if axis == free else n for axis, n in enumerate(self.input_shape, 1)]
        if x.ndim != len(expected) + 1 or any(n not in (None, m) for n, m in zip(expected, x.shape[1:], strict=True)):
            shape = ", ".join("steps" if n is None else str(n) for n in expected)
            raise NasxError(f"{name} has shape {x.shape}, but the network takes (samples, {shape}).")

    def check_lengths(self, samples: Samples) -> None:
        if (lengths := samples.lengths) is None:
            return
        if self.time_axis is None:
            raise NasxError(
                f"The sequences in {samples.name} differ in length, unlike the training data's. Set task.length."
            )
        steps, least = samples.x.shape[self.time_axis], 1 + (self.kind == "next_step")
        if lengths.ndim > 1 or lengths.dtype.kind not in "iu" or lengths.min() < least or lengths.max() > steps:
            raise NasxError(
                f"lengths in {samples.name} must be one whole number from {least} to {steps} for each sequence."
            )

    def raw_inputs(self, samples: Samples) -> Tensor:
        """The user's inputs as float32. Sequences of different lengths end in NaN."""
        if self.tokens:
            self._indices(samples.x[:], f"x in {samples.name}")
        x = torch.from_numpy(np.array(samples.x[:], dtype=np.float32, order="C"))
        if self.ragged and samples.lengths is not None:
            view = inner_axes(x, self.input_channels)
            view.masked_fill_(_past_the_end(view, samples.lengths), torch.nan)
        return x

    @property
    def time_axis(self) -> int | None:
        """The axis of the raw inputs that may have any length."""
        return length_axis(self.input_channels) if self.ragged or self.kind == "next_step" else None

    def true_values(self, samples: Samples) -> Tensor:
        """The targets in the inner layout, but still in their own units."""
        y = (samples.x if samples.y is None else samples.y)[:]
        if self.kind != "next_step" and y.shape[1:] != self.target_shape:
            raise NasxError(f"y in {samples.name} has shape {y.shape}, but each target should be {self.target_shape}.")
        unknown = np.zeros(y.shape, bool) if self.ignore is None else y == self.ignore
        y = np.where(unknown, self.labels[0] if self.labels else 0, y) if unknown.any() else y
        if self.targets == "binary" and not ((y == 0) | (y == 1)).all():
            raise NasxError(f"The targets in {samples.name} must all be 0 or 1 for a {self.kind} task.")
        if self.targets == "continuous" and y.dtype.kind not in "biuf":
            raise NasxError(f"y in {samples.name} holds text, but a {self.kind} task needs numbers.")
        encoded = self._indices(y, f"y in {samples.name}") if self.labels else np.array(y, dtype=np.float64)
        encoded[unknown] = blank = -1 if self.labels else np.nan
        values = inner_axes(torch.from_numpy(encoded), self.target_channels)
        if self.kind != "next_step":
            return values
        lengths = np.array([values.shape[-1]]) if samples.lengths is None else samples.lengths
        if samples.y is None:
            values, lengths = values.roll(-1, -1), lengths - 1
        return values.masked_fill(_past_the_end(values, lengths), blank)

    def training_targets(self, samples: Samples) -> Tensor:
        values = self.true_values(samples)
        if self.target_scale:
            mean, std = self.target_scale.like(values)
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


def _past_the_end(values: Tensor, lengths: np.ndarray) -> Tensor:
    return torch.arange(values.shape[-1]) >= torch.from_numpy(lengths.astype(np.int64)).view(-1, 1, 1)


def inner_axes(values: Tensor, channels: Channels) -> Tensor:
    """The user's axes as (samples, channels, *size)."""
    return values.unsqueeze(1) if channels == "none" else values.movedim(-1, 1) if channels == "last" else values


def inner_shape(shape: tuple[int, ...], channels: Channels) -> tuple[int, ...]:
    """One sample's shape as (channels, *size)."""
    return tuple(inner_axes(torch.empty(0, *shape), channels).shape[1:])


def length_axis(channels: Channels) -> int:
    """The axis of a batch of raw sequences that runs along them."""
    return 2 if channels == "first" else 1
