"""Caps on the size and the latency of the network that a run gives."""

import statistics
import time

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import nn

from nasx.core.settings import Settings
from nasx.stages.workbench import Workbench
from nasx.surgery.folding import fold
from nasx.training.evaluation import predicting

# The same network is not equally fast every time that it is timed.
_LATENCY_MARGIN = 0.8


class Size(Settings):
    """Of the network as it is exported. Latency is for one sample, in milliseconds, on the run's device."""

    parameters: int
    latency_ms: float

    def times(self, members: int) -> "Size":
        return Size(parameters=members * self.parameters, latency_ms=round(members * self.latency_ms, 3))


class Limits(Settings):
    parameters: PositiveInt | None = None
    latency_ms: PositiveFloat | None = None

    def excess(self, size: Size) -> float:
        """Above 1 if it is over a cap."""
        return max(
            size.parameters / (self.parameters or torch.inf),
            size.latency_ms / _LATENCY_MARGIN / (self.latency_ms or torch.inf),
        )


def size_of(bench: Workbench, network: nn.Module) -> Size:
    network, x, times = fold(network).to(bench.device), bench.example()[:1].to(bench.device), list[float]()
    with predicting(network):
        while len(times) < 3 or (len(times) < 25 and sum(times) < 0.1):
            began = time.perf_counter()
            network(x).cpu()
            times.append(time.perf_counter() - began)
    return Size(
        parameters=sum(p.numel() for p in network.parameters()),
        latency_ms=round(1000 * statistics.median(times[1:]), 3),
    )
