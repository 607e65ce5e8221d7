"""Fixed features of a signal, which a small network would be slow to learn."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nasx.ops.precision import in_float32

_BANDS = 48


class Differences(nn.Module):
    """The signal and its differences up to some order, each standardised: a smooth signal's detail is in them."""

    def __init__(self, channels: int, order: int) -> None:
        super().__init__()
        self.order, self.norm = order, nn.BatchNorm1d(channels * order, eps=1e-9, affine=False)

    def forward(self, x: Tensor) -> Tensor:
        features, last = [], x
        for order in range(self.order):
            last = last[:, :, 1:] - last[:, :, :-1]
            features.append(F.pad(last, ((order + 1) // 2, order // 2 + 1)))
        return torch.cat([x, self.norm(torch.cat(features, 1))], 1)


class Magnitudes(nn.Module):
    """The signal and the logarithm of its size: what a noisy signal has to say is in how loud it is."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x, (x.abs() + 0.05).log() / 2 + 0.5], 1)


class Filterbank(nn.Module):
    """Each channel's log power in bands that widen with frequency, and its local mean, every `hop` steps.

    The last `notes` channels are no signals, and are only thinned out.
    """

    waves: Tensor

    def __init__(self, channels: int, hop: int, notes: int) -> None:
        super().__init__()
        self.signals, self.hop = channels - notes, hop
        self.outputs = self.signals * (_BANDS + 1) + notes
        steps = torch.arange(-2 * hop, 2 * hop + 1)
        # Evenly spaced at first and then geometrically, like the mel scale.
        edges = (torch.logspace(0, 1, _BANDS + 2) - 1) / 9 * math.pi
        spreads = (2 / edges.diff()[1:, None]).clamp_max(0.7 * hop)
        windows = torch.exp(-0.5 * (steps / spreads) ** 2)
        phases, windows = edges[1:-1, None] * steps, windows / windows.sum(1, keepdim=True)
        self.register_buffer(
            "waves", torch.cat([windows * phases.cos(), windows * phases.sin(), windows[:1]])[:, None], persistent=False
        )
        self.norm = nn.BatchNorm1d(self.outputs - notes, affine=False)

    def forward(self, x: Tensor) -> Tensor:
        signals, notes = x[:, : self.signals], x[:, self.signals :, :: self.hop]
        # Rounding the signal would bury its quiet bands in noise.
        waves = in_float32(self._filtered, signals.flatten(0, 1).unsqueeze(1)).float()
        power = waves[:, :_BANDS].square() + waves[:, _BANDS:-1].square()
        features = torch.cat([(power + 1e-6).log(), waves[:, -1:]], 1)
        return torch.cat([self.norm(features.unflatten(0, (-1, self.signals)).flatten(1, 2)), notes], 1)

    def _filtered(self, signals: Tensor) -> Tensor:
        return F.conv1d(signals, self.waves, None, self.hop, 2 * self.hop)
