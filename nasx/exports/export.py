"""Write an export, and keep it only if it predicts what the run predicts."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from nasx.core.errors import NasxError, suggest
from nasx.core.files import staged
from nasx.exports import programs, python
from nasx.tasks.predictor import Predictor
from nasx.tasks.task import Task, inner_axes

TOLERANCE = 1e-4


@dataclass(frozen=True)
class Format:
    suffix: str
    write: Callable[[Predictor, Task, Tensor, Path], None]
    read: Callable[[Path], Callable[[np.ndarray], np.ndarray]]


FORMATS = {
    "onnx": Format(".onnx", programs.write_onnx, programs.read_onnx),
    "pt2": Format(".pt2", programs.write_pt2, programs.read_pt2),
    "python": Format(".py", python.write, python.read),
}


def destination(path: Path, name: str | None) -> tuple[Path, Format]:
    """The file and its format, either of which implies the other. A folder gets a file named `model`."""
    by_suffix = {format.suffix: format for format in FORMATS.values()}
    if name is not None and name not in FORMATS:
        raise NasxError(f"Unknown format {name}. {suggest(name, FORMATS)}")
    format = FORMATS[name] if name else by_suffix.get(path.suffix)
    if format is None:
        raise NasxError(f"Cannot tell the format from {path}. End it in {', '.join(by_suffix)}, or give --format.")
    if path.is_dir() or not path.suffix:
        path /= f"model{format.suffix}"
    if path.suffix != format.suffix:
        raise NasxError(f"A {name} export must end in {format.suffix}, which {path} does not.")
    return path, format


def export(
    model: Predictor, task: Task, path: Path, format_name: str | None, predict: Callable[[np.ndarray], np.ndarray]
) -> float:
    path, format = destination(path, format_name)
    if path.suffix == ".py":
        python.check_replaceable(path)
    # A run holds none of the data, so the check draws inputs with the same means and spreads.
    longer = [(2, 3 * task.signature.size[0])] * task.ragged
    checks = [_likely_inputs(task, batch, steps) for batch, steps in ((1, None), (5, None), (2, 7), *longer)]
    with staged(path) as draft:
        format.write(model, task, _likely_inputs(task, 3, None), draft)
        exported = format.read(draft)
        difference = max(_difference(exported(x.numpy()), predict(x.numpy())) for x in checks)
        if not difference <= TOLERANCE:
            raise NasxError(f"The export differs from predict by {difference:.2g}, so {path} was not written.")
    return difference


def _difference(actual: np.ndarray, expected: np.ndarray) -> float:
    """Absolute for probabilities and small values, and relative for large ones, which float32 holds more coarsely."""
    if actual.shape != expected.shape:
        return np.inf
    return float(np.nan_to_num(np.abs(actual - expected).max() / max(1, np.abs(expected).max()), nan=np.inf))


def _likely_inputs(task: Task, batch: int, steps: int | None) -> Tensor:
    shape = [batch, *task.input_shape]
    if steps and task.time_axis:
        shape[task.time_axis] = steps
    generator = torch.Generator().manual_seed(batch)
    if task.input_scale is None:
        values = torch.tensor(task.labels if task.tokens else (0, 1), dtype=torch.float32)
        x = values[torch.randint(len(values), shape, generator=generator)]
    else:
        view = inner_axes(x := torch.randn(shape, generator=generator), task.input_channels)
        mean, std = task.input_scale.like(view)
        view.mul_(std).add_(mean)
    if task.ragged:
        view = inner_axes(x, task.input_channels)
        view[1:, :, (view.shape[2] + 1) // 2 :] = torch.nan
    return x
