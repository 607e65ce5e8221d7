"""FedEx (Algorithms 8 and 9): a client's step and a server's step, which any federated framework can call."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import nn

from nasx.core.exponentiated_gradient import exponentiated
from nasx.related.local import Batch, Loss, descend, mean_state, state_of
from nasx.surgery.sites import evaluating
from nasx.training.learned_rates import Tensors

Local = dict[str, float]
Schedule = Literal["constant", "adaptive", "aggressive"]
# The thesis's ranges (Appendix 3.D.2). Those of whole numbers are given as such.
LOCAL_RANGES: dict[str, tuple[float, float]] = {
    "log10_lr": (-4.0, 0.0),
    "momentum": (0.0, 1.0),
    "log10_weight_decay": (-5.0, -1.0),
    "epochs": (1, 5),
    "log2_batch_size": (3, 7),
    "dropout": (0.0, 0.5),
}
# The far corners of those ranges would otherwise overflow now and then.
_CLIP = 5.0
# The thesis lets the rate go up to 10, at which an arm can lead for a few rounds and then blow up.
SERVER_RANGES = {"log10_lr": (-1.0, 0.25), "momentum": (0.0, 0.9), "log10_decay": (-4.0, -2.0), "discount": (0.0, 1.0)}


def draw(ranges: Mapping[str, tuple[float, float]], random: np.random.Generator) -> Local:
    return {
        key: int(random.integers(low, int(high) + 1)) if isinstance(low, int) else float(random.uniform(low, high))
        for key, (low, high) in ranges.items()
    }


def perturbed(
    count: int, radius: float, random: np.random.Generator, ranges: Mapping[str, tuple[float, float]] = LOCAL_RANGES
) -> list[Local]:
    """One draw from the whole ranges, and the rest from within `radius` of their widths around it."""
    first, near = draw(ranges, random), {}
    for key, (low, high) in ranges.items():
        reach = int((high - low) * radius) if isinstance(low, int) else (high - low) * radius
        near[key] = max(low, first[key] - reach), min(high, first[key] + reach)
    return [first, *(draw(near, random) for _ in range(count - 1))]


@dataclass(frozen=True)
class Report:
    """What a client sends back. The losses are on its validation data, before and after its training."""

    state: Tensors
    choice: int
    samples: int
    validation_samples: int
    global_loss: float
    personal_loss: float


def client_step(
    model: nn.Module, state: Tensors, local: Local, choice: int, train: Batch, validation: Batch, loss: Loss
) -> Report:
    def validated() -> float:
        with evaluating(model):
            return float(loss(model(validation[0]), validation[1]))

    model.load_state_dict(state)
    before = validated()
    for layer in model.modules():
        if isinstance(layer, nn.Dropout):
            layer.p = local["dropout"]
    rate, decay = 10 ** local["log10_lr"], 10 ** local["log10_weight_decay"]
    optimizer = torch.optim.SGD(model.parameters(), rate, local["momentum"], weight_decay=decay)
    count = max(1, len(train[0]) >> int(local["log2_batch_size"]))
    rows = (own for _ in range(int(local["epochs"])) for own in torch.randperm(len(train[0])).tensor_split(count))
    descend(model, optimizer, ((train[0][own], train[1][own]) for own in rows), loss, _CLIP)
    return Report(state_of(model), choice, len(train[0]), len(validation[0]), before, validated())


class FedEx:
    """The server: shared weights, and a distribution over local settings. With one of those it is plain FedAvg."""

    def __init__(
        self, model: nn.Module, candidates: list[Local], server: Local, schedule: Schedule = "aggressive"
    ) -> None:
        self.state, self.candidates, self.server, self.schedule = state_of(model), candidates, server, schedule
        self.theta = torch.full((len(candidates),), 1 / len(candidates), dtype=torch.double)
        self.velocity = {name: torch.zeros_like(p) for name, p in model.named_parameters()}
        self.losses: list[float] = []
        self.squares, self.divergences = 0.0, 0
        self.scores = {"global": math.inf, "personalised": math.inf}

    def choose(self) -> int:
        """The index of the local settings for one client."""
        return int(torch.multinomial(self.theta, 1))

    def server_step(self, reports: list[Report]) -> None:
        """A round in which a client diverged scores worst, and moves nothing."""
        counts = np.array([report.validation_samples for report in reports])
        before, after = np.array([(report.global_loss, report.personal_loss) for report in reports]).T
        scores = np.array([before, after]) @ counts / counts.sum()
        self.scores = dict(
            zip(self.scores, map(float, scores if np.isfinite(scores).all() else [math.inf] * 2), strict=True)
        )
        if np.isfinite(scores).all():
            self._aggregate(reports)
            shares = torch.tensor(counts * (after - self._baseline()) / counts.sum())
            choices = torch.tensor([report.choice for report in reports])
            self._move(torch.zeros_like(self.theta).index_add_(0, choices, shares) / self.theta)
            self.losses.append(self.scores["personalised"])
        else:
            self.divergences += 1

    def _aggregate(self, reports: list[Report]) -> None:
        mean, server = mean_state([r.state for r in reports], [r.samples for r in reports]), self.server
        rate = 10 ** server["log10_lr"] * (1 - 10 ** server["log10_decay"]) ** len(self.losses)
        for name, velocity in self.velocity.items():
            self.velocity[name] = (
                server["momentum"] * velocity.to(mean[name]) + mean[name] - self.state[name].to(mean[name])
            )
            mean[name] = self.state[name].to(mean[name]) + rate * self.velocity[name]
        self.state = mean

    def _baseline(self) -> float:
        """Equation 3.14: the earlier rounds' losses, discounted."""
        weights = self.server["discount"] ** np.arange(len(self.losses))[::-1]
        return float(np.average(self.losses, weights=weights)) if self.losses else 0.0

    def _move(self, gradient: torch.Tensor) -> None:
        largest = float(gradient.abs().max())
        self.squares += largest**2
        if scale := {"constant": 1, "adaptive": math.sqrt(self.squares), "aggressive": largest}[self.schedule]:
            self.theta = exponentiated(self.theta, math.sqrt(2 * math.log(len(self.theta))) / scale * gradient)
