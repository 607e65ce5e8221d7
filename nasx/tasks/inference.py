"""Working out a task from its training data."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from nasx.core.errors import NasxError
from nasx.tasks.metrics import default_metric, metric_for
from nasx.tasks.samples import Samples
from nasx.tasks.settings import DENSE_KINDS, Channels, Kind, TaskSettings
from nasx.tasks.task import Scale, Targets, Task, channels_first, inner_shape

_MOST_INFERRED_CLASSES = 1000


def infer_task(samples: Samples, settings: TaskSettings) -> Task:
    """The task, without its scales, which have to wait for the validation split."""
    x, y = samples.x, samples.x if samples.y is None else samples.y
    channels = _input_channels(x, settings)
    size = inner_shape(x.shape[1:], channels)[1:]
    if not 1 <= len(size) <= 3:
        raise NasxError(f"With task.channels={channels}, x of shape {x.shape} has {len(size)} axes. nasx takes 1 to 3.")
    kind = settings.kind or _kind(y, size, channels, samples.name)
    if kind == "next_step" and (len(size) > 1 or size[0] < 2):
        raise NasxError(f"A next_step task needs sequences of 2 steps or more, but x has shape {x.shape}.")
    if samples.lengths is not None and kind != "next_step":
        raise NasxError(
            f"{samples.name} has `lengths`, which only next_step tasks use. Remove it to train on the padding."
        )
    target_channels = _target_channels(y, kind, size, channels)
    targets = _targets(y, kind, target_channels, settings)
    labels = np.unique(y).tolist() if targets == "categorical" else None
    if labels and inner_shape(y.shape[1:], target_channels)[0] > 1:
        raise NasxError(
            f"A {kind} task takes one label a prediction, but y has shape {y.shape}. If one-hot, use argmax."
        )
    if (y == y[:1]).all() and (labels is None or len(labels) == 1):
        what = f"only one class, {labels[0]!r}" if labels else "the same value for every sample"
        raise NasxError(f"y in {samples.name} has {what}, so there is nothing to learn.")
    loss = settings.loss or ("mse" if targets == "continuous" else "cross_entropy")
    if (loss == "cross_entropy") == (targets == "continuous"):
        raise NasxError(f"task.loss={loss} does not suit a {kind} task with {targets} targets.")
    metric = settings.metric or default_metric(kind, targets)
    metric_for(metric, targets)
    return Task(
        kind=kind,
        targets=targets,
        metric=metric,
        loss=loss,
        input_shape=x.shape[1:],
        input_channels=channels,
        target_shape=y.shape[1:],
        target_channels=target_channels,
        labels=labels,
        tokens=bool(labels) and samples.y is None,
    )


def fit_scales(task: Task, train: Samples) -> Task:
    """Standardise each channel of the inputs and of continuous targets. Inputs of only 0 and 1 are left alone."""
    scales: dict[str, Any] = {}
    if not task.tokens and not _is_binary(train.x):
        x = channels_first(task.raw_inputs(train.x, "x"), task.input_channels)
        if train.lengths is not None:
            x = x.masked_fill(torch.arange(x.shape[-1]) >= torch.tensor(train.lengths).view(-1, 1, 1), torch.nan)
        _check_resolution(train.x, task.input_channels, f"x in {train.name}")
        scales["input_scale"] = _scale(x)
    if task.targets == "continuous":
        _check_resolution(train.x if train.y is None else train.y, task.target_channels, f"y in {train.name}")
        scales["target_scale"] = _scale(task.true_values(train))
    return task.changed(**scales)


def _check_resolution(values: np.ndarray, channels: Channels, name: str) -> None:
    """Networks and exports work in float32, which would erase small changes on top of a large offset."""
    if values.dtype.itemsize <= 4:
        return
    kept = {"first": 1, "last": values.ndim - 1}.get(channels)
    axes = tuple(axis for axis in range(values.ndim) if axis != kept)
    low, high = values.min(axes).astype(float), values.max(axes).astype(float)
    spread = (high - low) / np.maximum(np.abs(high), 1e-300)
    if ((spread > 1e-14) & (spread < 1e-5)).any():
        raise NasxError(
            f"{name} has a channel that varies too little for float32 at its size. Subtract its mean first."
        )


def _scale(values: Tensor) -> Scale:
    channels = (channel[~channel.isnan()].double() for channel in values.unbind(1))
    moments = [(float(channel.mean()), float(channel.std(correction=0))) for channel in channels]
    # A constant channel has no spread but that of rounding.
    return Scale(mean=tuple(m for m, _ in moments), std=tuple(s if s > 1e-12 * abs(m) else 1.0 for m, s in moments))


def _input_channels(x: np.ndarray, settings: TaskSettings) -> Channels:
    if settings.channels:
        return settings.channels
    if x.ndim == 2:
        return "none"
    if x.shape[-1] <= 4 < x.shape[1]:
        raise NasxError(
            f"x has shape {x.shape}, which looks as if its channels come last. If they do, set task.channels=last; "
            f"if it has {x.shape[1]} channels, set task.channels=first."
        )
    if x.ndim == 3 and x.shape[1] == x.shape[2] >= 16:
        raise NasxError(
            f"x has shape {x.shape}. If these are images without a channel axis, set task.channels=none; "
            f"if they are signals with {x.shape[1]} channels, set task.channels=first."
        )
    return "first"


def _kind(y: np.ndarray, size: tuple[int, ...], channels: Channels, name: str) -> Kind:
    if size in (y.shape[1:], y.shape[1:-1] if channels == "last" else y.shape[2:]) and y[0].size > 1:
        return "segmentation" if _is_binary(y) or (y.dtype.kind != "f" and _are_labels(y, name)) else "dense"
    if y.ndim == 1 or y.shape[1:] == (1,):
        return "classification" if _are_labels(y, name) else "regression"
    if y.ndim == 2 and _is_binary(y) and (y.sum(1) == 1).all():
        raise NasxError(f"y in {name} is one-hot. Give y.argmax(1) to classify, or set task.kind=multilabel.")
    return "multilabel" if _is_binary(y) else "regression"


def _are_labels(y: np.ndarray, name: str) -> bool:
    if y.dtype.kind in "bU":
        return True
    if y.dtype.kind not in "iuf":
        raise NasxError(f"y in {name} has type {y.dtype}. It must hold real numbers or text.")
    if (y != np.round(y)).any():
        return False
    values, counts = np.unique(y, return_counts=True)
    few = len(values) <= 20 and len(values) <= max(y.size / 3, 2)
    # Many classes are numbered from 0 or 1 and are all well filled, unlike ages or counts.
    numbered = values[0] in (0, 1) and values[-1] - values[0] < len(values) <= _MOST_INFERRED_CLASSES
    if few or (numbered and counts.min() >= 5):
        return True
    raise NasxError(
        f"y in {name} has {len(values)} different whole numbers, which could be classes or amounts. Set task.kind to "
        + ("classification or regression." if y[0].size == 1 else "segmentation or dense.")
    )


def _is_binary(values: np.ndarray) -> bool:
    return values.dtype.kind in "biuf" and bool(((values == 0) | (values == 1)).all())


def _target_channels(y: np.ndarray, kind: Kind, size: tuple[int, ...], channels: Channels) -> Channels:
    size = size if kind in DENSE_KINDS else ()
    if y.shape[1:] == size:
        return "none"
    if (y.shape[1:-1] if channels == "last" else y.shape[2:]) == size:
        return "last" if channels == "last" else "first"
    shape = ", ".join(map(str, ["outputs", *size] if channels != "last" else [*size, "outputs"]))
    raise NasxError(f"y has shape {y.shape}, but a {kind} task on these inputs needs (samples, {shape}).")


def _targets(y: np.ndarray, kind: Kind, channels: Channels, settings: TaskSettings) -> Targets:
    several = inner_shape(y.shape[1:], channels)[0] > 1
    if kind == "segmentation":
        return "binary" if several else "categorical"
    if kind != "next_step":
        return "categorical" if kind == "classification" else "binary" if kind == "multilabel" else "continuous"
    if settings.loss not in (None, "cross_entropy"):
        return "continuous"
    if _is_binary(y):
        return "binary"
    if several or y.dtype.kind == "f":
        return "continuous"
    if settings.loss is None and y.dtype.kind != "U" and len(np.unique(y)) > 128:
        raise NasxError("These whole numbers could be tokens or amounts. Set task.loss to cross_entropy or mse.")
    return "categorical"
