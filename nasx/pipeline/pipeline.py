"""Search, select, tune, retrain and score, skipping whatever an earlier command finished."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from rich.text import Text

from nasx.core.errors import NasxError
from nasx.ops.choosing import Chooser
from nasx.pipeline import budget, trust
from nasx.pipeline.checkpoints import Checkpoints
from nasx.pipeline.folder import Search, Trial
from nasx.pipeline.journal import Journal
from nasx.pipeline.plan import Plan
from nasx.pipeline.preflight import Preflight
from nasx.pipeline.spreading import spread
from nasx.pipeline.summary import show_architecture, show_cost
from nasx.pipeline.trainers import Entry, make_trainer
from nasx.spaces.catalog import derive
from nasx.spaces.space import Architecture
from nasx.stages.search import outcome, search_details
from nasx.stages.tune import Candidate, tune
from nasx.training.evaluation import Scores, error_of
from nasx.training.trainer import Diverged, Trainer

_TIMED_STEPS = 60


class Pipeline:
    def __init__(self, plan: Plan, checked: Preflight, journal: Journal) -> None:
        self.plan, self.checked, self.journal, self.record = plan, checked, journal, journal.record
        self.config, self.problem, self.team = plan.config, plan.problem, journal.team
        self.bench = replace(plan.bench, choose=Chooser(self.record.methods))

    def run(self) -> None:
        self._write_config()
        trust.remember(self.record.id, self.checked.outside_code)
        if self.checked.skipped:
            self.journal.console.print(Text(self.checked.skipped, "dim"))
        architecture = self._search() if "search" in self.plan.runs else self.config.space.given
        if architecture is not None:
            self._announce(architecture)
        if "tune" in self.plan.runs:
            self._tune(architecture)
        for repeat in range(len(self.record.repeats), self.plan.runs["train"]):
            self._train(Entry(architecture, self.record.tuned), repeat)
        self.record.scores, self.record.finished = self.record.repeats[0], True
        self._write_config()
        self.journal.write(lambda folder: folder.tidy(finished=True))
        self.journal.save()

    def _search(self) -> Architecture:
        searches, steps = self.record.searches, self._steps("search", Entry())
        for repeat in range(len(searches), self.plan.runs["search"]):
            bench = replace(self.bench, repeat=repeat)
            with bench.seeded("search"):
                trainer = make_trainer(self.plan, bench, "search", Entry(), steps)
                supernet = trainer.model.network
                name = self._fit("search", repeat, trainer, partial(search_details, supernet, self.checked.table))
            with bench.seeded("outcome"):
                conclude = partial(outcome, bench, supernet, self.config.search, self.checked.table)
                architecture, details = self.team.from_leader(conclude)
            searches.append(Search(architecture=architecture, details=details))
            self.journal.save(name)
        if "select" in self.plan.runs:
            trials = self._trials("select", [Entry(search.architecture) for search in searches])
            self.record.selected = min(range(len(trials)), key=lambda index: self._error(trials[index]))
        return searches[self.record.selected].architecture

    def _tune(self, architecture: Architecture | None) -> None:
        def errors(candidates: list[Candidate]) -> list[float]:
            return list(map(self._error, self._trials("tune", [Entry(architecture, own) for own in candidates])))

        best = tune(self.config.tune, self.config.seed, errors, self.team.size)
        if best is None:
            raise NasxError("Every tuning trial diverged. Try lower rates in tune.values.lr, or set train.clip=1.")
        self.record.tuned = best

    def _trials(self, stage: str, entries: list[Entry]) -> list[Trial]:
        """The stage's trials so far, of which those that are not in the record are run."""
        steps, trials = self._steps(stage, entries[0]), self.record.trials
        names = [f"{stage} {number}" for number in range(1, len(entries) + 1)]
        jobs = {
            n: partial(self._trial, stage, n, e, steps) for n, e in zip(names, entries, strict=True) if n not in trials
        }
        results = spread(self.team, self.journal.folder.path, jobs) if jobs and self.team.size > 1 else {}
        for name, job in jobs.items():
            trials[name] = results.get(name) or job()
            self.journal.save(name)
        return [trials[name] for name in names]

    def _trial(self, stage: str, name: str, entry: Entry, steps: int) -> Trial:
        """A short training by one process, from the same start as every other, scored on validation data."""
        bench = self.bench.alone()
        with bench.seeded("train"):
            trainer = make_trainer(self.plan, bench, stage, entry, steps)
            try:
                self.journal.fit(name, trainer)
            except Diverged:
                return Trial(settings=entry.settings, scores=None)
        scores = bench.score(trainer.model, self.problem.validation)
        return Trial(settings=entry.settings, scores=scores, pace=self.record.seconds[name] / steps)

    def _error(self, trial: Trial) -> float:
        return error_of(trial.scores, self.problem.task) if trial.scores else math.inf

    def _train(self, entry: Entry, repeat: int) -> None:
        """The first repeat is the run's model. The others show how much its score owes to the seed."""
        steps, bench = self._steps("train", entry), replace(self.bench, repeat=repeat)
        validation = None if self.plan.trains_on_validation else self.problem.validation
        with bench.seeded("train"):
            trainer = make_trainer(self.plan, bench, "train", entry, steps)
            every = self.plan.validation_interval(steps, trainer.steps_per_epoch)

            def details() -> dict[str, Any]:
                due = validation and trainer.step % every == 0
                scores: Scores = bench.score(trainer.model, validation) if due and validation else {}
                found = search_details(trainer.model.network) if entry.architecture is None else {}
                return found | {f"validation_{name}": value for name, value in scores.items()}

            name = self._fit("train", repeat, trainer, details)
        if repeat == 0:
            self.journal.write(lambda folder: folder.write_weights(trainer.model))
            if entry.architecture is None:
                self._announce(derive(trainer.model.network))
        splits = {"validation": validation, "test": self.problem.test}
        self.record.repeats.append({key: bench.score(trainer.model, split) for key, split in splits.items() if split})
        self.journal.save(name)

    def _fit(self, stage: str, repeat: int, trainer: Trainer, details: Callable[[], dict[str, Any]]) -> str:
        name = f"{stage} {repeat + 1}" if self.plan.runs[stage] > 1 else stage
        try:
            self.journal.fit(name, trainer, details)
        except Diverged as error:
            rate = "tune.values.lr" if stage == "train" and "lr" in self.record.tuned else f"{stage}.optimizer.lr"
            raise NasxError(
                f"{error} Run again with another --out and a lower {rate}, or {stage}.clip=1. "
                f"The last good state is in {Checkpoints(self.journal.folder.path, name).latest}."
            ) from None
        return name

    def _steps(self, stage: str, entry: Entry) -> int:
        """Decided once, as the stage begins, from the time that is really left; and stored."""
        if stage not in self.record.steps:
            pace = self._pace(stage, entry)
            steps, seconds = self.team.from_leader(lambda: self.plan.allot(stage, pace, self.journal.elapsed))
            show_cost(self.journal.console, stage, self.plan.runs[stage], steps, seconds, first=not self.record.steps)
            self.record.steps[stage] = steps
            self.journal.save()
            self._write_config()
        return self.record.steps[stage]

    def _pace(self, stage: str, entry: Entry) -> float:
        """Seconds for a step: from the tuning trials if they have run, or else from a few throwaway steps."""
        paces = [trial.pace for name, trial in self.record.trials.items() if trial.pace and name.startswith("tune")]
        if self.team.size == 1 and sum(paces) * self.record.steps.get("tune", 0) > 1:
            return sum(paces) / len(paces)
        bench = self.bench.alone() if stage in budget.SPREAD else self.bench
        with bench.seeded("timing"):
            trainer = make_trainer(self.plan, bench, stage, entry, _TIMED_STEPS, warm_up=False)
            return budget.seconds_per_step(trainer, min((self.config.budget or 0) / 150, 5))

    def _announce(self, architecture: Architecture) -> None:
        self.journal.write(lambda folder: folder.write_architecture(architecture))
        details = self.record.searches[self.record.selected].details if self.record.searches else {}
        show_architecture(self.journal.console, architecture, details)

    def _write_config(self) -> None:
        """With everything that was inferred or timed filled in, so that it repeats this run."""
        task = self.problem.task
        inferred = {"kind": task.kind, "metric": task.metric, "loss": task.loss, "channels": task.input_channels}
        lengths = {s: getattr(self.config, s).changed(epochs=None, steps=n) for s, n in self.record.steps.items()}
        config = self.config.changed(
            batch_size=self.bench.batch_size,
            task=self.config.task.changed(**inferred),
            methods=self.record.methods,
            budget=None if "train" in lengths else self.config.budget,
            **lengths,
        )
        self.journal.write(lambda folder: folder.write_config(config.as_data()))
