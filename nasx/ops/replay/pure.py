"""Replays of a function that needs no gradients and has no state."""

from collections.abc import Callable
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
            return list(map(self.function, tensors))
        before, self._kind = self._kind, ([(own.shape, own.dtype) for own in tensors], arithmetic())
        if before == self._kind != self._recorded:
            self._recorded, self._inputs, function = self._kind, [own.clone() for own in tensors], self.function
            inputs = self._inputs

            def each() -> list[Tensor]:
                return list(map(function, inputs))

            self._recording = Recording(each) if rehearsed(each) else None
        if self._recording is None or self._kind != self._recorded:
            return list(map(self.function, tensors))
        torch._foreach_copy_(self._inputs, tensors)
        return self._recording.replay()
