"""A run's folder, and the format of what is in it."""

import errno
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError, computed_field
from safetensors import SafetensorError
from safetensors.torch import save_model
from torch import nn

from nasx.core.errors import NasxError
from nasx.core.files import staged, write_text
from nasx.spaces.space import Architecture
from nasx.stages.assessment import Assessment
from nasx.stages.limits import Size
from nasx.stages.race import Finalist
from nasx.tasks.task import Task
from nasx.training.evaluation import Scores

FORMAT = 1


class Trial(BaseModel):
    settings: dict[str, float]
    steps: int
    scores: Scores | None
    """None if it diverged."""
    pace: float | None = None
    """Seconds for a step, with `at_once` trainings sharing the machine."""
    at_once: int = 1
    assessment: Assessment | None = None


class Entrant(BaseModel):
    finalist: Finalist
    variant: str
    architecture: Architecture | None
    """None for XD, whose supernet is the network."""
    backbone: dict[str, Any] = {}
    size: Size | None = None


class Search(BaseModel):
    architecture: Architecture
    details: dict[str, Any]
    mixture: Architecture | None = None
    options: dict[str, tuple[str, ...]] = {}
    """What the shares in metrics.jsonl are the shares of."""


class Record(BaseModel):
    """run.json. It grows as stages finish."""

    format: int = FORMAT
    version: str
    id: str
    data: str
    """A digest of the data, not the data."""
    generated: bool = False
    notes: tuple[str, ...] = ()
    request: dict[str, Any]
    task: Task
    methods: dict[str, str] = {}
    """The convolution method that timing chose for each layer's shapes."""
    steps: dict[str, int] = {}
    seconds: dict[str, float] = {}
    searches: list[Search] = []
    selected: int = 0
    trials: dict[str, Trial] = {}
    entrants: dict[str, Entrant] = {}
    narrowed: bool = False
    """Whether the budget kept some finalists from starting."""
    costs: dict[str, float] = {}
    rematch: int | None = None
    rounds: list[list[str]] = []
    winner: str | None = None
    backbone: dict[str, Any] = {}
    """The final network's, after the race and the limits have had their say."""
    size: Size | None = None
    """Of one member."""
    members: int = 1
    tuned: dict[str, float] = {}
    repeats: list[dict[str, Scores]] = []
    assessment: Assessment | None = None
    related: dict[str, Any] = {}
    """The settings of `nasx meta` or `nasx federate`."""
    learned: dict[str, float] = {}
    """The privacy that the first spent, or the settings that the second chose."""
    finished: bool = False

    @computed_field  # type: ignore[prop-decorator]
    @property
    def scores(self) -> dict[str, Scores]:
        return self.repeats[0] if self.repeats else {}

    @property
    def whole_size(self) -> Size | None:
        return self.size.times(self.members) if self.size else None

    def heat(self, round: int, name: str) -> Trial:
        return self.trials[f"race {round + 1} {name}"]

    @property
    def winning_trial(self) -> Trial | None:
        return self.heat(len(self.rounds) - 1, self.winner) if self.rounds and self.winner else None


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / "run.json"
        self.config = path / "config.yaml"
        self.architecture = path / "architecture.json"
        self.weights = path / "model.safetensors"
        self.rates = path / "rates.safetensors"
        self.metrics = path / "metrics.jsonl"

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise NasxError(
                f"Another command is writing to {self.path}. Wait for it, or choose another --out."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def is_free(self) -> bool:
        return not self.path.exists() or (self.path.is_dir() and all(p.name[0] == "." for p in self.path.iterdir()))

    def read_record(self) -> Record:
        values = self._read_json(self.record)
        if not isinstance(values, dict) or not isinstance(values.get("format"), int):
            raise NasxError(f"{self.record} was not written by nasx.")
        if values["format"] > FORMAT:
            raise NasxError(f"{self.path} was written by nasx {values.get('version')}. Upgrade nasx to open it.")
        try:
            return Record.model_validate(values)
        except ValidationError as error:
            raise NasxError(f"{self.record} is damaged at {error.errors()[0]['loc']}.") from None

    def write_record(self, record: Record) -> None:
        write_text(self.record, record.model_dump_json(indent=1))

    def write_config(self, values: dict[str, Any]) -> None:
        write_text(self.config, yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None))

    def read_architecture(self) -> Architecture:
        return self._read_json(self.architecture)

    def write_architecture(self, architecture: Architecture) -> None:
        write_text(self.architecture, json.dumps(architecture, indent=1))

    def write_weights(self, model: nn.Module) -> None:
        with staged(self.weights) as draft:
            try:
                save_model(model, str(draft))
            except SafetensorError as error:
                raise OSError(errno.ENOSPC, str(error)) from error

    def read_metrics(self) -> list[dict[str, Any]]:
        """Less any line that a crash cut short."""
        entries = []
        for line in self.metrics.read_bytes().splitlines() if self.metrics.exists() else ():
            with suppress(ValueError):
                entries.append(json.loads(line))
        return entries

    def add_metrics(self, entry: dict[str, Any]) -> None:
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry) + "\n")

    def forget_metrics_after(self, name: str, step: int) -> None:
        """Drop the epochs that are about to be trained again."""
        kept = (entry for entry in self.read_metrics() if entry["stage"] != name or entry["step"] <= step)
        write_text(self.metrics, "".join(json.dumps(entry) + "\n" for entry in kept))

    def tidy(self, finished: bool = False) -> None:
        """Remove the drafts of a killed command and, once they are of no more use, what resuming needs."""
        for draft in self.path.glob(".draft-*"):
            shutil.rmtree(draft)
        for path in (*self.path.glob("checkpoint-*.pt"), *self.path.glob("trials.log")) if finished else ():
            path.unlink()

    def _read_json(self, path: Path) -> Any:
        if not path.is_file():
            raise NasxError(f"{self.path} is not a whole nasx run: it has no {path.name}.")
        try:
            return json.loads(path.read_bytes())
        except ValueError as error:
            raise NasxError(f"{path} is damaged: {error}") from None
