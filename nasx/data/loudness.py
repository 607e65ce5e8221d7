"""Which part of a sound to keep. Squeezing it, as other sequences are, would change its pitch."""

import torch.nn.functional as F
from torch import Tensor


def loudest_start(x: Tensor, length: int) -> Tensor:
    """For (batch, channels, steps) sounds, where each one's loudest stretch begins. NaN is silence."""
    # Whole numbers add up exactly, so every device and export finds the same stretch.
    totals = (x.nan_to_num().abs() * 2**15).long().sum(1, keepdim=True).cumsum(2)
    stretches = totals - F.pad(totals, (length, 0))[:, :, :-length]
    return (stretches.double().argmax(2, keepdim=True) + 1 - length).clamp_min(0)
