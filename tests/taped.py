"""A CUDA graph's stand-in for a CPU: it repeats the recorded operators on the recorded memory, and no Python."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from nasx.ops import matmul, timing
from nasx.ops.replay import passes, pure, recording

# On a GPU, these wait for it or copy from the host.
WAITING = {"_local_scalar_dense", "nonzero", "equal", "lift_fresh"}


def tensors(values):
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


class Tape(TorchDispatchMode):
    def __init__(self, function, after=None):
        super().__init__()
        self.calls, self.before = [], {}
        with torch.random.fork_rng([]), self:
            self.result = function()
        # Recording runs nothing.
        for storage, content in self.before.values():
            storage.copy_(content)

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        for storage in (tensor.untyped_storage() for tensor in tensors([arguments, keywords])):
            if storage.data_ptr() not in self.before:
                self.before[storage.data_ptr()] = storage, storage.clone()
        result = operator(*arguments, **keywords or {})
        self.calls.append((operator, *aliases((arguments, keywords or {}, result))))
        return result

    @torch.no_grad()
    @torch.autocast("cpu", enabled=False)
    def replay(self):
        for operator, arguments, keywords, result in self.calls:
            if not operator.is_view and torch.Tag.inplace_view not in operator.tags:
                for kept, new in zip(tensors(result), tensors(operator(*arguments, **keywords)), strict=True):
                    kept.copy_(new)
        return self.result


def aliases(values):
    return torch.utils._pytree.tree_map_only(torch.Tensor, lambda tensor: tensor.data, values)


def rehearsed(function):
    calls = Tape(function).calls
    assert not [operator for operator, *_ in calls if torch.Tag.cudagraph_unsafe in operator.tags]
    # A scalar is passed to its kernel by value.
    return not any(
        operator.overloadpacket.__name__ in WAITING and not (isinstance(result, torch.Tensor) and not result.dim())
        for operator, _, _, result in calls
    )


def stand_in(monkeypatch):
    monkeypatch.setattr(recording, "_is_on_this_gpu", lambda x: True)
    monkeypatch.setattr(matmul, "_onednn_is_better", lambda: False)
    for module in (passes, pure, timing):
        monkeypatch.setattr(module, "Recording", Tape)
        monkeypatch.setattr(module, "rehearsed", rehearsed)
