"""Groups of samples as tasks or clients, with the network that they share and the run that results."""

import functools
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track
from torch import Tensor

from nasx import __version__
from nasx.core.errors import NasxError
from nasx.core.interruption import Deferral
from nasx.core.settings import Settings
from nasx.data.samples import Data, Samples
from nasx.data.settings import TaskSettings
from nasx.data.sources import read_data
from nasx.pipeline import journal, trust
from nasx.pipeline.checkpoints import Checkpoints
from nasx.pipeline.config import Config
from nasx.pipeline.defaults import FROM_THE_SAMPLES, defaults_for, fitting_space
from nasx.pipeline.folder import Record, RunFolder
from nasx.pipeline.request import Request
from nasx.pipeline.runner import earlier_record
from nasx.pipeline.trainers import Entry
from nasx.related.local import Batch
from nasx.spaces.space import Architecture
from nasx.stages.workbench import Workbench
from nasx.tasks.losses import mean_loss
from nasx.tasks.predictor import Predictor
from nasx.tasks.problem import pose
from nasx.tasks.split import Split
from nasx.training.hardware import Hardware

_USED = ("seed", "device", "task", "space", "backbone")
# In place of the data's digest, which would tell about the samples.
_PRIVATE = "private"


@dataclass(frozen=True)
class Groups:
    config: Config
    bench: Workbench
    model: Predictor
    splits: dict[Any, Split]
    """Each group's training data."""
    record: Record

    @classmethod
    def of(cls, data: Any, settings: Mapping[str, Any], own: Settings, private: bool = False) -> "Groups":
        """`data` has groups, or is a list of data sets. `own` is the method's settings."""
        for key in {key.split(".")[0] for key in settings} - {*_USED}:
            raise NasxError(f"The setting {key} does not apply here. Use {', '.join(_USED)} and the method's own.")
        # Means and deviations would tell about the samples.
        unscaled = {"task.input_scaling": "none"} if private else {}
        request = Request.of(None, dict(settings) | unscaled)
        config = request.before_the_data()
        samples = _joined(data, config.task) if isinstance(data, list) else read_data(data, config.task)
        if samples.train.groups is None:
            raise NasxError("Give several data sets, or one with groups: name their array or column with task.groups.")
        problem = pose(samples, config.task, config.seed)
        if private:
            scale = problem.task.target_scale
            unit = scale and scale.changed(mean=(0.0,) * len(scale.mean), std=(1.0,) * len(scale.std))
            problem = replace(problem, task=problem.task.changed(frequencies=(), target_scale=unit))
        hardware, task = Hardware.choose(config.device), problem.task
        backbone = {} if request.names_backbone else defaults_for(problem, config, False, gpu=False)["backbone"]
        # A network that suited the samples would tell about them, and a few make poor batch statistics.
        backbone = {key: value for key, value in backbone.items() if key not in FROM_THE_SAMPLES}
        if backbone.get("name") == "convnet":
            backbone["norm"] = "sample"
        config = request.resolve(
            {"backbone": backbone} | ({"space": fitting_space(config)} if config.space.kind == "dash" else {})
        )
        bench = Workbench(problem, hardware, 2, config.seed)
        with bench.seeded("start"):
            model = Predictor(task, Entry(config, config.space.given).network(bench)).to(hardware.device)
        record = Record(
            version=__version__,
            id=secrets.token_hex(8),
            data=_PRIVATE if private else problem.digest,
            request=config.as_data(),
            task=task,
            backbone=config.backbone.model_dump(mode="json"),
            repeats=[{}],
            related=own.model_dump(mode="json"),
        )
        return cls(config, bench, model, by_group(Split(task, samples.train)), record)

    def batch(self, split: Split, rows: np.ndarray) -> Batch:
        x, y = (part.to(self.bench.device) for part in split.batch(rows))
        return self.model.preprocess(x), y

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return mean_loss(self.record.task, outputs, targets)

    def is_done(self, folder: RunFolder) -> bool:
        earlier = earlier_record(folder, self.record, self.config)
        if earlier.related != self.record.related:
            raise NasxError(f"{folder.path} holds a run with other settings. Choose another --out.")
        if earlier.finished and earlier.data == _PRIVATE:
            raise NasxError(f"{folder.path} holds a private run, which may be on other data. Choose another --out.")
        if not earlier.finished:
            folder.write_record(self.record)
        return earlier.finished

    def rounds(
        self, folder: RunFolder, count: int, state: Callable[[], Any], restore: Callable[[Any], None], console: Console
    ) -> Iterator[int]:
        """Each round that is still to do, seeded by its number and saved as a run's steps are."""
        checkpoints, began = Checkpoints(folder.path, "rounds"), time.monotonic()
        (saved, warning), last = checkpoints.read(), began
        if warning:
            console.print(warning, markup=False)
        if saved:
            restore(saved["state"])
        with Deferral() as signals:
            for number in track(range(saved["step"] if saved else 0, count), "Rounds", console=console):
                with self.bench.seeded(f"round {number}"):
                    yield number
                if signals.noted or time.monotonic() - last > journal.CHECKPOINT_SECONDS:
                    checkpoints.write({"step": number + 1, "state": state()})
                    last = time.monotonic()
                if signals.noted:
                    raise KeyboardInterrupt
        self.record.seconds["total"] = round(time.monotonic() - began, 2)

    def finish(self, folder: RunFolder, architecture: Architecture) -> None:
        if self.bench.problem.test:
            self.record.repeats[0]["test"] = self.bench.score(self.model, self.bench.problem.test)
        folder.write_weights(self.model)
        folder.write_architecture(architecture)
        folder.write_config(self.config.as_data())
        trust.remember(self.record.id, trust.outside_code(self.config.backbone, architecture))
        self.record.finished = True
        folder.write_record(self.record)
        folder.tidy(finished=True)


def by_group(split: Split) -> dict[Any, Split]:
    groups = split.samples.groups
    return (
        {}
        if groups is None
        else {name: split.take(np.flatnonzero(groups.ravel() == name)) for name in np.unique(groups).tolist()}
    )


def _joined(sources: Sequence[Any], settings: TaskSettings) -> Data:
    parts = [read_data(source, settings) for source in sources]
    if len(parts) == 1:
        return parts[0]
    if len({part.train.x.shape[1:] for part in parts}) > 1 and any(part.train.lengths is None for part in parts):
        raise NasxError(
            f"The data sets' samples differ in shape: {', '.join(str(p.train.x.shape[1:]) for p in parts)}."
        )
    train = functools.reduce(Samples.followed_by, (part.train for part in parts))
    groups = np.repeat(np.arange(len(parts)), [len(part.train) for part in parts])
    return replace(parts[0], train=replace(train, groups=groups), validation=None, test=None)
