"""What a run leaves behind as it trains: progress bars, metrics, checkpoints and, if asked, wandb."""

import json
import time
from collections.abc import Callable
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from nasx.core.errors import import_extra
from nasx.core.files import write_text
from nasx.pipeline.config import Config
from nasx.pipeline.folder import Record, RunFolder
from nasx.training.trainer import Trainer

CHECKPOINT_SECONDS = 30.0


class Journal:
    def __init__(self, folder: RunFolder, record: Record, config: Config, console: Console, started: float) -> None:
        self.folder, self.record, self.console = folder, record, console
        self._origin = started - record.seconds.get("total", 0)
        self._wandb = None
        if config.wandb.project:
            self._wandb = import_extra("wandb", "wandb").init(
                project=config.wandb.project,
                entity=config.wandb.entity,
                mode="offline" if config.wandb.offline else None,
                dir=folder.path,
                name=folder.path.name,
                id=record.id,
                resume=None if config.wandb.offline else "allow",
                config=config.as_data(),
            )

    @property
    def elapsed(self) -> float:
        """Seconds spent on this run, over all the commands that worked on it."""
        return time.monotonic() - self._origin

    def save(self) -> None:
        self.record.seconds["total"] = round(self.elapsed, 2)
        self.folder.write_record(self.record)

    def close(self) -> None:
        if self._wandb:
            self._wandb.summary.update(self.record.scores)
            self._wandb.finish(exit_code=0 if self.record.finished else 1)

    def fit(self, name: str, trainer: Trainer, details: Callable[[], dict[str, Any]] = dict) -> None:
        """Run the trainer to its end, from the checkpoint if that is its own."""
        if (checkpoint := self.folder.read_checkpoint()).get("name") == name:
            trainer.restore(checkpoint["trainer"])
        self._forget_after(name, trainer.step)
        columns = (
            TextColumn("{task.description:8}"),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[loss]}"),
        )
        with Progress(*columns, TimeRemainingColumn(elapsed_when_finished=True), console=self.console) as progress:
            bar = progress.add_task(name, total=trainer.steps, completed=trainer.step, loss="")
            saved = began = time.monotonic()
            before = self.record.seconds.get(name, 0) if trainer.step else 0
            for loss in trainer.run():
                progress.advance(bar)
                if loss is not None:
                    epoch = -(-trainer.step // trainer.steps_per_epoch)
                    self._log({"stage": name, "step": trainer.step, "epoch": epoch, "loss": loss, **details()})
                    progress.update(bar, loss=f"loss {loss:.4f}")
                self.record.seconds[name] = round(before + time.monotonic() - began, 2)
                if time.monotonic() - saved > CHECKPOINT_SECONDS:
                    trainer.check_finite()
                    self.folder.write_checkpoint({"name": name, "trainer": trainer.state()})
                    self.save()
                    saved = time.monotonic()

    def _log(self, entry: dict[str, Any]) -> None:
        with self.folder.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry | {"seconds": round(self.elapsed, 2)}) + "\n")
        if self._wandb:
            numbers = {key: value for key, value in entry.items() if isinstance(value, int | float)}
            self._wandb.log({f"{entry['stage']}/{key}": value for key, value in numbers.items()})

    def _forget_after(self, name: str, step: int) -> None:
        """Drop the epochs that are about to be trained again, and a last line that was cut short."""
        if self.folder.metrics.exists():
            lines = self.folder.metrics.read_text(encoding="utf-8").split("\n")[:-1]
            kept = (line for line in lines if (entry := json.loads(line))["stage"] != name or entry["step"] <= step)
            write_text(self.folder.metrics, "".join(line + "\n" for line in kept))
