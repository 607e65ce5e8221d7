"""What a look at a few training samples shows about their kind."""

import numpy as np
from torch import Tensor

from nasx.tasks.problem import Problem
from nasx.tasks.task import inner_axes

_SAMPLES = 64


def is_rough(problem: Problem, order: int = 0) -> bool:
    """Whether the neighbouring steps of a signal, or of its differences of some order, are mostly unrelated."""
    x = inner_axes(_excerpt(problem)[0], problem.task.input_channels).double().diff(order)
    rough = x.diff().square().nanmean(2) > (x - x.nanmean(2, keepdim=True)).square().nanmean(2)
    return bool(rough.double().mean() > 0.5)


def periodic_axes(problem: Problem) -> list[int]:
    """The axes along which a target field runs on from its last point into its first."""
    y = _excerpt(problem)[1].double()
    y = y - y.nanmean(0)

    def power(values: Tensor) -> float:
        return float(values.square().nanmean())

    def wraps(field: Tensor) -> bool:
        seam, beside = power(field[0] - field[-1]), power(field[0] - field[1]) + power(field[-1] - field[-2])
        # Ends that are held fixed meet too, and in noise no step stands out.
        return seam <= beside and 4 * seam < power(field[0]) > power(field) / 4

    return [axis for axis, n in enumerate(y.shape[2:]) if n >= 8 and wraps(y.movedim(2 + axis, 0))]


def _excerpt(problem: Problem) -> tuple[Tensor, Tensor]:
    return problem.train.batch(np.unique(np.linspace(0, len(problem.train) - 1, _SAMPLES).astype(int)))
