"""The device, and the precision used on it."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, Literal

import torch

from nasx.core.errors import NasxError
from nasx.tasks.split import Split
from nasx.training.team import Team

Precision = Literal["auto", "float32", "tf32", "bfloat16", "float16"]


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: Precision = "float32"
    team: Team = Team()  # noqa: RUF009 (frozen)

    @classmethod
    def choose(
        cls, device: str = "auto", precision: Precision = "float32", continuous: bool = False, team: Team | None = None
    ) -> "Hardware":
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        if device == "cuda" and team and team.size > 1:
            device = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
        kind, _, index = device.partition(":")
        if device != "cpu" and not (kind == "cuda" and (index or "0") in map(str, range(torch.cuda.device_count()))):
            raise NasxError(f"There is no device {device} here. Use auto, cpu, or cuda if torch sees a GPU.")
        if team and index:
            torch.cuda.set_device(int(index))
        # TF32 and bfloat16 came with the same GPUs.
        recent = kind == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        if precision == "tf32" and not recent:
            raise NasxError("precision=tf32 needs a GPU that has it: Ampere or later.")
        if precision == "auto":
            # bfloat16 keeps under three digits, too few to fit a field closely.
            precision = "float32" if not recent else "tf32" if continuous else "bfloat16"
        return cls(torch.device(device), precision, team or Team())

    def __str__(self) -> str:
        gpu = self.device.type == "cuda"
        name = torch.cuda.get_device_name(self.device) if gpu else f"CPU x {torch.get_num_threads()}"
        return f"{name}, {self.precision}" + f", {self.team.size} processes" * (self.team.size > 1)

    def autocast(self) -> torch.autocast:
        mixed = self.precision in ("bfloat16", "float16")
        return torch.autocast(self.device.type, getattr(torch, self.precision) if mixed else None, enabled=mixed)

    def products(self) -> AbstractContextManager[None]:
        """Under mixed precision the transforms' results are rounded anyway, so a GPU uses TF32 for them too."""
        return gpu_precision("ieee" if self.precision == "float32" else "tf32") if self._gpus else nullcontext()

    def hold(self, split: Split) -> None:
        """Keep the split on the device, if it leaves plenty of room there."""
        if self._gpus:
            split.hold_on(self.device, torch.cuda.mem_get_info(self.device)[0] / 4)

    def reseed(self, seed: int) -> None:
        """torch.manual_seed takes as long as a small step's optimizer."""
        torch.default_generator.manual_seed(seed)
        if self._gpus:
            torch.cuda.default_generators[torch.cuda.current_device()].manual_seed(seed)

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
def gpu_precision(precision: Literal["ieee", "tf32"]) -> Iterator[None]:
    backends: list[Any] = [torch.backends.cudnn.conv, torch.backends.cuda.matmul]  # type: ignore[attr-defined]
    before = [backend.fp32_precision for backend in backends]
    for backend in backends:
        backend.fp32_precision = precision
    try:
        yield
    finally:
        for backend, old in zip(backends, before, strict=True):
            backend.fp32_precision = old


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
