"""Augmenting a whole batch at once, on its device."""

import torch
import torch.nn.functional as F
from pydantic import NonNegativeInt
from torch import Tensor

from nasx.core.settings import Settings


class Augmentation(Settings):
    """For each sample: move it by up to `shift` along every axis, mirror the last axis, and blank a box."""

    shift: NonNegativeInt = 0
    flip: bool = False
    cutout: NonNegativeInt = 0

    def __call__(self, x: Tensor) -> Tensor:
        """x is (batch, channels, *size) and standardised, so zero is its mean."""

        def draw(count: int) -> Tensor:
            return torch.randint(count, (len(x), *[1] * (x.dim() - 1)), device=x.device)

        size = x.shape[2:]
        places = [torch.arange(n, device=x.device).view(-1, *[1] * (len(size) - 1 - i)) for i, n in enumerate(size)]
        if self.shift:
            x = F.pad(x, [self.shift] * 2 * len(size))
            for dim, (n, place) in enumerate(zip(size, places, strict=True), 2):
                x = x.gather(dim, (place + draw(2 * self.shift + 1)).expand(*x.shape[:dim], n, *x.shape[dim + 1 :]))
        if self.flip:
            x = torch.where(draw(2) == 1, x.flip(-1), x)
        if self.cutout:
            inside = torch.ones((), dtype=torch.bool, device=x.device)
            for n, place in zip(size, places, strict=True):
                offset = place - draw(n) + self.cutout // 2
                inside = inside & (offset >= 0) & (offset < self.cutout)
            x = x.masked_fill(inside, 0)
        return x
