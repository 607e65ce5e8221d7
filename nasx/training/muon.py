"""Muon (Jordan et al., 2024) for convolutions. torch's own takes only matrices, and works in bfloat16 even on a CPU."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from nasx.core.stacking import by_shape, stacked_gradients
from nasx.ops.replay.pure import EachReplayed


class Muon(torch.optim.AdamW):
    """Hidden layers move by their momentum made orthogonal, scaled to the size of an Adam step. The rest is AdamW."""

    def __init__(self, parameters: Iterable[nn.Parameter], lr: float, momentum: float, weight_decay: float) -> None:
        parameters = list(parameters)
        hidden = [p for p in parameters if p.dim() > 2 and min(len(p), p[0].numel()) >= 16]
        others = [p for p in parameters if not any(p is own for own in hidden)]
        super().__init__(
            [{"params": others}, {"params": hidden}], lr, (momentum, 0.999), weight_decay=weight_decay, fused=True
        )
        # Only the fused part would skip a step whose scaled gradient overflowed.
        self._step_supports_amp_scaling = False
        self._orthogonalise = EachReplayed(orthogonalised)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        hidden = self.param_groups.pop()
        super().step()
        self.param_groups.append(hidden)
        stacks, directions = by_shape(hidden["params"]), []
        for same in stacks:
            gradients = stacked_gradients(same).flatten(2)
            state = self.state[same[0]]
            if "velocity" not in state:
                state.update(velocity=torch.zeros_like(gradients), step=torch.zeros(()))
            velocity = state["velocity"].lerp_(gradients, 1 - hidden["betas"][0])
            directions.append(gradients.lerp_(velocity, hidden["betas"][0]))
        for same, moves in zip(stacks, self._orthogonalise(directions), strict=True):
            torch._foreach_mul_(same, 1 - hidden["lr"] * hidden["weight_decay"])
            rate = 0.2 * hidden["lr"] * math.sqrt(max(moves.shape[1:]))
            torch._foreach_add_(same, moves.view(-1, *same[0].shape).unbind(), alpha=-rate)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT.contiguous()
    x = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    # The steps are polynomials in the small Gram matrix, so the wide one is multiplied only once.
    gram = x @ x.mT
    total = identity = torch.eye(gram.shape[1], dtype=x.dtype, device=x.device).expand_as(gram)
    for _ in range(4):
        factor = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315).add_(identity, alpha=3.4445)
        total, gram = factor @ total, factor @ gram @ factor
    return total @ x
