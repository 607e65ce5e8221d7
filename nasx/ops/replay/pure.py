"""Replays of a function that needs no gradients and has no state."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from nasx.ops.replay.recording import Recording, arithmetic, may_record, rehearsed


class EachReplayed:
    """`function` of each of several tensors. The results last until the next call, and the last shapes are recorded."""

    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        self.function, self._inputs = function, list[Tensor]()
        self._kind: Any = None
        self._recorded: Any = None
        self._recording: Recording[list[Tensor]] | None = None

    def __call__(self, tensors: list[Tensor]) -> list[Tensor]:
        if not tensors or not may_record(tensors[0]):
            return self._each(tensors)
        before, self._kind = self._kind, ([(own.shape, own.dtype) for own in tensors], arithmetic())
        if before == self._kind != self._recorded:
            self._recorded, self._inputs = self._kind, [own.clone() for own in tensors]
            each = partial(self._each, self._inputs)
            self._recording = Recording(each) if rehearsed(each) else None
        if self._recording is None or self._kind != self._recorded:
            return self._each(tensors)
        torch._foreach_copy_(self._inputs, tensors)
        return self._recording.replay()

    def _each(self, tensors: list[Tensor]) -> list[Tensor]:
        return list(map(self.function, tensors))
