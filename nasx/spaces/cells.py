"""The cell spaces: DARTS, NAS-Bench-201, NAS-Bench-1Shot1, and any that a user writes like them."""

from typing import Literal

from torch import Tensor, nn

from nasx.backbones.cell_stack import Blueprint
from nasx.cells import notation
from nasx.cells.graph import Cell, Cells, Graph
from nasx.cells.network import found_network
from nasx.cells.supernet import CellSupernet
from nasx.core.choice import Relaxation
from nasx.core.errors import NasxError, suggest
from nasx.spaces.space import Architecture, Space


class CellSpace(Space, Graph):
    """With `cell`, a published cell's name or a cell in the space's notation, nothing is searched."""

    kind: Literal["cell"] = "cell"
    published: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    cell: str | None = None

    @property
    def given(self) -> Architecture | None:
        return None if self.cell is None else architecture_of(self.read(self.cell), self)

    def read(self, cell: str) -> Cells:
        named = {name.lower(): text for name, text in self.published.items()}
        if cell.lower() not in named and named and not set(cell) & set("(|"):
            raise NasxError(f"There is no published cell {cell}. {suggest(cell, self.published)}")
        return notation.read(named.get(cell.lower(), cell), self)

    def supernet(self, model: nn.Module, example: Tensor, relaxation: Relaxation) -> nn.Module:
        return _like(example, CellSupernet(_blueprint(model), self, relaxation))

    @classmethod
    def derive(cls, supernet: nn.Module) -> Architecture | None:
        found = next((module for module in supernet.modules() if isinstance(module, CellSupernet)), None)
        return None if found is None else architecture_of(found.derive(), found.graph)

    def costliest(self, supernet: nn.Module) -> Architecture:
        """The operation with the most weights, on every edge."""
        heaviest = max(self.searched, key=lambda own: sum(p.numel() for p in own.module(1, 8, 1, False).parameters()))
        graph, cells = unpacked(super().costliest(supernet))
        for kind, cell in cells.items():
            nodes = tuple(tuple((heaviest.name, source) for _, source in edges) for edges in cell.nodes)
            cells[kind] = cell.changed(nodes=nodes)
        return architecture_of(cells, graph)

    @classmethod
    def build(cls, architecture: Architecture, model: nn.Module, example: Tensor) -> nn.Module:
        """`model` is the supernet, or any network of cells: it gives the depth, the width and the outputs."""
        return _like(example, found_network(_blueprint(model), *unpacked(architecture)))

    @classmethod
    def describe(cls, architecture: Architecture) -> dict[str, str]:
        graph, cells = unpacked(architecture)
        warning = graph.collapse(cells)
        return {"cell": notation.write(cells, graph)} | ({"warning": warning} if warning else {})

    @classmethod
    def outside_code(cls, architecture: Architecture) -> list[str]:
        return [operation.path for operation in unpacked(architecture)[0].operations if operation.path]


def architecture_of(cells: Cells, graph: Graph) -> Architecture:
    return {
        "space": "cell",
        "notation": notation.write(cells, graph),
        "cells": {kind: cell.model_dump(mode="json") for kind, cell in cells.items()},
        "graph": graph.model_dump(mode="json", include=set(Graph.model_fields), exclude_defaults=True),
    }


def unpacked(architecture: Architecture) -> tuple[Graph, Cells]:
    graph = Graph.parse(architecture["graph"], "graph.")
    return graph, graph.check({kind: Cell.parse(cell, "cells.") for kind, cell in architecture["cells"].items()})


def _blueprint(model: nn.Module) -> Blueprint:
    if not isinstance(model, Blueprint):
        raise NasxError("A cell space brings its own network. Use nasx.supernet, or backbone.name=cells in a run.")
    return model


def _like(example: Tensor, network: nn.Module) -> nn.Module:
    return network.to(example.device, example.dtype if example.is_floating_point() else None)
