"""A sparse convolution on an input of known size: the form that every method of the engine computes.

    y[b, o, p] = sum over i, t of taps[t, o, i] * x[b, i, p * stride + offsets[t]]

along each axis, with x zero outside its bounds. `taps` has one leading axis for each spatial axis.
"""

import functools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

_IN_USE: list[list[object]] = []


@dataclass(frozen=True)
class Axis:
    size: int
    offsets: tuple[int, ...]
    stride: int
    outputs: int

    @property
    def span(self) -> int:
        """The number of outputs before striding."""
        return (self.outputs - 1) * self.stride + 1

    @property
    def spacing(self) -> int:
        """The largest dilation whose grid holds every tap."""
        return math.gcd(*(offset - self.offsets[0] for offset in self.offsets)) or 1

    @property
    def extent(self) -> int:
        return self.offsets[-1] - self.offsets[0]

    @property
    def margins(self) -> tuple[int, int]:
        """How far the taps read before the start of the input and past its end."""
        return -self.offsets[0], self.span + self.offsets[-1] - self.size

    @property
    def period(self) -> int:
        """The shortest circular convolution that equals this one. Both margins share the same zeros."""
        return max(self.size + max(0, *self.margins), self.span)


Stencil = tuple[Axis, ...]


def constant[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Cache tensors that depend only on shapes. They must stay usable in autograd whoever asks first."""
    cached = functools.lru_cache(maxsize=512)(torch.inference_mode(False)(function))

    @functools.wraps(function)
    def look_up(*arguments: P.args, **keywords: P.kwargs) -> T:
        value = cached(*arguments, **keywords)  # type: ignore[arg-type]
        for used in _IN_USE:
            used.append(value)
        return value

    return look_up


@contextmanager
def constants_in_use() -> Iterator[list[object]]:
    """Those that are asked for inside, for whoever needs their memory after the cache has let go of it."""
    _IN_USE.append(used := list[object]())
    try:
        yield used
    finally:
        _IN_USE.pop()
