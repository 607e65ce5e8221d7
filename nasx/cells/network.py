"""Cells stacked into a network, in the way of each wiring."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor, nn

from nasx.backbones.cell_stack import Blueprint
from nasx.backbones.parts import AVERAGE_POOLS, BATCH_NORMS, MAX_POOLS, Residual, chain, head
from nasx.cells.graph import Cells, Graph
from nasx.cells.modules import FoundCell, SearchCell, Slot
from nasx.cells.operations import conv, conv_norm_relu, factorised_reduce, relu_conv_norm
from nasx.core.errors import NasxError
from nasx.core.outputs import WithAuxiliary
from nasx.ops.geometry import CONVS
from nasx.ops.replay.passes import replayed

MakeCell = Callable[[Slot], SearchCell | FoundCell]


class _Layer(nn.Module):
    """A cell, with what prepares each of the latest states for it."""

    def __init__(self, entries: list[nn.Module], cell: SearchCell | FoundCell) -> None:
        super().__init__()
        self.entries, self.cell = nn.ModuleList(entries), cell

    def forward(self, states: list[Tensor], shares: Mapping[str, Any]) -> Tensor:
        inputs = [entry(x) for entry, x in zip(self.entries, states[-len(self.entries) :], strict=True)]
        return self.cell(inputs, shares.get(self.cell.kind))


class CellNetwork(Blueprint):
    """Width doubles after each third of the cells, and the input is halved there unless the task is dense."""

    def __init__(self, blueprint: Blueprint, graph: Graph, make: MakeCell, searching: bool) -> None:
        super().__init__(stack := blueprint.stack, signature := blueprint.signature)
        self.graph, self.stride, self.affine = graph, 1 if signature.dense else 2, not searching
        self.widenings = stack.cells // 3, 2 * stack.cells // 3
        if graph.wiring != "darts" and (stack.stem != "cifar" or stack.auxiliary):
            raise NasxError("Only the darts wiring has backbone.stem and backbone.auxiliary.")
        if signature.dense and (stack.stem != "cifar" or stack.auxiliary):
            raise NasxError("A dense task can use neither backbone.stem=imagenet nor backbone.auxiliary.")
        self.stems, self.layers = nn.ModuleList(), nn.ModuleList()
        self.auxiliary: nn.Module | None = None
        neck, width = {"darts": self._darts, "nb201": self._nb201, "1shot1": self._one_shot}[graph.wiring](make)
        self.head = chain(neck=neck, dropout=nn.Dropout(stack.dropout), head=head(signature, width))

    @replayed
    def forward(self, x: Tensor) -> Any:
        return self.run(x, {})

    def run(self, x: Tensor, shares: Mapping[str, Any]) -> Any:
        states, auxiliary = [x], None
        for stem in self.stems:
            states.append(stem(states[-1]))
        for index, layer in enumerate(self.layers):
            states = [states[-1], layer(states, shares)]
            if self.auxiliary is not None and self.training and index == self.widenings[1]:
                auxiliary = self.auxiliary(states[-1])
        outputs = self.head(states[-1])
        return outputs if auxiliary is None else WithAuxiliary(outputs, auxiliary, self.stack.auxiliary)

    def _darts(self, make: MakeCell) -> tuple[nn.Module | None, int]:
        dims, inputs, channels = self.signature.dims, self.signature.channels, self.stack.channels
        if halved := self.stack.stem == "imagenet":
            first = conv_norm_relu(dims, inputs, channels // 2, 3, 2), conv(dims, channels // 2, channels, 3, 2)
            self.stems += [
                nn.Sequential(*first, BATCH_NORMS[dims](channels)),
                relu_conv_norm(dims, channels, channels, 3, 2),
            ]
            older = newer = channels
        else:
            older = newer = 3 * channels
            self.stems += [nn.Sequential(conv(dims, inputs, newer, 3), BATCH_NORMS[dims](newer)), nn.Identity()]
        for index in range(self.stack.cells):
            reduces = index in self.widenings
            channels *= 2 if reduces else 1
            entries = [
                factorised_reduce(dims, older, channels, self.affine)
                if halved
                else relu_conv_norm(dims, older, channels, 1, 1, self.affine),
                relu_conv_norm(dims, newer, channels, 1, 1, self.affine),
            ]
            cell = make(
                Slot("reduce" if reduces else "normal", dims, channels, channels, self.stride if reduces else 1)
            )
            self.layers.append(_Layer(entries, cell))
            older, newer, halved = newer, cell.width, reduces and self.stride > 1
            if index == self.widenings[1] and self.stack.auxiliary and self.affine:
                self.auxiliary = self._auxiliary_head(newer)
        return None, newer

    def _auxiliary_head(self, inputs: int) -> nn.Module:
        dims, shrinkage = self.signature.dims, 32 if self.stack.stem == "imagenet" else 4
        size = [-(-n // shrinkage) for n in self.signature.size]
        if min(size) < 3:
            raise NasxError(f"Inputs of size {self.signature.size} are too small for backbone.auxiliary.")
        # Two overlapping windows on each axis: 5 wide, on the 8 or 7 points of CIFAR or ImageNet.
        window = tuple(-(-5 * n // 8) for n in size)
        pool = AVERAGE_POOLS[dims](window, tuple(n - k for n, k in zip(size, window, strict=True)))
        wide = CONVS[dims](128, 768, 2, bias=False), BATCH_NORMS[dims](768), nn.ReLU()
        narrow = nn.ReLU(), pool, conv_norm_relu(dims, inputs, 128, 1)
        return nn.Sequential(*narrow, *wide, nn.Flatten(), nn.Linear(768, self.signature.outputs))

    def _nb201(self, make: MakeCell) -> tuple[nn.Module | None, int]:
        dims, channels = self.signature.dims, self.stack.channels
        self.stems.append(nn.Sequential(conv(dims, self.signature.channels, channels, 3), BATCH_NORMS[dims](channels)))
        for index in range(self.stack.cells):
            entry: nn.Module = nn.Identity()
            if index in self.widenings:
                narrow, channels = channels, 2 * channels
                body = (
                    relu_conv_norm(dims, narrow, channels, 3, self.stride),
                    relu_conv_norm(dims, channels, channels, 3),
                )
                pool = AVERAGE_POOLS[dims](self.stride, ceil_mode=True, count_include_pad=False)
                entry = Residual(nn.Sequential(*body), nn.Sequential(pool, conv(dims, narrow, channels, 1)))
            self.layers.append(_Layer([entry], make(Slot("normal", dims, channels, channels))))
        return nn.Sequential(BATCH_NORMS[dims](channels), nn.ReLU()), channels

    def _one_shot(self, make: MakeCell) -> tuple[nn.Module | None, int]:
        dims, channels = self.signature.dims, self.stack.channels
        self.stems.append(conv_norm_relu(dims, self.signature.channels, channels, 3))
        width = channels
        for index in range(self.stack.cells):
            widens = index in self.widenings
            channels *= 2 if widens else 1
            cell = make(Slot("normal", dims, width, channels))
            self.layers.append(
                _Layer([MAX_POOLS[dims](2, 2, 1) if widens and self.stride > 1 else nn.Identity()], cell)
            )
            width = cell.width
        return relu_conv_norm(dims, width, channels, 1, 1, self.affine), channels


def found_network(blueprint: Blueprint, graph: Graph, cells: Cells) -> CellNetwork:
    drop_path = blueprint.stack.drop_path
    return CellNetwork(blueprint, graph, lambda slot: FoundCell(graph, slot, cells[slot.kind], drop_path), False)
