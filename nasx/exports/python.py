"""The model as one readable Python file, with its weights beside it."""

import runpy
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor

from nasx.core.errors import NasxError
from nasx.exports.programs import description, trace
from nasx.exports.source import Source, trace_layers, write_source
from nasx.tasks.predictor import Predictor
from nasx.tasks.task import Task

_FIRST_LINE = '"""A network found by nasx. It needs only torch, safetensors and the weights file beside it.'
_TEMPLATE = '''{first_line}

predict(x) takes raw inputs of shape INPUT_SHAPE, where None is any length. load() gives the nn.Module.
"""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

INPUT_SHAPE = {input_shape!r}
LABELS = {labels!r}
WEIGHTS = Path(__file__).with_name({weights!r})


class Model(nn.Module):
    """Raw float32 inputs to {outputs}."""

    def __init__(self):
        super().__init__()
        {layers}

    def forward(self, x):
        if x.dim() != len(INPUT_SHAPE) or any(n not in (None, m) for n, m in zip(INPUT_SHAPE, x.shape)):
            raise ValueError(f"Expected inputs of shape {{INPUT_SHAPE}}, not {{list(x.shape)}}.")
        {steps}


def load(weights=WEIGHTS):
    model = Model()
    model.load_state_dict(load_file(weights))
    return model.eval()


@torch.no_grad()
def {function}(x, model=None, batch_size=64):
    model = model or load()
    x = torch.as_tensor(x, dtype=torch.float32)
    return torch.cat([model(batch) for batch in x.split(batch_size)]).numpy()
'''
_PREDICT = """

def predict(x, model=None, batch_size=64):
    probabilities = predict_proba(x, model, batch_size)
    return {decision}
"""


def check_replaceable(path: Path) -> None:
    if path.exists() and not path.read_bytes().startswith(_FIRST_LINE.encode()):
        raise NasxError(f"{path} exists and is not an export of nasx. Choose another --out.")


def write(model: Predictor, task: Task, example: Tensor, path: Path) -> None:
    source, weights = _source(model, task, example), path.with_suffix(".weights.safetensors")
    continuous = task.targets == "continuous"
    text = _TEMPLATE.format(
        first_line=_FIRST_LINE,
        weights=weights.name,
        outputs="targets in their own units" if continuous else "probabilities",
        function="predict" if continuous else "predict_proba",
        layers="\n        ".join(source.layers),
        steps="\n        ".join(source.steps),
        **description(task),
    )
    if task.labels:
        keep = ", keepdims=True" * (task.target_channels != "none")
        text = text.replace("import torch\n", "import numpy as np\nimport torch\n", 1)
        text += _PREDICT.format(decision=f"np.array(LABELS)[probabilities.argmax({task.class_axis}{keep})]")
    elif not continuous:
        text += _PREDICT.format(decision="(probabilities > 0.5).astype(int)")
    path.write_text(text, encoding="utf-8")
    save_file({name: tensor.detach().contiguous().clone() for name, tensor in source.tensors.items()}, weights)


def _source(model: Predictor, task: Task, example: Tensor) -> Source:
    """Layer by layer if torch.fx can follow the model, or else operator by operator."""
    try:
        return write_source(trace_layers(model))
    except (NotImplementedError, RuntimeError, TypeError, ValueError, AssertionError, AttributeError):
        module = trace(model, task, example).module(check_guards=False)
    assert isinstance(module, torch.fx.GraphModule)
    module.graph.set_codegen(torch.fx.graph.CodeGen())
    output = module.graph.output_node()
    output.args = (output.all_input_nodes[0],)
    try:
        return write_source(module)
    except NotImplementedError as error:
        raise NasxError(f"This network cannot be written as plain torch code: {error}. Use --format pt2.") from None


def read(path: Path) -> Callable[[np.ndarray], np.ndarray]:
    names = runpy.run_path(str(path))
    with torch.random.fork_rng([]):
        model = names["load"]()
    return lambda x: model(torch.from_numpy(x)).detach().numpy()
