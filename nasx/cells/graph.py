"""The shape of a cell space, and one cell of it as plain data."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator
from torch import Tensor

from nasx.cells.operations import Operation
from nasx.core.errors import NasxError, suggest
from nasx.core.settings import Settings


class Cell(Settings):
    """Each node's (operation, source) pairs, and the states that make the output. The inputs are the first states."""

    nodes: tuple[tuple[tuple[str, NonNegativeInt], ...], ...]
    outputs: tuple[NonNegativeInt, ...]


Cells = dict[str, Cell]
"""The `normal` cell and, in the DARTS wiring, the `reduce` cell."""


@dataclass(frozen=True)
class Shares:
    """What one forward pass gives every cell of a kind."""

    operations: Tensor
    """(decisions, operations)."""
    parents: Sequence[Tensor | None]
    """The weights of each node's sources, and last of the output's. None if they are not weighted."""
    drawn: Sequence[int | None] | None = None
    """If only one operation runs for each decision, which. None in it marks an edge that is left out."""


class Graph(Settings):
    """A cell space. The `wiring` is one of:

    darts: two inputs, operations on edges, nodes concatenated, and reduction cells.
    nb201: one input, operations on edges, and the last node as output.
    1shot1: one input, operations on nodes, and an output that chooses its parents.
    """

    wiring: Literal["darts", "nb201", "1shot1"]
    operations: Annotated[tuple[Operation, ...], Field(min_length=1)]
    exclude: tuple[str, ...] = ()
    parents: Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
    """How many sources each node keeps."""
    output_parents: PositiveInt | None = None
    partial: PositiveInt = 1
    """During search, one in this many channels goes through the operations."""
    edge_weights: bool = False
    """Whether edges that hold operations get a weight too. The bare edges of 1shot1 always do."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        names = [operation.name for operation in self.operations]
        for name in set(self.exclude) - set(names):
            raise NasxError(f"space.exclude names {name}, which is not an operation. {suggest(name, names)}")
        if len(set(names)) < len(names) or all(operation.type == "zero" for operation in self.searched):
            raise NasxError("space.operations needs different names, and one that is neither excluded nor zero.")
        if any(count > self.inputs + node for node, count in enumerate(self.parents)):
            raise NasxError(f"space.parents={list(self.parents)} gives a node more parents than come before it.")
        if self.on_nodes != (0 < (self.output_parents or 0) <= len(self.parents)):
            raise NasxError(
                "The 1shot1 wiring needs output_parents, at most one for each node. No other wiring has it."
            )
        return self

    @property
    def inputs(self) -> int:
        return 2 if self.wiring == "darts" else 1

    @property
    def kinds(self) -> tuple[str, ...]:
        return ("normal", "reduce") if self.wiring == "darts" else ("normal",)

    @property
    def on_nodes(self) -> bool:
        return self.wiring == "1shot1"

    @property
    def searched(self) -> list[Operation]:
        return [operation for operation in self.operations if operation.name not in self.exclude]

    @property
    def sources(self) -> list[int]:
        """How many states come before each node."""
        return [self.inputs + node for node in range(len(self.parents))]

    @property
    def fixed_outputs(self) -> tuple[int, ...]:
        states = range(self.inputs, self.inputs + len(self.parents))
        return tuple(states if self.wiring == "darts" else states[-1:])

    def decision(self, node: int, source: int) -> int:
        """The row of operation shares that an edge uses."""
        return node if self.on_nodes else sum(self.sources[:node]) + source

    def operation(self, name: str) -> Operation:
        by_name = {operation.name: operation for operation in self.operations}
        if name not in by_name:
            raise NasxError(f"This space has no operation {name}. {suggest(name, by_name)}")
        return by_name[name]

    def strongest(self, operations: Sequence[Sequence[float]], parents: Sequence[Sequence[float] | None]) -> Cell:
        """Each node keeps its strongest edges, each with its best operation. Zero counts only if all are kept."""
        nodes, prunes = [], list(self.parents) != self.sources
        allowed = [i for i, operation in enumerate(self.searched) if operation.type != "zero" or not prunes]
        for node, (count, available) in enumerate(zip(self.parents, self.sources, strict=True)):
            rows = [operations[self.decision(node, source)] for source in range(available)]
            best = [max(allowed, key=row.__getitem__) for row in rows]
            weights = parents[node] or [1] * available
            strengths = [row[index] * weight for row, index, weight in zip(rows, best, weights, strict=True)]
            nodes.append(tuple((self.searched[best[source]].name, source) for source in _largest(strengths, count)))
        outputs = _largest(parents[-1] or (), self.output_parents) if self.output_parents else self.fixed_outputs
        return Cell(nodes=tuple(nodes), outputs=outputs)

    def draw(self, seed: int) -> Cells:
        """Cells drawn uniformly."""
        generator = random.Random(seed)

        def noise(count: int) -> list[float]:
            return [generator.random() for _ in range(count)]

        def cell() -> Cell:
            decisions = self.decision(len(self.parents), 0)
            sources = [*self.sources, len(self.parents) + 1]
            return self.strongest([noise(len(self.searched)) for _ in range(decisions)], [noise(n) for n in sources])

        return {kind: cell() for kind in self.kinds}

    def check(self, cells: Cells) -> Cells:
        if set(cells) != set(self.kinds):
            raise NasxError(f"A {self.wiring} network needs these cells: {', '.join(self.kinds)}.")
        for cell in cells.values():
            for state, edges in enumerate(cell.nodes, self.inputs):
                names = {self.operation(name).name for name, _ in edges}
                if not edges or max(source for _, source in edges) >= state or (self.on_nodes and len(names) > 1):
                    raise NasxError(f"Node {state} needs earlier sources{', and one operation' * self.on_nodes}.")
            last = self.inputs + len(cell.nodes) - 1
            if not self.inputs <= max(cell.outputs, default=-1) <= last or (
                self.wiring == "darts" and min(cell.outputs) < 2
            ):
                raise NasxError(f"A cell's outputs must be among its nodes, {self.inputs} to {last}.")
        return cells

    def collapse(self, cells: Cells) -> str | None:
        """A warning if the normal cell has mostly skips, or nothing to learn."""
        types = [self.operation(name).type for edges in cells["normal"].nodes for name, _ in edges]
        skips, live = types.count("identity"), len(types) - types.count("zero")
        if 2 * skips > live:
            return f"The cell has collapsed to skips: {skips} of its {live} connections do nothing."
        return None if {"conv", "imported"} & set(types) else "The cell has collapsed: it has no weights to learn."


def _largest(values: Sequence[float], count: int) -> tuple[int, ...]:
    return tuple(sorted(sorted(range(len(values)), key=lambda index: -values[index])[:count]))
