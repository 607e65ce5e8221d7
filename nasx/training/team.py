"""The processes that torchrun starts, which train one model together on shares of each batch."""

import atexit
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

from nasx.core.errors import NasxError

# One process may be alone in a long tuning trial while the others wait.
_PATIENCE = timedelta(days=7)


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls) -> "Team":
        """The team that the environment names, or a team of one."""
        if not dist.is_available() or (not dist.is_initialized() and int(os.environ.get("WORLD_SIZE", "1")) == 1):
            return cls()
        if not dist.is_initialized():
            # Messages go through the CPU, so that they never wait for a GPU.
            gpus = torch.cuda.is_available() and dist.is_nccl_available()
            dist.init_process_group("cpu:gloo,cuda:nccl" if gpus else "gloo", timeout=_PATIENCE)
            atexit.register(dist.destroy_process_group)
        return cls(dist.get_rank(), dist.get_world_size())

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def gathered[T](self, value: T) -> list[T]:
        values: list[Any] = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value)
        return values

    def from_leader[T](self, action: Callable[[], T]) -> T:
        """Only the leader acts. Everybody gets its result, or its refusal."""
        if self.size == 1:
            return action()
        message: list[Any] = [None]
        try:
            message[0] = action() if self.leads else None
        except (NasxError, OSError) as error:
            message[0] = error
        dist.broadcast_object_list(message)
        if isinstance(message[0], NasxError | OSError):
            raise message[0]
        return message[0]

    def highest(self, value: int) -> int:
        if self.size > 1:
            dist.all_reduce(shared := torch.tensor(value), dist.ReduceOp.MAX)
            return int(shared)
        return value

    def average(self, tensors: Sequence[Tensor], weight: Tensor) -> None:
        """Replace each tensor by its mean over the team, in which this process counts by `weight`."""
        flat = torch.cat([*(tensor.flatten().float() for tensor in tensors), tensors[0].new_ones(1).float()]) * weight
        dist.all_reduce(flat)
        means = (flat[:-1] / flat[-1].clamp_min(1)).split([tensor.numel() for tensor in tensors])
        for tensor, mean in zip(tensors, means, strict=True):
            tensor.copy_(mean.view_as(tensor))

    def share_state(self, model: nn.Module) -> None:
        """Give everybody the leader's weights and BatchNorm statistics."""
        for tensor in model.state_dict().values() if self.size > 1 else ():
            dist.broadcast(dense := tensor.contiguous(), 0)
            tensor.copy_(dense)
