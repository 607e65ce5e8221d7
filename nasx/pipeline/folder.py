"""A run's folder, and the format of what is in it."""

import json
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import yaml
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from nasx.core.errors import NasxError
from nasx.core.files import staged, write_text
from nasx.spaces.space import Architecture
from nasx.tasks.task import Task
from nasx.training.evaluation import Scores

FORMAT = 1


class Trial(BaseModel):
    settings: dict[str, float]
    scores: Scores | None
    """None if it diverged."""


class Search(BaseModel):
    architecture: Architecture
    details: dict[str, Any]
    trial: Trial | None = None
    """Its short training, if there were several searches to select among."""


class Record(BaseModel):
    """run.json. It grows as stages finish."""

    format: int = FORMAT
    version: str
    id: str
    data: str
    """A digest of the data, not the data."""
    request: dict[str, Any]
    task: Task
    steps: dict[str, int] = {}
    seconds: dict[str, float] = {}
    searches: list[Search] = []
    selected: int = 0
    trials: list[Trial] = []
    tuned: dict[str, float] = {}
    scores: dict[str, Scores] = {}
    repeats: list[dict[str, Scores]] = []
    finished: bool = False


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / "run.json"
        self.config = path / "config.yaml"
        self.architecture = path / "architecture.json"
        self.weights = path / "model.safetensors"
        self.metrics = path / "metrics.jsonl"
        self.checkpoint = path / "checkpoint.pt"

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

    def read_checkpoint(self) -> dict[str, Any]:
        try:
            return torch.load(self.checkpoint, "cpu", weights_only=True) if self.checkpoint.exists() else {}
        except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
            raise NasxError(f"{self.checkpoint} is damaged. Delete it to redo the stage that it belongs to.") from None

    def write_checkpoint(self, state: dict[str, Any]) -> None:
        with staged(self.checkpoint) as draft:
            torch.save(state, draft)

    def _read_json(self, path: Path) -> Any:
        if not path.is_file():
            raise NasxError(f"{self.path} is not a whole nasx run: it has no {path.name}.")
        try:
            return json.loads(path.read_bytes())
        except ValueError as error:
            raise NasxError(f"{path} is damaged: {error}") from None
