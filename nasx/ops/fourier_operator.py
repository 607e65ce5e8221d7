"""The Fourier neural operator's spectral layer (Li et al., 2021)."""

import torch
from torch import Tensor, nn

from nasx.ops.fourier import inverse_weights, waves
from nasx.ops.matmul import product
from nasx.ops.planes import Role, planes
from nasx.ops.precision import in_float32
from nasx.ops.xd import planar
from nasx.ops.xd.planar import FixedMaps


class FourierOperator(nn.Module):
    """Mixes the channels of the lowest `modes` frequencies of each axis, and drops the rest.

    `weight` is (outputs, inputs, *frequencies, real and imaginary part). The last axis has the frequencies from 0 up;
    the others have as many negative ones after those.
    """

    planes: Tensor

    def __init__(self, inputs: int, outputs: int, modes: tuple[int, ...], size: tuple[int, ...]) -> None:
        super().__init__()
        self.size, self.channels = size, (1, outputs, inputs)
        self.frequencies = [sorted({f % n for f in range(-m, m)}) for m, n in zip(modes[:-1], size, strict=False)]
        self.frequencies.append(list(range(min(modes[-1], size[-1] // 2 + 1))))
        self.weight = nn.Parameter(torch.rand(outputs, inputs, *map(len, self.frequencies), 2) / (inputs * outputs))
        axes = zip(size, self.frequencies, strict=True)
        self.inputs = self._maps([waves(-torch.arange(n), n, half=False)[kept] for n, kept in axes], "input")
        self.outputs = self._maps([wave.mH for wave in self.waves()], "output")
        self.register_buffer("planes", planes("filter", torch.float32, self.weight.device), persistent=False)

    def waves(self) -> list[Tensor]:
        """For each axis, what each kept frequency adds to the output: (positions, frequencies)."""
        halves = [dim == len(self.size) for dim, _ in enumerate(self.size, 1)]
        axes = zip(self.size, halves, self.frequencies, strict=True)
        return [(waves(torch.arange(n), n, half).T * inverse_weights(n, half))[:, kept] for n, half, kept in axes]

    def _maps(self, matrices: list[Tensor], role: Role) -> FixedMaps:
        roles = [*[None] * (len(matrices) - 1), role]
        axes = enumerate(zip(matrices, roles, strict=True))
        return FixedMaps([planar.axis_map([m[None]], range(m.shape[1]), dim == 0, r) for dim, (m, r) in axes]).float()

    def forward(self, x: Tensor) -> Tensor:
        planar.check_size(x, self.channels[2], self.size)
        return in_float32(self._transform, x)

    def _transform(self, x: Tensor) -> Tensor:
        filters = (self.weight @ self.planes.transpose(0, 1)).flatten(2).permute(2, 1, 0).contiguous()
        return planar.diagonalised(
            x, self.inputs.maps(), [lambda signal: product(signal, filters)], self.outputs.maps(), self.channels
        )
