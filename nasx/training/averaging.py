"""An exponential moving average of a model, which takes its place when training ends."""

import torch
from torch import Tensor, nn

_EVERY = 4


class Average:
    """It reaches back about `span` of the training, and covers BatchNorm's statistics too."""

    def __init__(self, model: nn.Module, span: float, steps: int) -> None:
        self.steps, self.share = steps, min(1, _EVERY / (span * steps))
        self.start = steps * (1 - 5 * span)
        self.values = [value for value in model.state_dict().values() if value.is_floating_point()]
        self.means: list[Tensor] = []

    @torch.no_grad()
    def after(self, step: int) -> None:
        if step > self.start and (self.steps - step) % _EVERY == 0:
            self.means = self.means or [value.clone() for value in self.values]
            torch._foreach_lerp_(self.means, self.values, self.share)
        if step == self.steps:
            torch._foreach_copy_(self.values, self.means)

    def restore(self, means: list[Tensor]) -> None:
        self.means = [mean.to(value.device) for mean, value in zip(means, self.values, strict=False)]
