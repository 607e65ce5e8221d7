"""The model as a traced program: torch's .pt2, and ONNX made from it."""

import json
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.export import Dim, ExportedProgram

from nasx.core.errors import NasxError, import_extra
from nasx.tasks.predictor import Predictor
from nasx.tasks.task import Task


def description(task: Task) -> dict[str, Any]:
    """What a reader of the export needs to know. None stands for an axis of any length."""
    shape = [None if axis in (0, task.time_axis) else n for axis, n in enumerate((0, *task.input_shape))]
    return {"kind": task.kind, "input_shape": shape, "labels": list(task.labels) if task.labels else None}


def trace(model: Predictor, task: Task, example: Tensor) -> ExportedProgram:
    free = {axis: Dim.DYNAMIC for axis in (0, task.time_axis) if axis is not None}
    with _tracing("torch.export"):
        return torch.export.export(model, (example,), dynamic_shapes=(free,))


def write_pt2(model: Predictor, task: Task, example: Tensor, path: Path) -> None:
    program = trace(model, task, example)
    for node in program.graph.nodes:
        # These hold paths on the author's machine.
        node.meta.pop("stack_trace", None)
    torch.export.save(program, path, extra_files={key: json.dumps(value) for key, value in description(task).items()})


def read_pt2(path: Path) -> Callable[[np.ndarray], np.ndarray]:
    with _tracing("torch.export"):
        module = torch.export.load(path).module()
    return lambda x: module(torch.from_numpy(x)).detach().numpy()


def write_onnx(model: Predictor, task: Task, example: Tensor, path: Path) -> None:
    for package in ("onnxscript", "onnxruntime"):
        import_extra(package, "onnx")
    names = {axis: name for axis, name in ((0, "batch"), (task.time_axis, "steps")) if axis is not None}
    output = "targets" if task.targets == "continuous" else "probabilities"
    with _tracing("The ONNX exporter"):
        program = torch.onnx.export(
            model, (example,), input_names=["x"], output_names=[output], dynamic_shapes=(names,), verbose=False
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.model.metadata_props.update({key: json.dumps(value) for key, value in description(task).items()})
    program.save(path)


def read_onnx(path: Path) -> Callable[[np.ndarray], np.ndarray]:
    session = import_extra("onnxruntime", "onnx").InferenceSession(path, providers=["CPUExecutionProvider"])
    return lambda x: session.run(None, {"x": x})[0]


@contextmanager
def _tracing(tool: str) -> Iterator[None]:
    """The exporters warn at length about their own insides. What matters, the comparison afterwards finds."""
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (RuntimeError, ValueError) as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise NasxError(f"{tool} cannot trace this network: {cause}") from error
    finally:
        logging.disable(disabled)
