"""The Fourier neural operator of Li et al. (2021), and the CNN that has convolutions in its place (Section 10.C.2)."""

from abc import abstractmethod

import torch
from pydantic import PositiveInt
from torch import nn

from nasx.backbones.backbone import Backbone
from nasx.backbones.parts import Residual, chain, conv, head, norm
from nasx.core.signature import Signature
from nasx.ops.fourier_operator import FourierOperator
from nasx.ops.geometry import Geometry, centred, per_axis
from nasx.ops.plain import plain_conv

_WIDTH = {1: 64, 2: 32, 3: 20}
_MODES = {1: 16, 2: 12, 3: 8}


class _PdeNetwork(Backbone):
    """Unless set, `width` and `modes` are the thesis's for Burgers, Darcy and Navier-Stokes, by the number of axes."""

    coordinates: bool = True
    width: PositiveInt | None = None
    modes: PositiveInt | tuple[PositiveInt, ...] | None = None

    @abstractmethod
    def _wide_layer(self, width: int, modes: tuple[int, ...], size: tuple[int, ...]) -> nn.Module: ...

    def layers(self, signature: Signature) -> nn.Module:
        dims = signature.dims
        width, modes = self.width or _WIDTH[dims], per_axis(self.modes or _MODES[dims], dims)
        self._require_dims(signature, len(modes))
        blocks = nn.Sequential()
        for index in range(4):
            both = Residual(self._wide_layer(width, modes, signature.size), conv(dims, width, width, 1))
            blocks.append(chain(sum=both, norm=norm(signature, width), relu=nn.ReLU() if index < 3 else None))
        return chain(
            lift=conv(dims, signature.channels, width, 1),
            blocks=blocks,
            project=conv(dims, width, 128, 1),
            relu=nn.ReLU(),
            dropout=nn.Dropout(self.dropout),
            head=head(signature, 128),
        )


class Fno(_PdeNetwork):
    def _wide_layer(self, width: int, modes: tuple[int, ...], size: tuple[int, ...]) -> nn.Module:
        return FourierOperator(width, width, modes, size)


class PdeCnn(_PdeNetwork):
    """Its kernels are one larger than `modes`, and wrap around."""

    def _wide_layer(self, width: int, modes: tuple[int, ...], size: tuple[int, ...]) -> nn.Module:
        one, kernel = per_axis(1, len(size)), tuple(m + 1 for m in modes)
        geometry = Geometry(width, width, kernel, one, one, tuple(map(centred, modes)), padding_mode="circular")
        weight = nn.init.kaiming_uniform_(torch.empty(width, width, *kernel), a=5**0.5)
        return plain_conv(geometry, size, weight, None)
