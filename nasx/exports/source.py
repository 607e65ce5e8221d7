"""A traced model as the source code of one nn.Module."""

import ast
import inspect
import itertools
import keyword
import re
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from torch import Tensor, fx, nn
from torch.nn.utils import parametrize

from nasx.ops.geometry import Conv
from nasx.surgery.sites import clone

_STANDARD = {"torch": "torch", "inf": "torch.inf", "nan": "torch.nan", "device": "torch.device"}


@dataclass
class Source:
    """The bodies of __init__ and forward, and the state_dict that goes with them."""

    layers: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    tensors: dict[str, Tensor] = field(default_factory=dict)


class _LayerTracer(fx.Tracer):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.proxy_buffer_attributes = True
        self.layers = {module for module in model.modules() if _constructor(module)}

    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return m in self.layers

    def call_module(self, m: nn.Module, forward: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return args[0] if type(m) in (nn.Identity, nn.Dropout) else super().call_module(m, forward, args, kwargs)


def trace_layers(model: nn.Module) -> fx.GraphModule:
    """The model as calls of torch.nn's own layers, with weight norm and the like folded into the weights."""
    model = clone(model)
    for module in list(model.modules()):
        if parametrize.is_parametrized(module):
            # remove_parametrizations would edit the class, which the copy shares with the original.
            values = {name: getattr(module, name) for name in module.get_submodule("parametrizations")._modules}
            module.__class__ = parametrize.type_before_parametrizations(module)
            del module.parametrizations
            for name, value in values.items():
                module.register_parameter(name, nn.Parameter(value.detach()))
    return fx.GraphModule(model, _LayerTracer(model).trace(model))


def write_source(traced: fx.GraphModule) -> Source:
    """Raises NotImplementedError if the graph calls anything from outside torch."""
    source, names = Source(), dict[str, str]()
    for node in traced.graph.nodes:
        node.type = None
        if node.op in ("call_module", "get_attr"):
            if node.target not in names:
                names[node.target] = _declare(source, node.target, attrgetter(node.target)(traced), set(names.values()))
            node.target = names[node.target]
    code, variables = traced.graph.python_code("self"), _variables(traced.graph)
    function = ast.parse(code.src).body[-1]
    assert isinstance(function, ast.FunctionDef)
    for statement in function.body:
        words = [word for word in ast.walk(statement) if isinstance(word, ast.Name)]
        for word in words:
            if word.id in code.globals and word.id not in _STANDARD and word.id not in variables:
                raise NotImplementedError(f"it calls {word.id}")
            word.id = variables.get(word.id) or _STANDARD.get(word.id, word.id)
        # fx frees each value with `name = None`, and gives each attribute a variable first.
        line = ast.unparse(statement)
        if not line.endswith(" = None") and not re.match(r"self\.\w+ = ", line):
            source.steps.append(line)
    return source


def _variables(graph: fx.Graph) -> dict[str, str]:
    """Reuse a variable once its value is dead, so that a chain of layers reads x = layer(x)."""
    order = {node: index for index, node in enumerate(graph.nodes)}
    names, busy_until = {}, dict[int, int]()
    for node, index in order.items():
        if node.op == "get_attr":
            names[node.name] = f"self.{node.target}"
            continue
        slot = next(n for n in itertools.count() if busy_until.get(n, -1) <= index)
        busy_until[slot] = max((order[user] for user in node.users), default=index)
        names[node.name] = f"x{slot or ''}"
    return names


def _declare(source: Source, path: str, value: Any, taken: set[str]) -> str:
    name = re.sub(r"\W", "_", path.removeprefix("network."), flags=re.ASCII)
    while name in taken or keyword.iskeyword(name) or not name[0].isalpha() or hasattr(nn.Module(), name):
        name = f"layer_{name}"
    if isinstance(value, Tensor):
        source.layers.append(f'self.register_buffer("{name}", torch.empty({tuple(value.shape)}, dtype={value.dtype}))')
        source.tensors[name] = value
    elif constructor := _constructor(value):
        source.layers.append(f"self.{name} = {constructor}")
        source.tensors |= value.state_dict(prefix=f"{name}.")
    else:
        raise NotImplementedError(f"it holds a {type(value).__name__}")
    return name


def _constructor(module: nn.Module) -> str | None:
    """The call that makes this layer, if it is one of torch.nn's that can be read back from its attributes."""
    kind = type(module)
    if (
        getattr(nn, kind.__name__, None) is not kind
        or isinstance(module, nn.Sequential | nn.RNNBase)
        or module._modules
    ):
        return None
    arguments = []
    for name, parameter in list(inspect.signature(kind.__init__).parameters.items())[1:]:
        if name in ("device", "dtype", "args", "kwargs"):
            continue
        if not hasattr(module, name) and parameter.default is parameter.empty:
            return None
        value = getattr(module, name, parameter.default)
        if name == "bias" and not isinstance(value, bool):
            value = value is not None
        if isinstance(value, Tensor):
            return None
        if isinstance(module, Conv) and isinstance(value, tuple) and len(set(value)) == 1:
            value = value[0]
        if parameter.default is parameter.empty:
            arguments.append(repr(value))
        elif value != parameter.default:
            arguments.append(f"{name}={value!r}")
    return f"nn.{kind.__name__}({', '.join(arguments)})"
