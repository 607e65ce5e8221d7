"""Sequences whose ends are filled with NaN, as the UCR archive's are."""

from dataclasses import replace

import numpy as np

from nasx.data.rows import held, mapped, spans
from nasx.data.samples import Samples

_FEWEST_PADDED = 0.05


def with_lengths(samples: Samples, time_axis: int, expected: bool) -> Samples:
    """With `lengths` in place of the NaN. Unless they are `expected`, a few short samples count as missing values."""
    x = samples.x
    if x.dtype.kind != "f" or x.ndim > 3 or getattr(x, "identity", None):
        return samples
    lengths = np.concatenate([_lengths(x[part], time_axis) for part in spans(x)])
    padded = (lengths < x.shape[time_axis]).sum()
    if lengths.min() == 0 or padded < (
        1 if expected or samples.lengths is not None else max(2, _FEWEST_PADDED * len(x))
    ):
        return samples

    def filled(batch: np.ndarray) -> np.ndarray:
        steps = np.moveaxis(batch, time_axis, 1).copy()
        steps[np.arange(steps.shape[1]) >= _lengths(batch, time_axis)[:, None]] = 0
        return np.moveaxis(steps, 1, time_axis)

    lengths = lengths if samples.lengths is None else np.minimum(lengths, samples.lengths)
    return replace(samples, x=held(mapped(x, filled)), lengths=lengths)


def _lengths(batch: np.ndarray, time_axis: int) -> np.ndarray:
    empty = np.isnan(np.moveaxis(batch, time_axis, 1)).reshape(len(batch), batch.shape[time_axis], -1).all(2)
    return empty.shape[1] - np.logical_and.accumulate(empty[:, ::-1], 1).sum(1)
