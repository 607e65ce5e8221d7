"""Whether a module does the same work every time, and whether it has been changed."""

import itertools
import operator
from typing import Any

from torch import nn
from torch.nn.modules import module as torch_module

from nasx.core.progress import Scheduled

_TORCHS = "activation batchnorm container conv dropout flatten instancenorm linear module normalization padding pooling"
# Anybody else's Python may count, draw or read something that a replay would never see.
_KNOWN = (
    *(f"torch.nn.modules.{name}" for name in (*_TORCHS.split(), "upsampling")),
    "torch.nn.utils.parametriz",
    "nasx.",
    "builtins",
)
_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")


class Snapshot:
    """Everything about a module that a recording has built in: all but the values in its tensors."""

    def __init__(self, root: nn.Module) -> None:
        modules = list(root.modules())
        hooks = [getattr(module, name) for module in modules[1:] for name in _HOOKS]
        hooks += [getattr(torch_module, f"_global{name}") for name in _HOOKS]
        self.repeats = not any(hooks) and all(map(_repeats, modules))
        """Whether its forward pass is a fixed sequence of operators."""
        self.parameters = dict(root.named_parameters())
        self._tensors = [*self.parameters.values(), *root.buffers()]
        self._tables = [table for m in modules for table in (vars(m), m._modules, m._parameters, m._buffers)] + hooks
        self._values, self._places = self._look()

    def is_current(self) -> bool:
        values, places = self._look()
        return (
            places == self._places and len(values) == len(self._values) and all(map(operator.is_, values, self._values))
        )

    def _look(self) -> tuple[list[Any], list[tuple[int, bool]]]:
        values = itertools.chain.from_iterable(map(dict.values, self._tables))
        return list(values), [(tensor.data_ptr(), tensor.requires_grad) for tensor in self._tensors]


def _repeats(module: nn.Module) -> bool:
    return (
        all(kind.__module__.startswith(_KNOWN) for kind in type(module).__mro__)
        and "forward" not in vars(module)
        and not isinstance(module, nn.SyncBatchNorm)
        and not (isinstance(module, Scheduled) and module.varies)
    )
