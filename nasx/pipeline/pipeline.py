"""Search, select, tune, retrain and score, skipping whatever an earlier command finished."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from rich.text import Text
from safetensors.torch import save_model

from nasx.cells.graph import Graph
from nasx.cells.tables import open_table
from nasx.core.errors import NasxError
from nasx.core.files import staged
from nasx.pipeline import budget, trust
from nasx.pipeline.config import Config
from nasx.pipeline.folder import Search, Trial
from nasx.pipeline.journal import Journal
from nasx.pipeline.plan import Plan
from nasx.pipeline.summary import show_architecture, show_cost
from nasx.spaces.catalog import derive
from nasx.spaces.space import Architecture, skipped_layers
from nasx.stages.retrain import make_network, plain_trainer
from nasx.stages.search import make_supernet, outcome, search_details, search_trainer
from nasx.stages.tune import Candidate, applied, tune
from nasx.stages.workbench import Workbench
from nasx.training.evaluation import Scores, error_of
from nasx.training.trainer import Diverged, Trainer

_TIMED_STEPS = 60


class Pipeline:
    """Making one checks everything that can be checked without training, and writes nothing."""

    journal: Journal

    def __init__(self, config: Config, bench: Workbench) -> None:
        self.config, self.bench, self.problem, self.plan = config, bench, bench.problem, Plan(config, bench)
        self.architecture: Architecture = config.space.given or {}
        self.table = None
        if config.search.table:
            if not isinstance(config.space, Graph) or "search" not in self.plan.runs:
                raise NasxError("search.table needs a search in a cell space.")
            self.table = open_table(config.search.table, config.space, config.search.table_data_set)
        with bench.seeded("checks"):
            trainer = self._trainer(next(iter(self.plan.runs)), {}, 1)
            trainer.rehearse()
            network = trainer.model.network
            self.skipped = skipped_layers(network)
            sample = self.architecture or derive(network)
            self.outside_code = trust.outside_code(config.backbone, sample)
            backbones = [config.backbone, *(applied(c, config.train, config.backbone)[1] for c in config.tune.grid())]
            for backbone in {str(backbone): backbone for backbone in backbones}.values():
                make_network(bench, sample, backbone)

    def run(self, journal: Journal) -> None:
        self.journal, self.record = journal, journal.record
        self._write_config()
        trust.remember(self.record.id, self.outside_code)
        if self.skipped:
            journal.console.print(Text(self.skipped, "dim"))
        if "search" in self.plan.runs:
            self._search()
        if not self.plan.keeps_supernet:
            self._announce_architecture()
        if "tune" in self.plan.runs:
            self._tune()
        for repeat in range(len(self.record.repeats), self.plan.runs["train"]):
            self._train(repeat)
        self.record.scores, self.record.finished = self.record.repeats[0], True
        journal.save()
        journal.folder.checkpoint.unlink(missing_ok=True)

    def _search(self) -> None:
        searches, steps = self.record.searches, self._steps("search")
        for repeat in range(len(searches), self.plan.runs["search"]):
            bench = replace(self.bench, repeat=repeat)
            with bench.seeded("search"):
                trainer = self._trainer("search", {}, steps, bench)
                supernet = trainer.model.network
                self._fit("search", repeat, trainer, partial(search_details, supernet, self.table))
                architecture, details = outcome(bench, supernet, self.config.search, self.table)
            searches.append(Search(architecture=architecture, details=details))
            self.journal.save()
        for number, search in enumerate(searches if "select" in self.plan.runs else (), 1):
            if search.trial is None:
                self.architecture = search.architecture
                search.trial = self._trial("select", number, {})
                self.journal.save()
        self.record.selected = min(range(len(searches)), key=lambda index: self._error(searches[index].trial))
        self.architecture = searches[self.record.selected].architecture

    def _tune(self) -> None:
        def error(number: int, candidate: Candidate) -> float:
            if number == len(self.record.trials):
                self.record.trials.append(self._trial("tune", number + 1, candidate))
                self.journal.save()
            return self._error(self.record.trials[number])

        best = tune(self.config.tune, self.config.seed, error)
        if best is None:
            raise NasxError("Every tuning trial diverged. Try lower rates in tune.values.lr, or set train.clip=1.")
        self.record.tuned = best

    def _trial(self, stage: str, number: int, candidate: Candidate) -> Trial:
        """A short training from the same start as every other, scored on validation data."""
        steps = self._steps(stage)
        with self.bench.seeded("train"):
            trainer = self._trainer(stage, candidate, steps)
            try:
                self.journal.fit(f"{stage} {number}", trainer)
            except Diverged:
                return Trial(settings=candidate, scores=None)
        return Trial(settings=candidate, scores=self.bench.score(trainer.model, self.problem.validation))

    def _error(self, trial: Trial | None) -> float:
        return error_of(trial.scores, self.problem.task) if trial and trial.scores else math.inf

    def _train(self, repeat: int) -> None:
        """The first repeat is the run's model. The others show how much its score owes to the seed."""
        steps, bench = self._steps("train"), replace(self.bench, repeat=repeat)
        validation = None if self.plan.trains_on_validation else self.problem.validation
        with bench.seeded("train"):
            trainer = self._trainer("train", self.record.tuned, steps, bench)
            every = self.plan.validation_interval(steps, trainer.steps_per_epoch)

            def details() -> dict[str, Any]:
                scores: Scores = (
                    bench.score(trainer.model, validation) if validation and trainer.step % every == 0 else {}
                )
                found = search_details(trainer.model.network) if self.plan.keeps_supernet else {}
                return found | {f"validation_{name}": value for name, value in scores.items()}

            self._fit("train", repeat, trainer, details)
        if repeat == 0:
            with staged(self.journal.folder.weights) as draft:
                save_model(trainer.model, str(draft))
            if self.plan.keeps_supernet:
                self.architecture = derive(trainer.model.network)
                self._announce_architecture()
        splits = {"validation": validation, "test": self.problem.test}
        self.record.repeats.append({name: bench.score(trainer.model, split) for name, split in splits.items() if split})
        self.journal.save()

    def _fit(self, stage: str, repeat: int, trainer: Trainer, details: Callable[[], dict[str, Any]]) -> None:
        try:
            self.journal.fit(f"{stage} {repeat + 1}" if self.plan.runs[stage] > 1 else stage, trainer, details)
        except Diverged as error:
            rate = "tune.values.lr" if stage == "train" and "lr" in self.record.tuned else f"{stage}.optimizer.lr"
            raise NasxError(f"{error} Run again with a lower {rate}, or with {stage}.clip=1.") from None

    def _trainer(
        self, stage: str, candidate: Candidate, steps: int, bench: Workbench | None = None, warm_up: bool = True
    ) -> Trainer:
        """A fresh network and its trainer. Without `warm_up`, its first steps cost what the later ones do."""
        bench, data = bench or self.bench, self.plan.data(stage)
        search, backbone = self.config.search, self.config.backbone
        if stage != "search":
            recipe, backbone = applied(candidate, self.config.train, backbone)
            recipe = recipe.changed(subsample=getattr(self.config, stage).subsample)
            if not self.plan.keeps_supernet:
                return plain_trainer(bench, make_network(bench, self.architecture, backbone), recipe, data, steps)
            optimizer = search.architecture.changed(lr=candidate.get("architecture_lr", search.architecture.lr))
            search = search.with_recipe(recipe).changed(architecture=optimizer)
        supernet = make_supernet(bench, self.config.space, backbone, search)
        return search_trainer(bench, supernet, search if warm_up else search.changed(warmup=0), data, steps)

    def _steps(self, stage: str) -> int:
        """Decided once, as the stage begins, from the time that is really left; and stored."""
        if stage not in self.record.steps:
            steps, seconds = self.plan.allot(stage, self._pace(stage), self.journal.elapsed)
            show_cost(self.journal.console, stage, self.plan.runs[stage], steps, seconds, first=not self.record.steps)
            self.record.steps[stage] = steps
            self.journal.save()
            self._write_config()
        return self.record.steps[stage]

    def _pace(self, stage: str) -> float:
        """Seconds for a step: from the tuning trials if they have run, or else from a few throwaway steps."""
        finished = [self.record.seconds[f"tune {n}"] for n, trial in enumerate(self.record.trials, 1) if trial.scores]
        if sum(finished) > 1:
            return sum(finished) / len(finished) / self.record.steps["tune"]
        with self.bench.seeded("timing"):
            trainer = self._trainer(stage, {}, _TIMED_STEPS, warm_up=False)
            return budget.seconds_per_step(trainer, min((self.config.budget or 0) / 150, 5))

    def _announce_architecture(self) -> None:
        self.journal.folder.write_architecture(self.architecture)
        details = self.record.searches[self.record.selected].details if self.record.searches else {}
        show_architecture(self.journal.console, self.architecture, details)

    def _write_config(self) -> None:
        """With everything that was inferred or timed filled in, so that it repeats this run."""
        task = self.problem.task
        inferred = {"kind": task.kind, "metric": task.metric, "loss": task.loss, "channels": task.input_channels}
        lengths = {s: getattr(self.config, s).changed(epochs=None, steps=n) for s, n in self.record.steps.items()}
        config = self.config.changed(
            batch_size=self.bench.batch_size, task=self.config.task.changed(**inferred), **lengths
        )
        self.journal.folder.write_config((config.changed(budget=None) if "train" in lengths else config).as_data())
