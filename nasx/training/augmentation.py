"""Augmenting a whole batch at once, on its device."""

from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, NonNegativeInt
from torch import Tensor

from nasx.core.settings import Settings


class Augmentation(Settings):
    """Each sample is changed by itself. The targets of a dense task are rolled and turned with their inputs."""

    shift: NonNegativeInt = 0
    """The farthest that it moves along each axis."""
    stretch: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The largest share by which it is played faster or slower along the last axis."""
    roll: tuple[NonNegativeInt, ...] = ()
    """The axes, counted from 0, around which it moves by any distance."""
    flip: bool = False
    """Mirror the last axis."""
    transpose: bool = False
    """Swap the last two axes."""
    cutout: NonNegativeInt = 0
    """The side of a box that is blanked."""
    mixup: NonNegativeFloat = 0.0
    """The parameter of the beta distribution by which it is blended with another sample."""

    def __call__(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """x is (batch, channels, *size) and standardised, so zero is its mean."""
        if self == _NONE:
            return x, y
        size, each, dense = x.shape[2:], (len(x), *[1] * (x.dim() - 1)), y.dim() == x.dim()

        def draw(count: int) -> Tensor:
            return torch.randint(count, each, device=x.device)

        places = [torch.arange(n, device=x.device).view(-1, *[1] * (len(size) - 1 - i)) for i, n in enumerate(size)]
        if self.stretch:
            x = _read_at(x, places[-1] * (1 + self.stretch * (2 * torch.rand(each, device=x.device) - 1)))
        if self.shift:
            x = F.pad(x, [self.shift] * 2 * len(size))
            for dim, (n, place) in enumerate(zip(size, places, strict=True), 2):
                x = x.gather(dim, (place + draw(2 * self.shift + 1)).expand(*x.shape[:dim], n, *x.shape[dim + 1 :]))
        for axis in self.roll:
            index = (places[axis] + draw(size[axis])) % size[axis]
            x, y = x.gather(2 + axis, index.expand_as(x)), y.gather(2 + axis, index.expand_as(y)) if dense else y
        for wanted, turned in ((self.flip, lambda v: v.flip(-1)), (self.transpose, lambda v: v.mT)):
            if wanted:
                chosen = draw(2) == 1
                x, y = torch.where(chosen, turned(x), x), torch.where(chosen, turned(y), y) if dense else y
        if self.cutout:
            inside = torch.ones((), dtype=torch.bool, device=x.device)
            for n, place in zip(size, places, strict=True):
                offset = place - draw(n) + self.cutout // 2
                inside = inside & (offset >= 0) & (offset < self.cutout)
            x = x.masked_fill(inside, 0)
        return x, y

    def blended(self, x: Tensor, y: Tensor) -> tuple[Tensor, list[tuple[Tensor, float]]]:
        """Mixup: the inputs, and the targets whose losses are to be added, with their weights."""
        if not self.mixup:
            return x, [(y, 1.0)]
        share = float(torch.distributions.Beta(self.mixup, self.mixup, validate_args=False).sample())
        return x.roll(1, 0).lerp_(x, share), [(y, share), (y.roll(1, 0), 1 - share)]


_NONE = Augmentation()


def _read_at(x: Tensor, places: Tensor) -> Tensor:
    """Between the steps of the last axis, and zero past its end."""
    padded, before = F.pad(x, (0, 2)), places.long().clamp_max(x.shape[-1]).expand_as(x)
    return padded.gather(-1, before).lerp_(padded.gather(-1, before + 1), places.frac())
