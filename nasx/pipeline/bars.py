"""A progress bar for each training that is under way."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn


class Bars:
    """They appear when there is first something to show, and stay on the screen once they are closed."""

    def __init__(self, console: Console) -> None:
        self._console, self._tasks = console, dict[str, TaskID]()
        self._progress: Progress | None = None

    def show(self, name: str, step: int, steps: int, loss: float | None) -> None:
        if self._progress is None:
            self._progress = Progress(
                TextColumn("{task.description:8}", markup=False),
                BarColumn(),
                MofNCompleteColumn(),
                TextColumn("{task.fields[loss]}"),
                TimeRemainingColumn(elapsed_when_finished=True),
                console=self._console,
                refresh_per_second=2,
            )
            self._progress.start()
        if name not in self._tasks:
            self._tasks[name] = self._progress.add_task(name, total=steps, completed=step, loss="")
        self._progress.update(self._tasks[name], completed=step, loss="" if loss is None else f"loss {loss:.4f}")

    def close(self) -> None:
        if self._progress:
            self._progress.stop()
        self._progress, self._tasks = None, {}
