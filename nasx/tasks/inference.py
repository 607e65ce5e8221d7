"""Working out a task from its training data."""

from typing import Any

import numpy as np

from nasx.core.errors import NasxError
from nasx.data.rows import Array, spans
from nasx.data.samples import Data, Samples
from nasx.data.settings import DENSE_KINDS, Channels, Kind, TaskSettings
from nasx.tasks.metrics import metric_for, reported_metrics
from nasx.tasks.scale import Scale, differ_in_size
from nasx.tasks.task import Targets, Task, inner_axes, inner_shape, length_axis

_MOST_INFERRED_CLASSES = 1000


def infer_task(data: Data, channels: Channels, settings: TaskSettings) -> Task:
    """The task, without its scales, which have to wait for the validation split."""
    samples, x = data.train, data.train.x
    all_y = x if samples.y is None else samples.y
    y = all_y if isinstance(all_y, np.ndarray) else getattr(samples.excerpt(), "x" if samples.y is None else "y")
    size = inner_shape(x.shape[1:], channels)[1:]
    if not 1 <= len(size) <= 3:
        raise NasxError(f"With task.channels={channels}, x of shape {x.shape} has {len(size)} axes. nasx takes 1 to 3.")
    kind = settings.kind or data.kind or _kind(y, size, channels, samples.name)
    if kind == "next_step" and (len(size) > 1 or size[0] < 2):
        raise NasxError(f"A next_step task needs sequences of 2 steps or more, but x has shape {x.shape}.")
    target_channels = _target_channels(y, kind, size, channels)
    known = y if settings.ignore is None else np.where(y == settings.ignore, y.flat[(y != settings.ignore).argmax()], y)
    targets = _targets(known, kind, target_channels, settings)
    labels = (
        list(range(data.vocabulary))
        if data.vocabulary
        else _labels(all_y, settings)
        if targets == "categorical"
        else None
    )
    if labels and inner_shape(y.shape[1:], target_channels)[0] > 1:
        raise NasxError(
            f"A {kind} task takes one label a prediction, but y has shape {y.shape}. If one-hot, use argmax."
        )
    if len(labels) == 1 if labels else (y == y[:1]).all():
        what = f"only one class, {labels[0]!r}" if labels else "the same value for every sample"
        raise NasxError(f"y in {samples.name} has {what}, so there is nothing to learn.")
    loss = settings.loss or ("mse" if targets == "continuous" else "cross_entropy")
    if (loss == "cross_entropy") == (targets == "continuous"):
        raise NasxError(f"task.loss={loss} does not suit a {kind} task with {targets} targets.")
    metric = settings.metric or reported_metrics(kind, targets)[0]
    for name in (metric, *settings.also):
        metric_for(name, targets)
    ragged, shape = kind != "next_step" and (samples.lengths is not None or bool(settings.length)), list(x.shape[1:])
    if ragged:
        if kind in DENSE_KINDS or len(size) > 1:
            raise NasxError(
                f"{samples.name} has different lengths, which a {len(size)}D {kind} task cannot use. Pad them."
            )
        shape[length_axis(channels) - 1] = settings.length or _fitting_length(samples.lengths)
    elif samples.lengths is not None:
        # Sequences of any length are taken whole, but the network is to be sized for the usual ones.
        shape[length_axis(channels) - 1] = min(size[0], int(3 * np.median(samples.lengths)))
    _check_all_apply(settings, kind, targets, ragged)
    return Task(
        kind=kind,
        targets=targets,
        metric=metric,
        loss=loss,
        input_shape=tuple(shape),
        input_channels=channels,
        target_shape=y.shape[1:],
        target_channels=target_channels,
        labels=tuple(labels) if labels else None,
        tokens=bool(labels) and kind == "next_step" and (samples.y is None or data.vocabulary is not None),
        ragged=ragged,
        also=settings.also,
        positive_weight=settings.positive_weight,
        ignore=settings.ignore,
        form=data.form,
    )


def _fitting_length(lengths: np.ndarray | None) -> int:
    """The longest, unless a few are far longer than the rest, all of which would be padded and strided for them."""
    assert lengths is not None
    return max(2, int(min(lengths.max(), 3 * np.quantile(lengths, 0.95, method="lower"))))


def _labels(y: Array, settings: TaskSettings) -> list[Any]:
    found = np.unique(np.concatenate([np.unique(y[part]) for part in spans(y)])).tolist()
    return [label for label in found if label != settings.ignore]


def _check_all_apply(settings: TaskSettings, kind: Kind, targets: Targets, ragged: bool) -> None:
    varies = ragged or kind == "next_step"
    needs = {
        "positive_weight": (targets == "binary", "several labels of 0 and 1"),
        "ignore": (kind in DENSE_KINDS, "a target at each position"),
        "length": (ragged, "one target for each sequence"),
        "input_scaling": (
            not {"position": varies, "sample": kind in DENSE_KINDS}.get(settings.input_scaling),
            "inputs of one size for `position`, or one target for each `sample`",
        ),
        "target_scaling": (
            targets == "continuous" and (settings.target_scaling != "position" or not varies),
            "continuous targets of one size",
        ),
    }
    for key, (holds, what) in needs.items():
        if settings.differs(key) and not holds:
            raise NasxError(f"task.{key} needs a task with {what}.")


def fit_scales(task: Task, train: Samples, settings: TaskSettings) -> Task:
    """Standardise the inputs and continuous targets. Inputs of only 0 and 1 are left alone."""
    scales = dict[str, Any]()
    if task.labels and not task.tokens:
        classes = task.true_values(train.excerpt() if task.dense else train)
        counts = classes[classes >= 0].bincount(minlength=len(task.labels)) + 1
        scales["frequencies"] = tuple((counts / counts.sum()).tolist())
    train = train.excerpt()
    if not task.tokens and not _is_binary(train.x[:]):
        x = inner_axes(task.changed(ragged=train.lengths is not None).raw_inputs(train), task.input_channels)
        _check_resolution(train.x[:], task.input_channels, f"x in {train.name}")
        scales["input_scale"] = Scale.of(x, settings.input_scaling)
        automatic = settings.input_scaling == "auto" and not task.dense and differ_in_size(x, scales["input_scale"])
        scales["by_sample"] = automatic or settings.input_scaling == "sample"
    if task.targets == "continuous":
        scales["target_scale"] = Scale.of(task.true_values(train), settings.target_scaling)
        _check_resolution((train.x if train.y is None else train.y)[:], task.target_channels, f"y in {train.name}")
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
