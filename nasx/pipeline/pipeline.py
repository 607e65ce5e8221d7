"""Search, tune, retrain and score, skipping whatever an earlier command finished."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

from rich.text import Text
from safetensors.torch import save_model
from torch import nn

from nasx.core.errors import NasxError
from nasx.core.files import staged
from nasx.pipeline import budget
from nasx.pipeline.config import Config
from nasx.pipeline.folder import Trial
from nasx.pipeline.journal import Journal
from nasx.pipeline.summary import show_architecture, show_cost
from nasx.spaces.catalog import derive
from nasx.spaces.space import Architecture, skipped_layers
from nasx.spaces.unsearched import Unsearched
from nasx.stages.retrain import make_network, plain_trainer
from nasx.stages.search import make_supernet, search_details, search_trainer
from nasx.stages.tune import Candidate, applied, tune
from nasx.stages.workbench import Workbench
from nasx.surgery.sites import clone
from nasx.tasks.problem import Split
from nasx.training.batches import steps_per_epoch
from nasx.training.evaluation import error_of
from nasx.training.trainer import Diverged, Trainer

_TIMED_STEPS = 60
_VALIDATIONS = 10


class Pipeline:
    """Making one checks everything that can be checked without training, and writes nothing."""

    journal: Journal

    def __init__(self, config: Config, bench: Workbench) -> None:
        self.config, self.bench, self.problem = config, bench, bench.problem
        self.architecture: Architecture = {"space": "none"}
        self.supernet: nn.Module | None = None
        searched = not isinstance(config.space, Unsearched)
        self.keeps_supernet = searched and not config.search.retrain
        self.stages = ["search"] * (searched and config.search.retrain) + ["tune"] * bool(config.tune.count) + ["train"]
        self._check_settings()
        with bench.seeded("supernet"):
            if searched:
                self.supernet = make_supernet(bench, config.space, config.backbone, config.search)
                config.search.architecture.learner(self.supernet, config.search.schedule, 0)
            backbones = (applied(candidate, config.train, config.backbone)[1] for candidate in config.tune.grid())
            for backbone in {str(backbone): backbone for backbone in backbones}.values():
                bench.backbone(backbone)

    def _check_settings(self) -> None:
        config = self.config
        if config.budget and all(self._fixed_steps(stage) for stage in self.stages):
            raise NasxError("Every stage has its epochs or steps set, so the budget has nothing to decide. Drop one.")
        if self.keeps_supernet and not config.space.continuous:
            raise NasxError(f"A network found in the space {config.space.kind} must be retrained: search.retrain=true.")
        if "architecture_lr" in config.tune.ranges and not self.keeps_supernet:
            raise NasxError(
                "tune.values.architecture_lr needs search.retrain=false, as tuning otherwise follows search."
            )

    def run(self, journal: Journal) -> None:
        self.journal, self.record, folder = journal, journal.record, journal.folder
        self._write_config()
        if skipped := self.supernet is not None and skipped_layers(self.supernet):
            journal.console.print(Text(skipped, "dim"))
        if folder.architecture.exists():
            self._found(folder.read_architecture())
        elif not self.keeps_supernet:
            self._found(self._search() if "search" in self.stages else self.architecture)
        self.supernet = None
        if "tune" in self.stages:
            self._tune()
        self._train()
        self.record.finished = True
        journal.save()
        folder.checkpoint.unlink(missing_ok=True)

    def _found(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self.journal.folder.write_architecture(architecture)
        show_architecture(self.journal.console, architecture)

    def _search(self) -> Architecture:
        supernet, settings = self.supernet, self.config.search
        assert supernet is not None
        steps = self._steps("search")
        with self.bench.seeded("search"):
            trainer = search_trainer(self.bench, supernet, settings, self.problem.train, steps)
            self._fit("search", trainer, lambda: search_details(supernet))
        return derive(supernet)

    def _tune(self) -> None:
        steps = self._steps("tune")

        def error(number: int, candidate: Candidate) -> float:
            if number == len(self.record.trials):
                with self.bench.seeded("train"):
                    trainer = self._trainer("tune", candidate, steps)
                    try:
                        self.journal.fit(f"tune {number + 1}", trainer)
                        scores = self.bench.score(trainer.model, self.problem.validation)
                    except Diverged:
                        scores = None
                self.record.trials.append(Trial(settings=candidate, scores=scores))
                self.journal.save()
            scores = self.record.trials[number].scores
            return math.inf if scores is None else error_of(scores, self.problem.task)

        best = tune(self.config.tune, self.config.seed, error)
        if best is None:
            raise NasxError("Every tuning trial diverged. Try lower rates in tune.values.lr, or set train.clip=1.")
        self.record.tuned = best

    def _train(self) -> None:
        steps, held_out = self._steps("train"), not self._trains_on_validation
        with self.bench.seeded("train"):
            trainer = self._trainer("train", self.record.tuned, steps)
            every = -(-steps // trainer.steps_per_epoch // _VALIDATIONS) * trainer.steps_per_epoch or 1

            def details() -> dict[str, Any]:
                due = held_out and trainer.step % every == 0
                scores = self.bench.score(trainer.model, self.problem.validation) if due else {}
                found = search_details(trainer.model.network) if self.keeps_supernet else {}
                return found | {f"validation_{name}": value for name, value in scores.items()}

            self._fit("train", trainer, details)
        if self.keeps_supernet:
            self._found(derive(trainer.model.network))
        with staged(self.journal.folder.weights) as draft:
            save_model(trainer.model, str(draft))
        splits = {"validation": self.problem.validation if held_out else None, "test": self.problem.test}
        self.record.scores = {name: self.bench.score(trainer.model, split) for name, split in splits.items() if split}

    def _fit(self, stage: str, trainer: Trainer, details: Callable[[], dict[str, Any]]) -> None:
        try:
            self.journal.fit(stage, trainer, details)
        except Diverged as error:
            rate = "tune.values.lr" if stage == "train" and "lr" in self.record.tuned else f"{stage}.optimizer.lr"
            raise NasxError(f"{error} Run again with a lower {rate}, or with {stage}.clip=1.") from None

    def _trainer(self, stage: str, candidate: Candidate, steps: int, **search_changes: Any) -> Trainer:
        recipe, backbone = applied(candidate, self.config.train, self.config.backbone)
        recipe = recipe.changed(subsample=getattr(self.config, stage).subsample)
        if not self.keeps_supernet:
            network = make_network(self.bench, self.architecture, backbone)
            return plain_trainer(self.bench, network, recipe, self._data(stage), steps)
        search = self.config.search
        optimizer = search.architecture.changed(lr=candidate.get("architecture_lr", search.architecture.lr))
        search = search.with_recipe(recipe).changed(architecture=optimizer, **search_changes)
        supernet = make_supernet(self.bench, self.config.space, backbone, search)
        return search_trainer(self.bench, supernet, search, self._data(stage), steps)

    @property
    def _trains_on_validation(self) -> bool:
        wanted = self.config.train.use_validation
        return self.problem.test is not None and self.problem.split_method != "as given" if wanted is None else wanted

    @cached_property
    def _all_data(self) -> Split:
        return self.problem.train_and_validation()

    def _data(self, stage: str) -> Split:
        return self._all_data if stage == "train" and self._trains_on_validation else self.problem.train

    def _fixed_steps(self, stage: str) -> int | None:
        length = getattr(self.config, stage)
        samples = len(self._data(stage)) // (
            2 if self.config.search.bilevel and (stage == "search" or self.keeps_supernet) else 1
        )
        per_epoch = steps_per_epoch(samples, self.bench.batch_size, length.subsample)
        if length.steps or length.epochs:
            return length.steps or length.epochs * per_epoch
        return None if self.config.budget else budget.default_steps(stage, per_epoch)

    def _steps(self, stage: str) -> int:
        """Decided once, as the stage begins, from the time that is really left; and stored."""
        if stage not in self.record.steps:
            pace = self._pace(stage)
            runs = {
                name: self.config.tune.count if name == "tune" else 1
                for name in self.stages[self.stages.index(stage) :]
            }
            fixed = {name: (steps := self._fixed_steps(name)) and steps * pace * count for name, count in runs.items()}
            left = (self.config.budget or 0) - self.journal.elapsed - pace * self._scoring_steps(runs)
            seconds = budget.share_out(left, fixed)
            self.record.steps[stage] = self._fixed_steps(stage) or max(1, int(seconds[stage] / pace / runs[stage]))
            show_cost(self.journal.console, stage, self.record.steps[stage], seconds, first=stage == self.stages[0])
            self.journal.save()
            self._write_config()
        return self.record.steps[stage]

    def _scoring_steps(self, runs: dict[str, int]) -> float:
        """What the scoring still to come costs, in training steps. A forward pass is about a third of one."""
        validations = runs.get("tune", 0) + (0 if self._trains_on_validation else _VALIDATIONS + 1)
        return (validations * len(self.problem.validation) + len(self.problem.test or ())) / self.bench.batch_size / 3

    def _pace(self, stage: str) -> float:
        """Seconds for a step: from the tuning trials if they have run, or else from a few throwaway steps."""
        finished = [self.record.seconds[f"tune {n}"] for n, trial in enumerate(self.record.trials, 1) if trial.scores]
        if sum(finished) > 1:
            return sum(finished) / len(finished) / self.record.steps["tune"]
        with self.bench.seeded("timing"):
            if self.supernet is not None:
                settings = self.config.search.changed(warmup=0)
                trainer = search_trainer(self.bench, clone(self.supernet), settings, self.problem.train, _TIMED_STEPS)
            else:
                trainer = self._trainer(stage, {}, _TIMED_STEPS, warmup=0)
            return budget.seconds_per_step(trainer, min((self.config.budget or 0) / 150, 5))

    def _write_config(self) -> None:
        """With everything that was inferred or timed filled in, so that it repeats this run."""
        task = self.problem.task
        inferred = {"kind": task.kind, "metric": task.metric, "loss": task.loss, "channels": task.input_channels}
        lengths = {s: getattr(self.config, s).changed(epochs=None, steps=n) for s, n in self.record.steps.items()}
        config = self.config.changed(
            batch_size=self.bench.batch_size, task=self.config.task.changed(**inferred), **lengths
        )
        self.journal.folder.write_config((config.changed(budget=None) if "train" in lengths else config).as_data())
