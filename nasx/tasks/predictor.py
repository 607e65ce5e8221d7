"""A network with its task's preprocessing and read-out: what is scored, saved and exported."""

import numpy as np
import torch
from torch import Tensor, nn

from nasx.tasks.task import Scale, Task, channels_first


class Preprocess(nn.Module):
    """Raw inputs to what the network takes: (batch, channels, *size), standardised or one-hot."""

    mean: Tensor
    std: Tensor
    vocabulary: Tensor

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.channels, self.tokens, self.scaled = task.input_channels, task.tokens, task.input_scale is not None
        if task.input_scale:
            _register(self, task.input_scale, task.signature.dims)
        if task.tokens:
            self.register_buffer("vocabulary", torch.tensor(task.labels, dtype=torch.float32)[:, None])

    def forward(self, x: Tensor) -> Tensor:
        x = channels_first(x, self.channels)
        if self.tokens:
            return (x == self.vocabulary).type_as(self.vocabulary)
        return (x - self.mean) / self.std if self.scaled else x * 1.0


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
    return np.array(task.labels)[values.argmax(task.class_axis, keepdims=task.target_channels != "none")]


def _register(module: nn.Module, scale: Scale, dims: int) -> None:
    module.register_buffer("mean", torch.tensor(scale.mean).view(-1, *[1] * dims))
    module.register_buffer("std", torch.tensor(scale.std).view(-1, *[1] * dims))
