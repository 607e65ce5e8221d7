"""A network with its task's preprocessing and read-out: what is scored, saved and exported."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nasx.data.loudness import loudest_start
from nasx.tasks.scale import Scale
from nasx.tasks.task import Task, inner_axes


class Preprocess(nn.Module):
    """Raw inputs to what the network takes: (batch, channels, *size), standardised or one-hot."""

    mean: Tensor
    std: Tensor
    vocabulary: Tensor
    places: Tensor

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.channels, self.tokens, self.scaled = task.input_channels, task.tokens, task.input_scale is not None
        self.ragged, self.by_sample, self.axes = task.ragged, task.by_sample, tuple(range(2, 2 + task.signature.dims))
        if task.input_scale:
            _register(self, task.input_scale, task.signature.dims)
        if task.ragged:
            self.register_buffer("places", torch.arange(task.signature.size[0]).float(), persistent=False)
            self.length, self.sounds = task.signature.size[0], task.form.rate is not None
        if task.tokens:
            self.register_buffer("vocabulary", torch.tensor(task.labels, dtype=torch.float32)[:, None])

    def forward(self, x: Tensor) -> Tensor:
        x = inner_axes(x, self.channels)
        if self.tokens:
            return (x == self.vocabulary).type_as(self.vocabulary)
        x, present = self._fitted(x) if self.ragged else (x, None)
        if self.by_sample:
            x = self._by_sample(x, torch.ones_like(x[:, :1]) if present is None else present)
        else:
            x = (x - self.mean) / self.std if self.scaled else x * 1.0
        return x if present is None else torch.cat([x * present, present], 1)

    def _fitted(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Each sequence by itself, padded or, if too long, shortened; and which of the steps are its own."""
        # An export has to be ready for any length.
        if isinstance(x, Tensor) and not torch.compiler.is_compiling() and x.shape[2] <= self.length:
            x = F.pad(x, (0, self.length - x.shape[2]), value=torch.nan)
            return x.nan_to_num(), (~x[:, :1].isnan()).type_as(x)
        last = (~x[:, :1].isnan()).type_as(x).sum(2, keepdim=True) - 1
        if self.sounds:
            at = self.places + loudest_start(x, self.length)
        else:
            at = self.places * (last / (self.length - 1)).clamp_min(1)
        at = torch.minimum(at, last).expand(-1, x.shape[1], -1)
        before, after = x.gather(2, at.floor().long()), x.gather(2, at.ceil().long())
        return before + (after - before) * (at - at.floor()), (self.places <= last).type_as(x)

    def _by_sample(self, x: Tensor, present: Tensor) -> Tensor:
        weights = present / present.sum(self.axes, keepdim=True)
        mean = (x * weights).sum(self.axes, keepdim=True)
        spread = (
            ((x - mean).square() * weights).sum(self.axes, keepdim=True).sqrt() + 1e-7 * self.std + 1e-4 * mean.abs()
        )
        level, offset = (spread / self.std).log() / 4, torch.asinh(mean / spread) / 2
        return torch.cat([(x - mean) / spread, level * present, offset * present], 1)


class ReadOut(nn.Module):
    """The network's outputs to probabilities, or to targets in their own units, laid out as the user's are."""

    mean: Tensor
    std: Tensor

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.targets = task.targets
        self.channels = task.target_channels
        if task.labels:
            self.channels = "first" if task.class_axis == 1 else "last"
        if task.target_scale:
            _register(self, task.target_scale, task.signature.dims if task.dense else 0)

    def values(self, outputs: Tensor) -> Tensor:
        if self.targets == "continuous":
            return outputs * self.std + self.mean
        return outputs.softmax(1) if self.targets == "categorical" else outputs.sigmoid()

    def forward(self, outputs: Tensor) -> Tensor:
        values = self.values(outputs)
        return (
            values.squeeze(1)
            if self.channels == "none"
            else values.movedim(1, -1)
            if self.channels == "last"
            else values
        )


class Predictor(nn.Module):
    """Raw float32 inputs in; probabilities, or targets in their own units, out."""

    def __init__(self, task: Task, network: nn.Module) -> None:
        super().__init__()
        self.preprocess, self.network, self.read_out = Preprocess(task), network, ReadOut(task)

    def forward(self, x: Tensor) -> Tensor:
        return self.read_out(self.network(self.preprocess(x)))


def decide(task: Task, values: np.ndarray) -> np.ndarray:
    """A Predictor's outputs as predictions that look like the user's y."""
    if not task.labels:
        return values if task.targets == "continuous" else (values > 0.5).astype(np.int64)
    labels = np.array(task.labels)[values.argmax(task.class_axis)]
    return labels if task.target_channels == "none" else np.expand_dims(labels, task.class_axis)


def _register(module: nn.Module, scale: Scale, dims: int) -> None:
    for name, values in zip(("mean", "std"), scale.like(torch.empty([0] * (dims + 2))), strict=True):
        module.register_buffer(name, values.clone())
