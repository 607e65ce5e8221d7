"""Spaces by name, and the functions that work on any of them."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from nasx.core.choice import Relaxation
from nasx.core.errors import NasxError, suggest
from nasx.core.settings import merged, read_preset
from nasx.spaces.darts_operations import DartsOperations
from nasx.spaces.dash import Dash
from nasx.spaces.space import Architecture, Space, skipped_layers
from nasx.spaces.unsearched import Unsearched
from nasx.spaces.xd import Xd

KINDS: dict[str, type[Space]] = {"dash": Dash, "xd": Xd, "darts-ops": DartsOperations, "none": Unsearched}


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
    values = {key: value for key, value in read_preset("search_spaces", space).items() if key != "defaults"}
    supernet = parse_space(merged(values, settings)).supernet(model, example, relaxation)
    if skipped := skipped_layers(supernet):
        logging.getLogger("nasx").warning(skipped)
    return supernet


def derive(supernet: nn.Module) -> Architecture:
    """The architecture that the supernet prefers, as plain data keyed by module path."""
    for kind in KINDS.values():
        if architecture := kind.derive(supernet):
            return architecture
    raise NasxError("This model is not a supernet. Make one with nasx.convert.")


def build(architecture: Architecture, model: nn.Module, example: Tensor) -> nn.Module:
    """A copy of `model` with the architecture's layers in place of its own, ready to be trained."""
    return kind_named(architecture.get("space")).build(architecture, model, example)
