"""The device, and the precision used on it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, Literal

import torch

from nasx.core.errors import NasxError
from nasx.tasks.problem import Split

Precision = Literal["auto", "float32", "bfloat16", "float16"]


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype = torch.float32

    @classmethod
    def choose(cls, device: str = "auto", precision: Precision = "float32", continuous: bool = False) -> "Hardware":
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        kind, _, index = device.partition(":")
        if device != "cpu" and not (kind == "cuda" and (index or "0") in map(str, range(torch.cuda.device_count()))):
            raise NasxError(f"There is no device {device} here. Use auto, cpu, or cuda if torch sees a GPU.")
        if precision == "auto" and kind == "cuda":
            # bfloat16 keeps under three digits, too few to fit a field closely.
            coarse = not continuous and torch.cuda.is_bf16_supported(including_emulation=False)
            precision = "bfloat16" if coarse else "float16"
        return cls(torch.device(device), getattr(torch, "float32" if precision == "auto" else precision))

    def __str__(self) -> str:
        gpu = self.device.type == "cuda"
        name = torch.cuda.get_device_name(self.device) if gpu else f"CPU x {torch.get_num_threads()}"
        return f"{name}, {str(self.dtype).removeprefix('torch.')}"

    def autocast(self) -> torch.autocast:
        mixed = self.dtype != torch.float32
        return torch.autocast(self.device.type, self.dtype if mixed else None, enabled=mixed)

    def hold(self, split: Split) -> Split:
        """The split on the device, if it leaves plenty of room there."""
        if self.device.type == "cuda" and split.x.nbytes + split.y.nbytes < torch.cuda.mem_get_info(self.device)[0] / 4:
            return split.to(self.device)
        return split

    def random_state(self) -> list[torch.Tensor]:
        return [torch.get_rng_state(), *(torch.cuda.get_rng_state(gpu) for gpu in self._gpus)]

    def restore_random_state(self, states: list[torch.Tensor]) -> None:
        torch.set_rng_state(states[0])
        for gpu, state in zip(self._gpus, states[1:], strict=False):
            torch.cuda.set_rng_state(state, gpu)

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Repeatable randomness and arithmetic, leaving the caller's own as they were."""
        with torch.random.fork_rng(self._gpus), _deterministic() if self._gpus else nullcontext():
            torch.manual_seed(seed)
            yield

    @property
    def _gpus(self) -> list[torch.device]:
        return [self.device] if self.device.type == "cuda" else []


@contextmanager
def _deterministic() -> Iterator[None]:
    enabled, warns = torch.are_deterministic_algorithms_enabled(), torch.is_deterministic_algorithms_warn_only_enabled()
    options: Any = torch.utils.deterministic
    # That mode would also fill every new tensor, which nothing here reads before writing.
    fills, options.fill_uninitialized_memory = options.fill_uninitialized_memory, False
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(enabled, warn_only=warns)
        options.fill_uninitialized_memory = fills
