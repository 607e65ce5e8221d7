"""Cells as modules: the searchable kind, which holds every operation, and the found kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from nasx.cells.graph import Cell, Graph, Shares
from nasx.cells.mixture import Edge, State, mix
from nasx.cells.operations import conv_norm_relu
from nasx.core.errors import NasxError
from nasx.core.progress import Scheduled


@dataclass(frozen=True)
class Slot:
    """A place for a cell in a network. Edges from the cell's inputs have the `stride`."""

    kind: str
    dims: int
    inputs: int
    channels: int
    stride: int = 1


class SearchCell(nn.Module):
    def __init__(self, graph: Graph, slot: Slot) -> None:
        super().__init__()
        if slot.channels % graph.partial or slot.channels < 2 * graph.partial:
            raise NasxError(
                f"backbone.channels must be a multiple of space.partial={graph.partial}, and twice it or more."
            )
        self.graph, self.kind, width = graph, slot.kind, slot.channels // graph.partial
        sources = [source for count in graph.sources for source in range(1 if graph.on_nodes else count)]
        self.strides = [slot.stride if source < graph.inputs else 1 for source in sources]
        self.decisions = nn.ModuleList(
            nn.ModuleList(operation.module(slot.dims, width, stride, searching=True) for operation in graph.searched)
            for stride in self.strides
        )
        self.width = slot.channels * (1 if graph.wiring == "nb201" else len(graph.parents))
        if graph.on_nodes:
            widths = *[slot.channels] * len(graph.parents), self.width
            self.projections = nn.ModuleList(conv_norm_relu(slot.dims, slot.inputs, w, 1, affine=False) for w in widths)

    def forward(self, inputs: Sequence[Tensor], shares: Shares) -> Tensor:
        graph, rows = self.graph, [row.unbind() for row in shares.operations]

        def edge(decision: int, source: State, weight: Tensor | None) -> Edge:
            operations, drawn = self.decisions[decision], shares.drawn[decision] if shares.drawn else None
            assert isinstance(operations, nn.ModuleList)
            return Edge(source, operations, self.strides[decision], rows[decision], weight, drawn)

        states = [State(x, graph.partial) for x in inputs]
        for node, weights in enumerate(shares.parents[: len(graph.parents)]):
            if graph.on_nodes:
                values = [self.projections[node](inputs[0]), *(state.value for state in states[1:])]
                edges = [edge(node, State(sum(_weighted(values, weights)), graph.partial), None)]  # type: ignore[arg-type]
            else:
                edges = [
                    edge(graph.decision(node, source), state, None if weights is None else weights[source])
                    for source, state in enumerate(states)
                ]
                edges = [own for own in edges if own.drawn is not None or not shares.drawn]
            states.append(State(mix(edges), graph.partial))
        if graph.on_nodes:
            values = [self.projections[-1](inputs[0]), *(state.value for state in states[1:])]
            projected, *nodes = _weighted(values, shares.parents[-1])
            return projected + torch.cat(nodes, 1)
        return _joined([states[state].value for state in graph.fixed_outputs])


class FoundCell(nn.Module):
    """Only what reaches the output is built."""

    def __init__(self, graph: Graph, slot: Slot, cell: Cell, drop_path: float) -> None:
        super().__init__()
        self.kind, self.on_nodes, self.outputs = slot.kind, graph.on_nodes, cell.outputs
        self.width = slot.channels * sum(state >= graph.inputs for state in cell.outputs)
        self.steps: list[tuple[int, list[tuple[str, int]]]] = []
        self.operations, self.projections = nn.ModuleDict(), nn.ModuleDict()
        self.drop_path = DropPath(drop_path, slot.dims)
        for state, edges in enumerate(cell.nodes, graph.inputs):
            if graph.on_nodes and state not in reaching_output(cell):
                continue
            self.steps.append((state, []))
            for name, source in edges:
                if graph.operation(name).type == "zero":
                    continue
                key = f"node{state}" if graph.on_nodes else f"edge{len(self.operations)}_{source}_to_{state}"
                stride = slot.stride if source < graph.inputs else 1
                self.operations[key] = graph.operation(name).module(slot.dims, slot.channels, stride, searching=False)
                self.steps[-1][1].append((key, source))
                if graph.on_nodes and source == 0:
                    self.projections[key] = conv_norm_relu(slot.dims, slot.inputs, slot.channels, 1)
            if not self.steps[-1][1] and (slot.stride > 1 or graph.on_nodes):
                raise NasxError(f"Node {state} of the {slot.kind} cell has only zero operations.")
        if graph.on_nodes and 0 in cell.outputs:
            self.projections["output"] = conv_norm_relu(slot.dims, slot.inputs, self.width, 1)

    def forward(self, inputs: Sequence[Tensor], shares: None = None) -> Tensor:
        states = dict(enumerate(inputs))
        for state, edges in self.steps:
            if self.on_nodes:
                values = [states[source] if source else self.projections[key](states[0]) for key, source in edges]
                states[state] = self._apply_one(edges[0][0], sum(values[1:], values[0]))
            else:
                values = [self._apply_one(key, states[source]) for key, source in edges] or [states[0] * 0]
                states[state] = sum(values[1:], values[0])
        y = _joined([states[state] for state in self.outputs if state >= len(inputs)])
        return y + self.projections["output"](inputs[0]) if "output" in self.projections else y

    def _apply_one(self, key: str, x: Tensor) -> Tensor:
        operation = self.operations[key]
        return x if isinstance(operation, nn.Identity) else self.drop_path(operation(x))


class DropPath(Scheduled):
    """Drops an edge for some samples, at a rate that grows from 0 to `rate` over the training."""

    progress = 1.0

    def __init__(self, rate: float, dims: int) -> None:
        super().__init__()
        self.rate, self.dims = rate, dims

    @property
    def varies(self) -> bool:
        return self.rate > 0

    def forward(self, x: Tensor) -> Tensor:
        keep = 1 - self.rate * self.progress
        if not self.training or keep == 1:
            return x
        return x * x.new_empty(len(x), 1, *[1] * self.dims).bernoulli_(keep).div_(keep)


def reaching_output(cell: Cell) -> set[int]:
    """The states of a one-input cell that its output depends on."""
    reached = set(cell.outputs)
    for state, edges in reversed(list(enumerate(cell.nodes, 1))):
        reached |= {source for _, source in edges} if state in reached else set()
    return reached


def _weighted(values: list[Tensor], weights: Tensor | None) -> list[Tensor]:
    return values if weights is None else [value * weight for value, weight in zip(values, weights, strict=True)]


def _joined(values: list[Tensor]) -> Tensor:
    return values[0] if len(values) == 1 else torch.cat(values, 1)
