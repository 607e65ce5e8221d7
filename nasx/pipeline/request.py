"""How defaults, config files and overrides combine into a run's settings."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from nasx.core.errors import NasxError
from nasx.core.settings import merged, presets, read_preset
from nasx.datasets.catalog import read_config, task_defaults
from nasx.pipeline.config import STAGES, Config
from nasx.spaces.catalog import kind_named

_DEEPEST_EXTENSION = 20


@dataclass(frozen=True)
class Request:
    """The layers of settings that the user gave, from a built-in task's defaults to the command line."""

    layers: tuple[dict[str, Any], ...]

    @classmethod
    def of(
        cls, config: str | Path | Mapping[str, Any] | None, overrides: Mapping[str, Any], task: str | None = None
    ) -> "Request":
        return cls((nested(task_defaults(task) if task else {}), *_config_layers(config), nested(overrides)))

    @property
    def names_space(self) -> bool:
        return any(layer.get("space", {}).keys() & {"from", "kind"} for layer in self.layers)

    @property
    def names_backbone(self) -> bool:
        layers = *self.layers, nested(_space([layer.get("space", {}) for layer in self.layers]).get("defaults", {}))
        return any(layer.get("backbone", {}).get("name") for layer in layers)

    def resolve(self, beneath: Mapping[str, Any] | None = None) -> Config:
        """The space's defaults, then what is `beneath` the user's settings, and then those."""
        layers = [self._yielding(nested(beneath or {})), *map(dict, self.layers)]
        space = _space([layer.pop("space", {}) for layer in layers])
        values = merged({"backbone": {"name": "convnet"}}, space.pop("defaults", {}))
        for layer in layers:
            values = merged(_less_what_is_replaced(values, layer), layer)
        return Config.parse(values | {"space": space})

    def _yielding(self, defaults: dict[str, Any]) -> dict[str, Any]:
        """Less the rates of an optimizer that the user replaced, and less variants of what the user has decided."""
        given = functools.reduce(merged, self.layers)
        if (
            isinstance(train := given.get("train"), Mapping)
            and isinstance(own := train.get("optimizer"), Mapping)
            and "name" in own
        ):
            defaults.get("train", {}).pop("optimizer", None)
        if isinstance(race := given.get("race"), Mapping) and race.get("finalists") in ([], ()):
            defaults.pop("race", None)
        variants = defaults.get("race", {}).get("variants", {})
        for name, changes in variants.items():
            variants[name] = _undecided(changes, given)
        return defaults

    def before_the_data(self) -> Config:
        """Enough to read the data and to tell runs apart. The keys of a backbone that is not named have to wait."""
        if self.names_backbone:
            return self.resolve()
        return Request(tuple({k: v for k, v in layer.items() if k != "backbone"} for layer in self.layers)).resolve()


def resolve(
    config: str | Path | Mapping[str, Any] | None, overrides: Mapping[str, Any], task: str | None = None
) -> Config:
    return Request.of(config, overrides, task).resolve()


def _undecided(values: Mapping[str, Any], given: Any) -> dict[str, Any]:
    given = given if isinstance(given, Mapping) else {}
    return {
        key: _undecided(value, given.get(key)) if isinstance(value, Mapping) else value
        for key, value in values.items()
        if isinstance(value, Mapping) or key not in given
    }


def _config_layers(config: str | Path | Mapping[str, Any] | None, depth: int = 0) -> list[dict[str, Any]]:
    """A config, after those that it `extends`."""
    if not config:
        return []
    if depth > _DEEPEST_EXTENSION:
        raise NasxError(f"The config {config} extends itself.")
    values = nested(config if isinstance(config, Mapping) else read_config(config))
    bases = values.pop("extends", [])
    return [
        *(
            layer
            for base in (bases if isinstance(bases, list) else [bases])
            for layer in _config_layers(base, depth + 1)
        ),
        values,
    ]


def _space(layers: list[dict[str, Any]]) -> dict[str, Any]:
    """The space that is named last, with every change to it. Earlier changes count if it has their keys."""
    last = max((index for index, layer in enumerate(layers) if layer.keys() & {"from", "kind"}), default=-1)
    named = layers[last] if last >= 0 else {}
    name = named.get("from", named.get("kind", "dash"))
    values = (
        read_preset("search_spaces", str(name)) if "from" in named or name in list(presets("search_spaces")) else {}
    )
    known = kind_named(values.get("kind", name)).model_fields
    for index, layer in enumerate(layers):
        keeps = layer.keys() if index >= last else () if "kind" in layer else known.keys()
        values = merged(values, {key: layer[key] for key in layer if key in keeps and key != "from"})
    return values


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`key.path=value` from the command line, with each value read as YAML."""
    values = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        try:
            values[key] = yaml.safe_load(text)
        except yaml.YAMLError:
            equals = ""
        if not key or not equals:
            raise NasxError(f"Cannot read {assignment!r}. Settings look like train.epochs=20 or space.dilations=[1,3].")
    return values


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in values.items():
        for part in reversed(str(key).split(".")):
            value = {part: value}
        result = merged(_with_names_expanded(result), _with_names_expanded(value))
    return result


def _with_names_expanded(layer: dict[str, Any]) -> dict[str, Any]:
    """`space: dash` is short for `space.from: dash`, and `backbone: tcn` for `backbone.name: tcn`."""
    layer = dict(layer)
    if not isinstance(layer.get("space", {}), Mapping):
        layer["space"] = {"from": layer["space"]}
    if not isinstance(layer.get("backbone", {}), Mapping):
        layer["backbone"] = {"name": layer["backbone"]}
    return layer


def _less_what_is_replaced(values: dict[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    """A budget or a stage's length replaces earlier lengths, and another backbone the earlier one."""
    values = dict(values)
    for stage in STAGES:
        new = layer.get(stage)
        if layer.get("budget") or (isinstance(new, Mapping) and new.keys() & {"epochs", "steps"}):
            values = merged(values, {stage: {"epochs": None, "steps": None}})
    if layer.get("backbone", {}).get("name", values["backbone"]["name"]) != values["backbone"]["name"]:
        values["backbone"] = {}
        if isinstance(search := values.get("search"), Mapping):
            values["search"] = {key: value for key, value in search.items() if key != "backbone"}
    return values
