"""A module's forward and backward passes as two replays, which give exactly what running them would."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from nasx.ops.first_order import first_order
from nasx.ops.replay.recording import Recording, arithmetic, eager, may_record, rehearsed
from nasx.ops.replay.snapshot import Snapshot

_MOST_SHAPES = 16
_REPLAYS: weakref.WeakKeyDictionary[nn.Module, "_Replays"] = weakref.WeakKeyDictionary()


def replayed[Forward: Callable[..., Any]](forward: Forward) -> Forward:
    """For a `forward` of one tensor. On a GPU, it is recorded once a shape that has been trained on comes again."""

    @functools.wraps(forward)
    def maybe_replay(module: nn.Module, x: Tensor) -> Any:
        if not (may_record(x) and torch.is_grad_enabled()) or parametrize._cache_enabled:
            return forward(module, x)
        replays = _REPLAYS.get(module)
        if replays is None or (replays.snapshot.repeats and not replays.snapshot.is_current()):
            replays = _REPLAYS[module] = _Replays(module)
        return replays.run(_Bare(module, forward), x) if replays.snapshot.repeats else forward(module, x)

    return maybe_replay  # type: ignore[return-value]


class ReplayedSequential(nn.Sequential):
    forward = replayed(nn.Sequential.forward)


class _Bare:
    """A module's own pass: without its hooks, and with no replays of its parts."""

    def __init__(self, module: nn.Module, forward: Callable[[nn.Module, Tensor], Any]) -> None:
        self.module, self.forward = module, forward

    def __call__(self, x: Tensor) -> Any:
        device = x.device.type
        # A cast that autocast kept would hold the weights of this moment for ever.
        with eager(), torch.autocast(device, enabled=torch.is_autocast_enabled(device), cache_enabled=False):
            return self.forward(self.module, x)

    def with_tensors(self, tensors: dict[str, Tensor], x: Tensor) -> Tensor:
        holder = nn.ModuleDict({"held": self.module})
        holder.forward = self
        return torch.func.functional_call(holder, {f"held.{name}": own for name, own in tensors.items()}, x)


class _Replays:
    def __init__(self, module: nn.Module) -> None:
        self.snapshot, self.trained_on = Snapshot(module), set[Any]()
        self.trained = {name: p for name, p in self.snapshot.parameters.items() if p.requires_grad}
        self.passes: dict[Any, _Passes | None] = {}

    def run(self, bare: _Bare, x: Tensor) -> Any:
        kind = x.shape, x.stride(), x.dtype, x.requires_grad, arithmetic()
        if kind not in self.passes and kind in self.trained_on and len(self.passes) < _MOST_SHAPES:
            self.passes[kind] = _Passes.of(bare, self.trained, x)
        if (passes := self.passes.get(kind)) and passes.is_free:
            return _Replay.apply(passes, x, *self.trained.values())
        version, y = x._version, bare(x)
        if self.trained and isinstance(y, Tensor) and y.requires_grad and x._version == version:
            y.register_hook(functools.partial(self._went_back, kind, torch.empty_like(y, device="meta").stride()))
        return y

    def _went_back(self, kind: Any, strides: tuple[int, ...], error: Tensor | None) -> Tensor | None:
        self.trained_on.add(kind)
        if torch.is_grad_enabled():
            self.passes[kind] = None  # A replay would have no second derivative.
        # Kernels round by their layout, and a resumed run must not depend on which of its steps were replays.
        return _laid_out(error, strides)


class _Claim:
    """It lasts as long as a backward pass may still need what its forward pass saved."""


class _Passes:
    def __init__(self, bare: _Bare, trained: dict[str, Tensor], x: Tensor) -> None:
        self.x, self._claim = x, weakref.ref(_Claim())
        self.forward = Recording(lambda: bare.with_tensors(trained, x))
        self.error = torch.empty_like(self.forward.result)
        self.backward = Recording(
            lambda: _gradients(self.forward.result, [x, *trained.values()], self.error), after=self.forward
        )

    @classmethod
    def of(cls, bare: _Bare, trained: dict[str, nn.Parameter], x: Tensor) -> "_Passes | None":
        # Stand-ins share the parameters' memory, but not their hooks or their place in a graph of another stream.
        def stand_ins() -> dict[str, Tensor]:
            return {name: p.detach().requires_grad_() for name, p in trained.items()}

        def rehearse() -> Tensor:
            own, copies = stand_ins(), {name: buffer.clone() for name, buffer in bare.module.named_buffers()}
            y = bare.with_tensors(own | copies, source := _copy(x))
            _gradients(y, [source, *own.values()], torch.ones_like(y))
            return y

        try:
            return cls(bare, stand_ins(), _copy(x)) if _copy(x).stride() == x.stride() and rehearsed(rehearse) else None
        except torch.OutOfMemoryError:
            return None

    @property
    def is_free(self) -> bool:
        return self._claim() is None

    def claim(self) -> _Claim:
        self._claim = weakref.ref(claim := _Claim())
        return claim


class _Replay(torch.autograd.Function):
    """Results are copied out, as the next replay overwrites them."""

    @staticmethod
    def forward(ctx: Any, passes: _Passes, x: Tensor, *parameters: Tensor) -> Tensor:
        ctx.passes, ctx.claim = passes, passes.claim()
        ctx.save_for_backward(*parameters)
        passes.x.copy_(x)
        return passes.forward.replay().clone()

    @staticmethod
    @first_order
    def backward(ctx: Any, error: Tensor) -> tuple[Tensor | None, ...]:
        _ = ctx.saved_tensors  # Autograd's own checks: no weight has moved since, and the pass is not spent.
        ctx.passes.error.copy_(error)
        dx, *others = ctx.passes.backward.replay()
        copies = iter(torch._foreach_mul([own for own in others if own is not None], 1))
        if not torch._C._autograd._get_current_graph_task_keep_graph():
            ctx.claim = None
        return None, None if dx is None else dx.clone(), *(None if own is None else next(copies) for own in others)


def _gradients(y: Tensor, sources: list[Tensor], error: Tensor) -> list[Tensor | None]:
    """For the input and then the parameters, each of whose gradients is laid out as its optimizer wants it."""
    x, *parameters = sources
    with torch.autocast(y.device.type, enabled=False):
        found = torch.autograd.grad(y, sources[not x.requires_grad :], error, retain_graph=True, allow_unused=True)
    own = zip(found[x.requires_grad :], parameters, strict=True)
    return [found[0] if x.requires_grad else None, *(_laid_out(gradient, p.stride()) for gradient, p in own)]


def _laid_out(values: Tensor | None, strides: tuple[int, ...]) -> Tensor | None:
    if values is None or values.stride() == strides:
        return values
    return values.new_empty_strided(values.shape, strides).copy_(values)


def _copy(x: Tensor) -> Tensor:
    return x.detach().clone().requires_grad_(x.requires_grad)
