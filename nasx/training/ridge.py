"""Fitting the backbone `linear` in closed form. Gradient steps would never find the faint directions of a spectrum."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from nasx.tasks.losses import mean_loss
from nasx.tasks.task import Task
from nasx.training.trainer import Trainer

# As shares of the features' whole variance. Under the least, weights would magnify float32's rounding.
_PENALTIES = torch.logspace(1, -8, 37).tolist()


@dataclass(frozen=True)
class Ridge:
    penalty: float
    weight: Tensor
    """(features, outputs)"""
    left_out: Tensor
    """Each sample's prediction by the fit to all the others."""


def ridge(x: Tensor, y: Tensor) -> Ridge:
    """For centred features, with an intercept, and the penalty whose predictions of left-out samples are best."""
    u, singular, vh = torch.linalg.svd(x, full_matrices=False)
    powers, squares, centred = singular.square(), u.square(), y - y.mean(0)
    projected = u.T @ centred

    def left_out(penalty: float) -> Tensor:
        kept = powers / (powers + penalty)
        leverage = squares @ kept + 1 / len(x)
        return y - (centred - u @ (kept[:, None] * projected)) / (1 - leverage[:, None])

    variance = float(powers.sum()) or 1
    penalty = min((share * variance for share in _PENALTIES), key=lambda own: float((left_out(own) - y).norm()))
    return Ridge(penalty, vh.T @ ((singular / (powers + penalty))[:, None] * projected), left_out(penalty))


class Solver(Trainer):
    """Its one step is a ridge regression on all the samples."""

    def run(self) -> Iterator[float | None]:
        if self.step == self.steps:
            return
        network, update = self.model.network, self.updates[-1]
        x, targets = (part.to(self.hardware.device) for part in update.batches.split.everything())
        x = self.model.preprocess(x).flatten(1).double()
        y = F.one_hot(targets[:, 0], self.task.signature.outputs) if self.task.labels else targets
        mean, y = x.mean(0), y.double()
        fit = ridge(x - mean, y)
        scale, offset = (1, 0) if self.task.targets == "continuous" else _to_logits(self.task, fit.left_out, y)
        bias = scale * y.mean(0) + offset - (update.recipe.balance and update.recipe.balance * self._priors)
        network.load_state_dict({"features.mean": mean, "head.weight": (scale * fit.weight).T, "head.bias": bias})
        self.step = self.steps
        yield float(mean_loss(self.task, scale * fit.left_out + offset, targets))


def _to_logits(task: Task, scores: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The scale and the offsets under which the scores are the likeliest logits (Platt, 1999)."""
    parameters = torch.zeros_like(y[0]).requires_grad_(), y.new_zeros(()).requires_grad_()
    (offset, log_scale), optimizer = (
        parameters,
        torch.optim.LBFGS(parameters, max_iter=50, line_search_fn="strong_wolfe"),
    )
    # Scores that make no mistake would otherwise be scaled without end.
    y = y + (1 / (y.shape[1] if task.labels else 2) - y) / (len(y) + 1)

    def loss() -> Tensor:
        optimizer.zero_grad()
        logits = log_scale.exp() * scores + offset
        value = (
            F.cross_entropy(logits, y)
            if task.labels
            else F.binary_cross_entropy_with_logits(logits, y, pos_weight=y.new_tensor(task.positive_weight))
        )
        value.backward()
        return value

    optimizer.step(loss)
    return log_scale.detach().exp(), offset.detach()
