"""Every setting of a run."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, JsonValue, NonNegativeFloat, PositiveFloat, PositiveInt, SerializeAsAny

from nasx.backbones.backbone import Backbone
from nasx.backbones.catalog import parse_backbone
from nasx.core.errors import NasxError
from nasx.core.settings import Settings
from nasx.data.settings import SourceSettings, TaskSettings
from nasx.spaces.catalog import parse_space
from nasx.spaces.space import Space
from nasx.stages.limits import Limits
from nasx.stages.race import RaceSettings
from nasx.stages.retrain import TrainSettings
from nasx.stages.search import SearchSettings
from nasx.stages.tune import TuneSettings
from nasx.training.hardware import Precision
from nasx.training.settings import Length

STAGES = ("search", "select", "race", "tune", "train")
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
    workers: PositiveInt | Literal["auto"] = "auto"
    """How many independent trainings run at once on a CPU."""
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
