"""Noisy within-task SGD through Opacus, so that all that leaves a task is differentially private for its samples."""

import secrets
from collections.abc import Callable
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveFloat
from torch import nn

from nasx.core.errors import NasxError, import_extra
from nasx.core.settings import Settings
from nasx.related.local import Batch, Loss


class Privacy(Settings):
    noise: PositiveFloat
    """The noise's deviation, as a multiple of `clip`."""
    clip: PositiveFloat = 1.0
    delta: Annotated[float, Field(gt=0, lt=1)] = 1e-5

    def descend(
        self,
        model: nn.Module,
        optimizer: torch.optim.Optimizer,
        read: Callable[[np.ndarray], Batch],
        samples: int,
        batch_size: int,
        steps: int,
        loss: Loss,
    ) -> None:
        """Each sample joins each batch by chance. No seed repeats the chance or the noise, or it could undo them."""
        if any(
            isinstance(layer, nn.modules.batchnorm._NormBase) and layer.track_running_stats for layer in model.modules()
        ):
            raise NasxError("BatchNorm's statistics are not private. Use a backbone without it, such as the default.")
        parameters = [p for group in optimizer.param_groups for p in group["params"]]
        noise = torch.Generator(parameters[0].device).manual_seed(secrets.randbits(63))
        private = import_extra("opacus.optimizers", "privacy").DPOptimizer(
            optimizer,
            noise_multiplier=self.noise,
            max_grad_norm=self.clip,
            expected_batch_size=batch_size,
            generator=noise,
        )
        model.train()
        for _ in range(steps):
            rows = np.flatnonzero(np.random.default_rng().random(samples) < batch_size / samples)
            # One sample at a time, which works for any layer.
            each = [
                torch.autograd.grad(loss(model(x), y), parameters, materialize_grads=True)
                for x, y in map(read, rows[:, None])
            ]
            for index, p in enumerate(parameters):
                p.grad_sample = torch.stack([own[index] for own in each] or [torch.zeros_like(p)])
                p.summed_grad = None
            private.step()
        for p in parameters:
            del p.grad_sample, p.summed_grad

    def epsilon(self, samples: int, batch_size: int, steps: int) -> float:
        accountant = import_extra("opacus.accountants", "privacy").RDPAccountant()
        accountant.history = [(self.noise, min(1, batch_size / samples), steps)]
        return float(accountant.get_epsilon(self.delta)) if steps else 0.0
