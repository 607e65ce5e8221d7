"""What a network has to be told about a task."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Signature:
    """Inputs are (batch, channels, *size). Outputs are (batch, outputs), or (batch, outputs, *size) if dense."""

    channels: int
    size: tuple[int, ...]
    outputs: int
    dense: bool = False
    causal: bool = False
    notes: int = 0
    """How many of the last channels only say where a sample ends, or what standardising took from it."""

    @property
    def dims(self) -> int:
        return len(self.size)
