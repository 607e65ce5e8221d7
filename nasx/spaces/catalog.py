"""Spaces by name, and the functions that work on any of them."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from torch import Tensor, nn

from nasx.backbones.cell_stack import Blueprint, CellStack
from nasx.cells.tables import DataSet, open_table
from nasx.core.choice import Relaxation
from nasx.core.errors import NasxError, suggest
from nasx.core.settings import merged, read_preset
from nasx.core.signature import Signature
from nasx.spaces.cells import CellSpace, unpacked
from nasx.spaces.darts_operations import DartsOperations
from nasx.spaces.dash import Dash
from nasx.spaces.space import Architecture, Space, skipped_layers
from nasx.spaces.unsearched import Unsearched
from nasx.spaces.xd import Xd
from nasx.surgery.acceleration import accelerated, by_estimate
from nasx.surgery.sites import try_on

KINDS: dict[str, type[Space]] = {
    "dash": Dash,
    "xd": Xd,
    "darts-ops": DartsOperations,
    "cell": CellSpace,
    "none": Unsearched,
}


def kind_named(name: Any) -> type[Space]:
    if name not in list(KINDS):
        raise NasxError(f"Unknown kind of search space {name!r}. {suggest(str(name), KINDS)}")
    return KINDS[name]


def parse_space(values: Mapping[str, Any]) -> Space:
    return kind_named(values.get("kind")).parse(values, "space.")


def convert(model: nn.Module, example: Tensor, space: str | Path = "dash", **settings: Any) -> nn.Module:
    """A supernet made from a copy of `model`. `example` is a batch of the size that will be trained on.

    `space` names a search space or a YAML file. `settings` change its keys, such as `kernel_sizes`, or how its
    choices are relaxed: `parameterization`, `sampling` and `temperature`.
    """
    relaxation = Relaxation.parse({key: settings.pop(key) for key in Relaxation.model_fields if key in settings})
    chosen = _space(space, settings)
    converted = chosen.supernet(model, example, relaxation)
    if not isinstance(model, Blueprint):
        try_on(converted, example, "With its layers replaced, the model")
    if skipped := skipped_layers(converted):
        logging.getLogger("nasx").warning(skipped)
    return accelerated(converted, example, by_estimate) if isinstance(chosen, Dash) else converted


def supernet(space: str | Path, example: Tensor, outputs: int, dense: bool = False, **settings: Any) -> nn.Module:
    """The supernet of a cell space, for inputs like `example`.

    `settings` are those of `convert`, and those of the network: `cells`, `channels`, `stem` and so on.
    """
    return convert(_blueprint(space, example, outputs, dense, settings), example, space, **settings)


def network(
    space: str | Path, cell: str, example: Tensor, outputs: int, dense: bool = False, **settings: Any
) -> nn.Module:
    """A fresh network of a published cell, by name, or of a cell in the space's notation."""
    blueprint = _blueprint(space, example, outputs, dense, settings)
    return build(_given(space, cell, settings), blueprint, example)


def lookup(cell: Architecture | str, table: str | Path, data_set: DataSet = "cifar10") -> float | None:
    """The test accuracy in % that a benchmark's table gives a cell, or None if it does not have the cell."""
    if isinstance(cell, str):
        cell = _given("1shot1-1" if "output~" in cell else "nb201", cell, {})
    if cell.get("space") != "cell" or data_set not in get_args(DataSet):
        raise NasxError(f"Tables hold only cells, trained on {', '.join(get_args(DataSet))}.")
    graph, cells = unpacked(cell)
    return open_table(Path(table), graph, data_set)(cells)


def _space(name: str | Path, settings: Mapping[str, Any]) -> Space:
    values = {key: value for key, value in read_preset("search_spaces", name).items() if key != "defaults"}
    return parse_space(merged(values, settings))


def _given(space: str | Path, cell: str, settings: Mapping[str, Any]) -> Architecture:
    architecture = _space(space, {**settings, "cell": cell}).given
    assert architecture is not None
    return architecture


def _blueprint(space: str | Path, example: Tensor, outputs: int, dense: bool, settings: dict[str, Any]) -> nn.Module:
    """Takes the network's own keys out of `settings`."""
    values = read_preset("search_spaces", space)
    if values.get("kind") != "cell":
        raise NasxError(f"The space {space} has no network of its own. Give one to nasx.convert.")
    if not 3 <= example.dim() <= 5:
        raise NasxError(f"The example must be (batch, channels, 1 to 3 axes), not {tuple(example.shape)}.")
    own = {key: settings.pop(key) for key in CellStack.model_fields if key in settings}
    stack = CellStack.parse({"name": "cells"} | values.get("defaults", {}).get("backbone", {}) | own)
    return stack.network(Signature(example.shape[1], tuple(example.shape[2:]), outputs, dense))


def derive(supernet: nn.Module) -> Architecture:
    """The architecture that the supernet prefers, as plain data keyed by module path."""
    for kind in KINDS.values():
        if architecture := kind.derive(supernet):
            return architecture
    raise NasxError("This model is not a supernet. Make one with nasx.convert.")


def build(architecture: Architecture, model: nn.Module, example: Tensor) -> nn.Module:
    """A copy of `model` with the architecture's layers in place of its own, ready to be trained."""
    return kind_named(architecture.get("space")).build(architecture, model, example)
