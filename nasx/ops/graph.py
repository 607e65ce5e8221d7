"""Convolution on a fixed graph (Definition 10.A.6)."""

import torch
from torch import Tensor, nn

from nasx.core.errors import NasxError


class GraphConv(nn.Module):
    """(batch, inputs, nodes) to (batch, outputs, nodes). `adjacency` is (nodes, nodes), dense or sparse.

    It is Kipf and Welling's, with self-loops and symmetric normalisation, or else the diffusion form, D^-1 A.
    """

    def __init__(
        self, inputs: int, outputs: int, adjacency: Tensor, diffusion: bool = False, bias: bool = True
    ) -> None:
        super().__init__()
        self.propagate, self.mix = Propagate(adjacency, diffusion), nn.Conv1d(inputs, outputs, 1, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.mix(self.propagate(x))


class Propagate(nn.Module):
    """Each node's weighted sum of its neighbours."""

    neighbours: Tensor
    shares: Tensor

    def __init__(self, adjacency: Tensor, diffusion: bool) -> None:
        super().__init__()
        if adjacency.dim() != 2 or adjacency.shape[0] != adjacency.shape[1]:
            raise NasxError(f"An adjacency matrix must be square, not {tuple(adjacency.shape)}.")
        nodes, edges = len(adjacency), adjacency.cpu().float().to_sparse().coalesce()
        ends, values = edges.indices(), edges.values()
        if not diffusion:
            ends, values = (
                torch.cat([ends, torch.arange(nodes).expand(2, -1)], 1),
                torch.cat([values, torch.ones(nodes)]),
            )
        order = ends[0].argsort(stable=True)
        (rows, columns), values = ends[:, order], values[order]
        degrees = torch.zeros(nodes).index_add(0, rows, values)
        values = values / (degrees[rows] if diffusion else (degrees[rows] * degrees[columns]).sqrt())
        slots = rows, torch.arange(len(rows)) - torch.searchsorted(rows, rows)
        shape = nodes, int(rows.bincount(minlength=1).max()) or 1
        self.register_buffer(
            "neighbours", torch.zeros(shape, dtype=torch.long).index_put(slots, columns), persistent=False
        )
        self.register_buffer("shares", torch.zeros(shape).index_put(slots, values), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return (x[:, :, self.neighbours] * self.shares).sum(-1)
