"""The losses of a network's outputs."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from nasx.tasks.task import Task


def mean_loss(task: Task, outputs: Tensor, targets: Tensor, label_smoothing: float = 0.0) -> Tensor:
    """For scaled targets. It is the mean over what `counted` counts."""
    outputs, count = outputs.float(), counted(task, targets).clamp_min(1)
    if task.targets == "categorical":
        labels = targets[:, 0]
        return (
            F.cross_entropy(outputs, labels, ignore_index=-1, reduction="sum", label_smoothing=label_smoothing) / count
        )
    known, targets = ~targets.isnan(), targets.nan_to_num()
    if task.loss == "relative_l2":
        assert task.target_scale
        mean, std = task.target_scale.like(targets)
        return relative_errors((outputs * std + mean) * known, (targets * std + mean) * known).mean()
    losses = _ELEMENTWISE[task.loss](outputs, targets, reduction="none")
    if task.positive_weight != 1:
        losses = losses * (1 + (task.positive_weight - 1) * targets)
    return (losses * known).sum() / count


def counted(task: Task, targets: Tensor) -> Tensor:
    """How much a batch weighs among others. A frame's log-likelihood is the sum over its labels."""
    if task.targets == "categorical":
        return (targets >= 0).sum()
    if task.loss == "relative_l2":
        return targets.new_full((), len(targets))
    return (~(targets[:, :1] if task.targets == "binary" and task.dense else targets).isnan()).sum()


def relative_errors(predicted: Tensor, true: Tensor) -> Tensor:
    """|error| / |target| of each sample. A target that is all zero counts its plain error."""
    error, size = (predicted - true).flatten(1).norm(dim=1), true.flatten(1).norm(dim=1)
    return error / torch.where(size > 0, size, 1)


def _log_cosh(outputs: Tensor, targets: Tensor, reduction: str) -> Tensor:
    return torch.logaddexp(outputs - targets, targets - outputs) - math.log(2)


_ELEMENTWISE: dict[str, Callable[..., Tensor]] = {
    "cross_entropy": F.binary_cross_entropy_with_logits,
    "mse": F.mse_loss,
    "mae": F.l1_loss,
    "log_cosh": _log_cosh,
}
