"""Samples as the user holds them, checked for what no task can use."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from nasx.core.errors import NasxError


@dataclass(frozen=True)
class Samples:
    """`name` is what messages call them. `lengths` counts the real steps of sequences padded at the end."""

    name: str
    x: np.ndarray
    y: np.ndarray | None = None
    groups: np.ndarray | None = None
    lengths: np.ndarray | None = None

    def __post_init__(self) -> None:
        check_inputs(self.x, f"x in {self.name}")
        for role, array in self._companions().items():
            if array.ndim == 0 or len(array) != len(self.x):
                raise NasxError(
                    f"In {self.name}, x has {len(self.x)} samples but {role} has {len(np.atleast_1d(array))}. "
                    "Their first axes must have the same length."
                )
            check_finite(array, f"{role} in {self.name}")

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: np.ndarray) -> "Samples":
        return replace(self, x=self.x[rows], **{role: array[rows] for role, array in self._companions().items()})

    def _companions(self) -> dict[str, Any]:
        arrays = {"y": self.y, "groups": self.groups, "lengths": self.lengths}
        return {role: array for role, array in arrays.items() if array is not None}


def check_inputs(x: np.ndarray, name: str) -> None:
    if x.dtype.kind not in "biuf":
        advice = "Give real and imaginary parts as two channels." if x.dtype.kind == "c" else "It must hold numbers."
        raise NasxError(f"{name} has type {x.dtype}. {advice}")
    if not 2 <= x.ndim <= 5 or x.size == 0:
        raise NasxError(f"{name} has shape {x.shape}. It must be (samples, channels, 1 to 3 axes), and not empty.")
    check_finite(x, name)


def check_finite(array: np.ndarray, name: str) -> None:
    largest = np.finfo(np.float32).max
    if array.dtype.kind != "f" or max(-array.min(), array.max()) <= largest:
        return
    rows = np.flatnonzero(~(np.abs(array) <= largest).reshape(len(array), -1).all(1))
    what = "NaN" if np.isnan(array[rows[0]]).any() else "an infinite value (or one too large for float32)"
    raise NasxError(
        f"{name} has {what} in sample {rows[0]}, and {len(rows)} of {len(array)} samples are affected. "
        "Fill in the values or drop those samples."
    )


def as_array(values: Any, name: str) -> np.ndarray:
    """An array from a tensor, a list, a pandas object or an array, with any text as str."""
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu()
        return (values.float() if values.dtype == torch.bfloat16 else values).numpy()
    try:
        array = np.asarray(values)
        if array.dtype == object:
            if any(value is None or value != value for value in array.flat):
                raise NasxError(f"{name} has missing values (None or NaN). Fill them in or drop those samples.")
            array = np.array(array.tolist())
    except NasxError:
        raise
    except (ValueError, TypeError):
        raise NasxError(f"The samples of {name} differ in shape or type. Pad or cut them to one shape.") from None
    return np.char.decode(array, "utf-8") if array.dtype.kind == "S" else array
