"""What a run leaves behind as it trains: progress bars, metrics, checkpoints and, if asked, wandb."""

import time
from collections.abc import Callable
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from nasx.core.errors import import_extra
from nasx.core.interruption import Deferral
from nasx.pipeline.checkpoints import Checkpoints
from nasx.pipeline.config import Config
from nasx.pipeline.folder import Record, RunFolder
from nasx.training.team import Team
from nasx.training.trainer import Trainer

CHECKPOINT_SECONDS = 30.0


class Journal:
    """Every process of a team keeps the same record, and only the leader writes it."""

    def __init__(
        self, folder: RunFolder, record: Record, config: Config, console: Console, started: float, team: Team
    ) -> None:
        self.folder, self.record, self.console, self.team = folder, record, console, team
        self._origin = started - record.seconds.get("total", 0)
        self._wandb = None
        if config.wandb.project and team.leads:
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

    def write(self, action: Callable[[RunFolder], Any]) -> None:
        if self.team.leads:
            action(self.folder)

    def save(self, *finished: str) -> None:
        """The checkpoints of `finished` trainings go once their result is safe."""
        self.record.seconds["total"] = round(self.elapsed, 2)
        self.write(lambda folder: folder.write_record(self.record))
        for name in finished if self.team.leads else ():
            Checkpoints(self.folder.path, name).remove()

    def say(self, text: str) -> None:
        self.console.print(text, markup=False, highlight=False, soft_wrap=True)

    def close(self) -> None:
        if self._wandb:
            self._wandb.summary.update(self.record.scores)
            self._wandb.finish(exit_code=0 if self.record.finished else 1)

    def fit(self, name: str, trainer: Trainer, details: Callable[[], dict[str, Any]] = dict) -> None:
        """Run the trainer to its end, from its checkpoint if it has one."""
        checkpoints, team = Checkpoints(self.folder.path, name), trainer.hardware.team
        state, warning = team.from_leader(checkpoints.read)
        if warning:
            self.say(warning)
        if state:
            trainer.restore(state)
        self.write(lambda folder: folder.forget_metrics_after(name, trainer.step))
        origin, pieces = time.monotonic() - (self.record.seconds.get(name, 0) if state else 0), 1

        def checkpoint() -> float:
            self.record.seconds[name] = round(time.monotonic() - origin, 2)
            if team.leads and trainer.is_sound():
                self.save()
                checkpoints.write(trainer.state())
            return time.monotonic()

        # With the start saved, the first real checkpoint has one to fall back on.
        saved = time.monotonic() if state else checkpoint()
        with self._progress() as progress, Deferral() as signals:
            bar = progress.add_task(name, total=trainer.steps, completed=trainer.step, loss="")
            for loss in trainer.run():
                progress.update(bar, completed=trainer.step)
                if trainer.pieces > pieces:
                    self.say(f"Memory is short, so each batch is split into {(pieces := trainer.pieces)} pieces.")
                if loss is not None:
                    epoch = -(-trainer.step // trainer.steps_per_epoch)
                    self._log({"stage": name, "step": trainer.step, "epoch": epoch, "loss": loss, **details()})
                    progress.update(bar, loss=f"loss {loss:.4f}")
                if stop := team.highest(signals.noted):
                    checkpoint()
                    # Nobody leaves before the leader has saved.
                    signals.noted = team.highest(stop)
                    progress.stop()
                    self.say(f"Saved {name} at step {trainer.step:,}. The same command resumes it.")
                    break
                if time.monotonic() - saved > CHECKPOINT_SECONDS or trainer.step == trainer.steps:
                    saved = checkpoint()
        if trainer.step < trainer.steps:
            raise KeyboardInterrupt  # The caller's own handler took the signal, and returned.

    def _progress(self) -> Progress:
        columns = (
            TextColumn("{task.description:8}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[loss]}"),
        )
        return Progress(
            *columns, TimeRemainingColumn(elapsed_when_finished=True), console=self.console, refresh_per_second=2
        )

    def _log(self, entry: dict[str, Any]) -> None:
        self.write(lambda folder: folder.add_metrics(entry | {"seconds": round(self.elapsed, 2)}))
        if self._wandb:
            numbers = {key: value for key, value in entry.items() if isinstance(value, int | float)}
            self._wandb.log({f"{entry['stage']}/{key}": value for key, value in numbers.items()})
