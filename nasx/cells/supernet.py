"""A network of search cells, with the choices that all cells of a kind share."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from nasx.backbones.cell_stack import Blueprint
from nasx.cells.graph import Cell, Cells, Graph, Shares
from nasx.cells.mixture import densely
from nasx.cells.modules import SearchCell
from nasx.cells.network import CellNetwork
from nasx.core.choice import Choice, Relaxation
from nasx.core.progress import Scheduled
from nasx.ops.replay.passes import replayed


class CellChoices(nn.Module):
    """A row of operation shares for each decision, and a simplex over the sources of each node that weighs them."""

    def __init__(self, graph: Graph, relaxation: Relaxation) -> None:
        super().__init__()
        self.graph, names = graph, [operation.name for operation in graph.searched]
        self.operations = Choice(names, relaxation, rows=graph.decision(len(graph.parents), 0))
        counts = [*zip(graph.sources, graph.parents, strict=True), (len(graph.parents) + 1, graph.output_parents)]
        # Sources are weighed, never sampled: a node needs all the parents that it keeps.
        soft = Relaxation(parameterization=relaxation.parameterization)
        self.parents = nn.ModuleDict()
        for node, (available, kept) in enumerate(counts):
            if kept and (available > kept if graph.on_nodes else graph.edge_weights and available > 1):
                self.parents[str(node)] = Choice([str(source) for source in range(available)], soft)

    def forward(self) -> Shares:
        shares = self.operations()
        drawn = shares.argmax(-1).tolist() if self.operations.sampling == "hard" and self.training else None
        return Shares(shares, self._parent_weights(), drawn)

    def derive(self) -> Cell:
        parents = [None if weights is None else weights.tolist() for weights in self._parent_weights()]
        return self.graph.strongest(self.operations.probabilities().tolist(), parents)

    def only(self, cell: Cell) -> Shares:
        """The shares that run just `cell`."""
        graph, like = self.graph, self.operations.value
        drawn: list[int | None] = [None] * len(like)
        shares = torch.zeros(like.shape)
        for node, edges in enumerate(cell.nodes):
            for name, source in edges:
                decision = graph.decision(node, source)
                drawn[decision] = index = self.operations.options.index(name)
                shares[decision, index] = 1
        kept = [*({source for _, source in edges} for edges in cell.nodes), set(cell.outputs)]
        masks = [like.new_tensor([state in own for state in range(node + 1)]) for node, own in enumerate(kept)]
        return Shares(shares.to(like), masks if graph.on_nodes else [None] * len(kept), drawn)

    def _parent_weights(self) -> list[Tensor | None]:
        nodes = map(str, range(len(self.graph.parents) + 1))
        return [self.parents[node]() if node in self.parents else None for node in nodes]


class CellSupernet(CellNetwork, Scheduled):
    def __init__(self, blueprint: Blueprint, graph: Graph, relaxation: Relaxation) -> None:
        super().__init__(blueprint, graph, lambda slot: SearchCell(graph, slot), searching=True)
        self.choices = nn.ModuleDict({kind: CellChoices(graph, relaxation) for kind in graph.kinds})
        self.uniform = relaxation.sampling == "uniform"
        self._pinned: Cells | None = None
        if self.signature.dims == 2:
            self.to(memory_format=torch.channels_last)

    @property
    def varies(self) -> bool:
        return self.uniform

    @replayed
    def forward(self, x: Tensor) -> Tensor:
        cells = self._pinned or (self.draw() if self.uniform and self.training else None)
        shares = {kind: own.only(cells[kind]) if cells else own() for kind, own in self._choices().items()}
        return self.run(densely(x), shares)

    def draw(self) -> Cells:
        return self.graph.draw(int(torch.randint(2**62, (), generator=self.generator)))

    def derive(self) -> Cells:
        return {kind: own.derive() for kind, own in self._choices().items()}

    @contextmanager
    def pinned(self, cells: Cells | None) -> Iterator[None]:
        """Run only these cells, with the shared weights."""
        self._pinned = cells
        try:
            yield
        finally:
            self._pinned = None

    def _choices(self) -> dict[str, CellChoices]:
        return {kind: own for kind, own in self.choices.items() if isinstance(own, CellChoices)}
