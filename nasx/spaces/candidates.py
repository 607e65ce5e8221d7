"""Kernel sizes and dilations that suit the size of a layer's input."""

import itertools

from nasx.ops.aggregated import PerAxis
from nasx.ops.geometry import per_axis

_SIZES = {1: (3, 5, 9), 2: (3, 5), 3: (3,)}
_DILATION_STEPS = 3


def fitting_candidates(
    size: tuple[int, ...], sizes: list[PerAxis] | None, dilations: list[PerAxis] | None
) -> list[tuple[PerAxis, PerAxis]]:
    """Every pair of a size and a dilation. Those not given follow each axis: the widest spans about half of it."""
    if sizes is None:
        sizes = [compact(tuple(min(k, n | 1) for n in size)) for k in _SIZES[len(size)]]
    if dilations is not None:
        return list(dict.fromkeys(itertools.product(sizes, dilations)))
    widest = [max(per_axis(k, len(size))[dim] for k in sizes) for dim in range(len(size))]
    most = [max(2, min(n / 2 / max(k - 1, 1), 64)) for n, k in zip(size, widest, strict=True)]
    steps = [tuple(round(top ** (step / (_DILATION_STEPS - 1))) for top in most) for step in range(_DILATION_STEPS)]
    pairs = []
    for k, step in itertools.product(sizes, steps):
        axes = zip(per_axis(k, len(size)), step, size, strict=True)
        pairs.append((k, compact(tuple(d if 0 < d * (taps - 1) < n else 1 for taps, d, n in axes))))
    return list(dict.fromkeys(pairs))


def compact(values: tuple[int, ...]) -> PerAxis:
    return values[0] if len(set(values)) == 1 else values
