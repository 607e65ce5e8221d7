"""What a run leaves behind as it trains: progress bars, metrics, checkpoints and, if asked, wandb."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from rich.console import Console

from nasx.core.errors import import_extra
from nasx.core.forking import Jobs, in_the_parent, run_forked
from nasx.core.interruption import Deferral
from nasx.pipeline.bars import Bars
from nasx.pipeline.checkpoints import Checkpoints
from nasx.pipeline.config import Config
from nasx.pipeline.folder import Record, RunFolder
from nasx.training.team import Team
from nasx.training.trainer import Trainer

CHECKPOINT_SECONDS = 30.0
_SHOWN_EVERY = 0.5


class Journal:
    """Every process of a team keeps the same record, and only the leader writes it. Workers tell their parent."""

    def __init__(
        self, folder: RunFolder, record: Record, config: Config, console: Console, started: float, team: Team
    ) -> None:
        self.folder, self.record, self.console, self.team = folder, record, console, team
        self._origin = started - record.seconds.get("total", 0)
        self._bars, self._wandb = Bars(console), None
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
        if self.team.leads:
            self.folder.write_record(self.record)
            for name in finished:
                Checkpoints(self.folder.path, name).remove()

    @in_the_parent
    def say(self, text: str) -> None:
        self.console.print(text, markup=False, highlight=False, soft_wrap=True)

    def close(self) -> None:
        if self._wandb:
            self._wandb.summary.update(self.record.scores)
            self._wandb.finish(exit_code=0 if self.record.finished else 1)

    def side_by_side(self, jobs: Jobs, workers: int, done: Callable[[str, Any], None] = lambda *_: None) -> None:
        """Run jobs that may call `fit`, so many at a time, and hand each name and result to `done`."""
        if workers == 1:
            for name, job in jobs.items():
                done(name, job())
            return
        with Deferral() as signals, closing(self._bars):
            run_forked(jobs, workers, self, done, lambda: signals.noted)
            stopped = signals.noted
        if stopped:
            raise KeyboardInterrupt  # The caller's own handler took the signal, and returned.

    def fit(self, name: str, trainer: Trainer, details: Callable[[], dict[str, Any]] = dict) -> None:
        """Run the trainer to its end, from its checkpoint if it has one."""
        checkpoints, team = Checkpoints(self.folder.path, name), trainer.hardware.team
        state, warning = team.from_leader(checkpoints.read)
        if warning:
            self.say(warning)
        if state:
            trainer.restore(state)
        self._forget_metrics_after(name, trainer.step)
        origin, pieces = time.monotonic() - (self.record.seconds.get(name, 0) if state else 0), 1

        def checkpoint() -> float:
            self.record.seconds[name] = round(time.monotonic() - origin, 2)
            self._save_progress({name: self.record.seconds[name]}, self.record.methods)
            if team.leads and trainer.is_sound():
                checkpoints.write(trainer.state())
            return time.monotonic()

        # With the start saved, the first real checkpoint has one to fall back on.
        saved, shown, last_loss = time.monotonic() if state else checkpoint(), -_SHOWN_EVERY, None
        with Deferral() as signals, closing(self._bars):
            for loss in trainer.run():
                if trainer.pieces > pieces:
                    self.say(f"Memory is short, so each batch is split into {(pieces := trainer.pieces)} pieces.")
                if loss is not None:
                    epoch, last_loss = -(-trainer.step // trainer.steps_per_epoch), loss
                    self._log({"stage": name, "step": trainer.step, "epoch": epoch, "loss": loss, **details()})
                if time.monotonic() - shown >= _SHOWN_EVERY or trainer.step == trainer.steps:
                    self._show(name, trainer.step, trainer.steps, last_loss)
                    shown = time.monotonic()
                if stop := team.highest(signals.noted):
                    checkpoint()
                    # Nobody leaves before the leader has saved.
                    signals.noted = team.highest(stop)
                    self.say(f"Saved {name} at step {trainer.step:,}. The same command resumes it.")
                    break
                if time.monotonic() - saved > CHECKPOINT_SECONDS or trainer.step == trainer.steps:
                    saved = checkpoint()
        if trainer.step < trainer.steps:
            raise KeyboardInterrupt  # As in side_by_side.

    @in_the_parent
    def _forget_metrics_after(self, name: str, step: int) -> None:
        self.write(lambda folder: folder.forget_metrics_after(name, step))

    @in_the_parent
    def _save_progress(self, seconds: dict[str, float], methods: dict[str, str]) -> None:
        self.record.seconds.update(seconds)
        self.record.methods.update(methods)
        self.save()

    @in_the_parent
    def _show(self, name: str, step: int, steps: int, loss: float | None) -> None:
        self._bars.show(name, step, steps, loss)

    @in_the_parent
    def _log(self, entry: dict[str, Any]) -> None:
        self.write(lambda folder: folder.add_metrics(entry | {"seconds": round(self.elapsed, 2)}))
        if self._wandb:
            numbers = {key: value for key, value in entry.items() if isinstance(value, int | float)}
            self._wandb.log({f"{entry['stage']}/{key}": value for key, value in numbers.items()})
