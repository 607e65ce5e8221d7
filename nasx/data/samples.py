"""Samples as the user holds them, checked for what no task can use."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from nasx.core.errors import NasxError
from nasx.data.collecting import stacked
from nasx.data.rows import Array, Rows, check_limits, fits, joined, most_held, subset
from nasx.data.settings import Channels, Form, Kind

Draw = Callable[[np.ndarray, np.random.Generator], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Samples:
    """`name` is what messages call them. `lengths` counts the real steps of sequences padded at the end."""

    name: str
    x: Array
    y: Array | None = None
    groups: np.ndarray | None = None
    lengths: np.ndarray | None = None
    draw: Draw | None = None
    """For training: x and y of these rows, randomly cropped or otherwise changed."""

    def __post_init__(self) -> None:
        check_inputs(self.x, f"x in {self.name}")
        for role, array in self._arrays().items():
            if array.ndim == 0 or len(array) != len(self.x):
                advice = " task.groups=false ignores the groups." * (role == "groups")
                raise NasxError(
                    f"In {self.name}, x has {len(self.x)} samples but {role} has {len(array) if array.ndim else 1}. "
                    f"Their first axes must have the same length.{advice}"
                )

    def __len__(self) -> int:
        return len(self.x)

    @property
    def in_memory(self) -> bool:
        return all(isinstance(array, np.ndarray) and fits(array) for array in (self.x, self.y) if array is not None)

    def read(self, rows: slice | np.ndarray) -> "Samples":
        return replace(self, draw=None, **{role: array[rows] for role, array in self._arrays().items()})

    def take(self, rows: np.ndarray) -> "Samples":
        """Like `read`, but what is too large stays where it is."""
        draw = self.draw
        taken: dict[str, Any] = {role: subset(a, rows) if a.ndim > 1 else a[rows] for role, a in self._arrays().items()}
        return replace(self, draw=draw and (lambda own, random: draw(rows[own], random)), **taken)

    def excerpt(self) -> "Samples":
        """As many as fit in memory, evenly spread. Of those that are slow to read, no more than a thousand."""
        if self.in_memory:
            return self
        each = 4 * sum(array.size for array in self._arrays().values()) // len(self)
        most = 1000 if getattr(self.x, "identity", None) else len(self)
        return self.read(
            np.linspace(0, len(self) - 1, min(most, len(self), max(2, most_held() // 8 // each))).astype(int)
        )

    def followed_by(self, other: "Samples") -> "Samples":
        y = None if self.y is None or other.y is None else joined(self.y, other.y)
        lengths = (
            None if self.lengths is None or other.lengths is None else np.concatenate([self.lengths, other.lengths])
        )
        return Samples(self.name, joined(self.x, other.x), y, None, lengths)

    def _arrays(self) -> dict[str, Any]:
        arrays = {"x": self.x, "y": self.y, "groups": self.groups, "lengths": self.lengths}
        return {role: array for role, array in arrays.items() if array is not None}


@dataclass(frozen=True)
class Data:
    """`kind` and `channels` are set where the source makes them certain."""

    train: Samples
    validation: Samples | None = None
    test: Samples | None = None
    final: Samples | None = None
    """What the final network trains on, where a benchmark prescribes more than `train`."""
    kind: Kind | None = None
    channels: Channels | None = None
    form: Form = field(default_factory=Form)
    vocabulary: int | None = None
    """How many tokens there are, if both the inputs and the targets are tokens."""
    generated: bool = False
    """Whether it stands in for a published data set."""


def check_inputs(x: Array, name: str) -> None:
    if x.dtype.kind not in "biuf":
        advice = "Give real and imaginary parts as two channels." if x.dtype.kind == "c" else "It must hold numbers."
        raise NasxError(f"{name} has type {x.dtype}. {advice}")
    if not 2 <= x.ndim <= 5 or x.size == 0:
        raise NasxError(f"{name} has shape {x.shape}. It must be (samples, channels, 1 to 3 axes), and not empty.")


def as_array(values: Any, name: str) -> Array:
    """From a tensor, a list, a pandas object or an array, with any text as str."""
    check_limits(getattr(values, "shape", ()), name)
    if isinstance(values, Rows):
        return values
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu()
        return (values.float() if values.dtype == torch.bfloat16 else values).numpy()
    if isinstance(values, list | tuple) and values and np.ndim(getattr(values[0], "shape", None) or 0):
        return stacked((as_array(sample, name)[...] for sample in values), name)  # type: ignore[index]
    try:
        array = np.asarray(values)
    except ValueError:
        return stacked((np.asarray(sample) for sample in values), name)
    if array.dtype == object:
        if any(value is None or (np.ndim(value) == 0 and value != value) for value in array.flat):
            raise NasxError(f"{name} has missing values (None or NaN). Fill them in or drop those samples.")
        items = array.tolist()
        array = np.array(items) if array.size == 0 or np.ndim(array.flat[0]) == 0 else as_array(items, name)  # type: ignore[assignment]
    return np.char.decode(array, "utf-8") if array.dtype.kind == "S" else array
