"""Backbones from outside nasx: timm's by name, and the user's by import path."""

import inspect
from dataclasses import asdict

from pydantic import JsonValue
from torch import nn

from nasx.backbones.backbone import Backbone
from nasx.core.errors import NasxError, import_extra, suggest
from nasx.core.imports import ImportPath, imported
from nasx.core.signature import Signature


class Timm(Backbone):
    """`timm/resnet18`. `arguments` go to timm.create_model."""

    arguments: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies it)

    @property
    def runs_outside_code(self) -> bool:
        return bool(self.arguments) or ":" in self.name

    def layers(self, signature: Signature) -> nn.Module:
        self._require_dims(signature, 2)
        timm, name = import_extra("timm", "timm"), self.name.removeprefix("timm/")
        if not timm.is_model(name):
            raise NasxError(f"timm has no model {name}. {suggest(name, timm.list_models()).split(':')[0]}")
        task = {"in_chans": signature.channels, "num_classes": signature.outputs, "drop_rate": self.dropout}
        try:
            return timm.create_model(name, **(task | self.arguments))
        except TypeError as error:
            raise NasxError(f"timm cannot make {name} with backbone.arguments={self.arguments}: {error}") from error


class Imported(Backbone):
    """`package.module:name` or `file.py:name`: a class or function that returns the network.

    It is given `arguments`, and whichever of channels, size, outputs, dense, causal and dropout it names.
    """

    name: ImportPath
    arguments: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies it)

    @property
    def runs_outside_code(self) -> bool:
        return True

    def is_causal(self, signature: Signature) -> bool | None:
        return super().is_causal(signature) or None

    def layers(self, signature: Signature) -> nn.Module:
        factory = imported(self.name)
        wanted = inspect.signature(factory)
        if self.dropout and "dropout" not in wanted.parameters:
            raise NasxError(f"{self.name} has no `dropout` parameter, so dropout can be neither set nor tuned.")
        offered = asdict(signature) | ({"dropout": self.dropout} if self.dropout or _needs(wanted, "dropout") else {})
        values = {key: value for key, value in offered.items() if key in wanted.parameters} | self.arguments
        try:
            wanted.bind(**values)
        except TypeError as error:
            raise NasxError(
                f"Cannot call {self.name}: {error}. Give its arguments as backbone.arguments.NAME."
            ) from None
        network = factory(**values)
        if not isinstance(network, nn.Module):
            raise NasxError(f"{self.name} returned a {type(network).__name__}, not a torch.nn.Module.")
        return network


def _needs(wanted: inspect.Signature, name: str) -> bool:
    return name in wanted.parameters and wanted.parameters[name].default is inspect.Parameter.empty
