"""What a network with a second head returns while it trains."""

from typing import NamedTuple

from torch import Tensor


class WithAuxiliary(NamedTuple):
    """The loss is that of `outputs`, plus `weight` times that of `auxiliary`."""

    outputs: Tensor
    auxiliary: Tensor
    weight: float
