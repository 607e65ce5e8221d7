"""Every setting of a run, and how defaults, files and overrides combine."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator, Field, JsonValue, NonNegativeFloat, PositiveFloat, PositiveInt, SerializeAsAny

from nasx.backbones.backbone import Backbone
from nasx.backbones.catalog import parse_backbone
from nasx.core.errors import NasxError
from nasx.core.settings import Settings, merged, presets, read_preset
from nasx.data.settings import SourceSettings, TaskSettings
from nasx.datasets.catalog import read_config, task_defaults
from nasx.spaces.catalog import kind_named, parse_space
from nasx.spaces.space import Space
from nasx.stages.limits import Limits
from nasx.stages.race import RaceSettings
from nasx.stages.retrain import TrainSettings
from nasx.stages.search import SearchSettings
from nasx.stages.tune import TuneSettings
from nasx.training.hardware import Precision
from nasx.training.settings import Length

STAGES = ("search", "select", "race", "tune", "train")
_DEEPEST_EXTENSION = 20
_UNITS = {"s": 1, "m": 60, "h": 3600}


def _seconds(budget: Any) -> Any:
    if not isinstance(budget, str):
        return budget
    text, part = budget.lower().replace(" ", ""), r"(\d*\.?\d+)(s(?:ec)?|m(?:in)?|h)"
    if not re.fullmatch(f"(?:{part})+", text):
        raise NasxError(f"Cannot read the budget {budget!r}. Give it with a unit, as in 90s, 10m or 1h30m.")
    return sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(part, text))


class Wandb(Settings):
    project: str | None = None
    """Nothing is sent to Weights & Biases unless this is set."""
    entity: str | None = None
    offline: bool = False


class StartSettings(Settings):
    run: Path | None = None
    """The run whose network is adapted: --from."""
    trust: bool = False
    plus: NonNegativeFloat = 0.0
    """ARUBA++'s coefficient."""


class Config(Settings):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    budget: Annotated[PositiveFloat | None, BeforeValidator(_seconds)] = None
    batch_size: PositiveInt | None = None
    device: str = "auto"
    precision: Precision = "auto"
    source: SourceSettings = SourceSettings()
    task: TaskSettings = TaskSettings()
    space: SerializeAsAny[Annotated[Space, BeforeValidator(parse_space)]]
    backbone: SerializeAsAny[Annotated[Backbone, BeforeValidator(parse_backbone)]]
    search: SearchSettings = SearchSettings()
    select: Length = Length()
    race: RaceSettings = RaceSettings()
    tune: TuneSettings = TuneSettings()
    train: TrainSettings = TrainSettings()
    start: StartSettings = StartSettings()
    limits: Limits = Limits()
    wandb: Wandb = Wandb()
    methods: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)

    def as_data(self) -> dict[str, JsonValue]:
        return self.model_dump(mode="json")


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
        layers = [nested(beneath or {}), *map(dict, self.layers)]
        space = _space([layer.pop("space", {}) for layer in layers])
        values = merged({"backbone": {"name": "convnet"}}, space.pop("defaults", {}))
        for layer in layers:
            values = merged(_less_what_is_replaced(values, layer), layer)
        return Config.parse(values | {"space": space})

    def before_the_data(self) -> Config:
        """Enough to read the data and to tell runs apart. The keys of a backbone that is not named have to wait."""
        if self.names_backbone:
            return self.resolve()
        return Request(tuple({k: v for k, v in layer.items() if k != "backbone"} for layer in self.layers)).resolve()


def resolve(
    config: str | Path | Mapping[str, Any] | None, overrides: Mapping[str, Any], task: str | None = None
) -> Config:
    return Request.of(config, overrides, task).resolve()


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
