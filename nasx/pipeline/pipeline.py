"""Search, select, race, tune, retrain and score, skipping whatever an earlier command finished."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from rich.text import Text
from torch import nn

from nasx.backbones.catalog import parse_backbone
from nasx.core.choice import choices
from nasx.core.ensemble import joined
from nasx.core.errors import NasxError
from nasx.pipeline import trust
from nasx.pipeline.checkpoints import Checkpoints
from nasx.pipeline.folder import Search
from nasx.pipeline.journal import Journal
from nasx.pipeline.plan import Plan
from nasx.pipeline.preflight import Preflight
from nasx.pipeline.racing import race
from nasx.pipeline.steward import Steward
from nasx.pipeline.summary import show_architecture
from nasx.pipeline.trainers import Entry, make_trainer, within_limits
from nasx.pipeline.workers import shifts
from nasx.spaces.catalog import derive
from nasx.spaces.dash import strongest_mixture
from nasx.spaces.space import Architecture
from nasx.stages.assessment import assess
from nasx.stages.search import outcome, search_details
from nasx.stages.tune import Candidate, tune
from nasx.tasks.predictor import Predictor
from nasx.tasks.split import Split
from nasx.training.evaluation import Scores, error_of
from nasx.training.trainer import Diverged, Trainer


class Pipeline:
    def __init__(self, plan: Plan, checked: Preflight, journal: Journal) -> None:
        self.plan, self.checked, self.journal, self.record = plan, checked, journal, journal.record
        self.config, self.problem, self.team = plan.config, plan.problem, journal.team
        self.steward = Steward(plan, journal, checked.workers)
        self.bench = self.steward.bench

    def run(self) -> None:
        self.steward.write_config()
        if self.checked.skipped:
            self.journal.console.print(Text(self.checked.skipped, "dim"))
        if (workers := self.checked.workers) > 1:
            self.journal.console.print(Text(f"Up to {workers} trainings run at a time.", "dim"))
        search = self._search() if "search" in self.plan.runs else None
        entry = race(self.steward, search) if self.config.race.finalists else self._only(search)
        self.record.backbone = entry.config.backbone.model_dump(mode="json")
        self.record.size = self.record.entrants[self.record.winner].size if self.record.winner else self.record.size
        trust.remember(self.record.id, trust.outside_code(entry.config.backbone, self.checked.architecture))
        if entry.architecture is not None and not self.plan.start:
            self._announce(entry.architecture)
        if "tune" in self.plan.runs and not entry.solved:
            entry = replace(entry, settings=self._tune(entry))
        for repeat in range(len(self.record.repeats), self.config.train.repeats):
            self._train(entry, 1 if entry.solved else self.steward.steps("train", entry), repeat)
        self.record.finished = True
        self.steward.write_config()
        self.journal.write(lambda folder: folder.tidy(finished=True))
        self.journal.save()

    def _search(self) -> Search:
        searches, steps = self.record.searches, self.steward.steps("search", Entry(self.config))
        for repeat in range(len(searches), self.plan.runs["search"]):
            bench = replace(self.bench, repeat=repeat)
            with bench.seeded("search"):
                trainer = make_trainer(self.plan, bench, "search", Entry(self.config), steps)
                supernet = trainer.model.network
                name = self._name("search", repeat, self.plan.runs["search"])
                self._fit(name, trainer, partial(search_details, supernet, self.checked.table))
            with bench.seeded("outcome"):
                conclude = partial(outcome, bench, supernet, self.config.search, self.checked.table)
                architecture, details = self.team.from_leader(conclude)
            mixture = strongest_mixture(supernet) if "folded" in self.config.race.finalists else None
            options = {path: choice.options for path, choice in choices(supernet).items()}
            searches.append(Search(architecture=architecture, details=details, mixture=mixture, options=options))
            self.journal.save(name)
        if "select" in self.plan.runs:
            errors = self._errors("select", [Entry(self.config, search.architecture) for search in searches])
            self.record.selected = errors.index(min(errors))
        return searches[self.record.selected]

    def _only(self, search: Search | None) -> Entry:
        """Without a race, what the search found or the space gives, made to fit the limits once and for all."""
        entry = Entry(
            self.config,
            search.architecture if search else self.checked.architecture if self.config.space.given else None,
        )
        if self.record.size is None:
            fitted, self.record.size = self.team.from_leader(lambda: within_limits(self.bench, entry))
            return fitted
        return replace(entry, config=self.config.changed(backbone=parse_backbone(self.record.backbone)))

    def _tune(self, entry: Entry) -> Candidate:
        def errors(candidates: list[Candidate]) -> list[float]:
            return self._errors("tune", [replace(entry, settings=own) for own in candidates])

        best = tune(self.config.tune, self.config.seed, errors, self.team.size * self.steward.workers)
        if best is None:
            raise NasxError("Every tuning trial diverged. Try lower rates in tune.values.lr, or set train.clip=1.")
        # Resumed with other workers, TPE draws other candidates than those that the finished trials had.
        self.record.tuned = self.record.trials[f"tune {best + 1}"].settings
        return self.record.tuned

    def _errors(self, stage: str, entries: list[Entry]) -> list[float]:
        steps = self.steward.steps(stage, entries[0])
        trials = self.steward.trials(stage, {f"{stage} {n}": (entry, steps) for n, entry in enumerate(entries, 1)})
        return [error_of(trial.scores, self.problem.task) for trial in trials.values()]

    def _train(self, entry: Entry, steps: int, repeat: int) -> None:
        """The first repeat is the run's model. The others show how much its score owes to the seed."""
        count, validation = self.record.members, None if self.plan.trains_on_validation else self.problem.validation
        indices = range(repeat * count, (repeat + 1) * count)
        names = [self._name("train", index, count * self.config.train.repeats) for index in indices]
        jobs = {
            name: partial(self._member, entry, steps, n, name, validation)
            for n, name in zip(indices, names, strict=True)
        }
        # A finished member's checkpoint stays until the model is saved. It is how a worker hands the member over.
        for shift, at_once in shifts(names, self.steward.workers):
            if at_once > 1:
                self.journal.side_by_side({name: partial(_for_effect, jobs[name]) for name in shift}, at_once)
        members = [job() for job in jobs.values()]
        model = Predictor(self.problem.task, joined(members)).to(self.bench.device)
        if repeat == 0:
            self.journal.write(lambda folder: folder.write_weights(model))
            if entry.architecture is None or self.plan.start:
                self._announce((self.plan.start.architecture if self.plan.start else derive)(members[0]))
        splits = {key: split for key, split in {"validation": validation, "test": self.problem.test}.items() if split}
        results = {key: assess(model, self.bench, split, key, repeat == 0) for key, split in splits.items()}
        if not results and (heat := self.record.winning_trial):
            results["validation"] = (
                heat.scores or {},
                heat.assessment and heat.assessment.model_copy(update={"split": "race"}),
            )
        if results and repeat == 0:
            self.record.assessment = list(results.values())[-1][1]
        self.record.repeats.append({key: scores for key, (scores, _) in results.items()})
        self.journal.save(*names)

    def _member(self, entry: Entry, steps: int, index: int, name: str, validation: Split | None) -> nn.Module:
        bench = replace(self.bench, repeat=index)
        with bench.seeded("train"):
            trainer = make_trainer(self.plan, bench, "train", entry, steps)
            every = self.plan.validation_interval(steps, trainer.steps_per_epoch)

            def details() -> dict[str, Any]:
                scores: Scores = (
                    bench.score(trainer.model, validation) if validation and trainer.step % every == 0 else {}
                )
                found = search_details(trainer.model.network) if entry.architecture is None else {}
                return found | {f"validation_{name}": value for name, value in scores.items()}

            self._fit(name, trainer, details)
        return trainer.model.network

    @staticmethod
    def _name(stage: str, index: int, count: int) -> str:
        return f"{stage} {index + 1}" if count > 1 else stage

    def _fit(self, name: str, trainer: Trainer, details: Callable[[], dict[str, Any]]) -> None:
        try:
            self.journal.fit(name, trainer, details)
        except Diverged as error:
            stage = name.split()[0]
            rate = "tune.values.lr" if stage == "train" and "lr" in self.record.tuned else f"{stage}.optimizer.lr"
            raise NasxError(
                f"{error} Run again with another --out and a lower {rate}, or {stage}.clip=1. "
                f"The last good state is in {Checkpoints(self.journal.folder.path, name).latest}."
            ) from None

    def _announce(self, architecture: Architecture) -> None:
        self.journal.write(lambda folder: folder.write_architecture(architecture))
        details = self.record.searches[self.record.selected].details if self.record.searches else {}
        show_architecture(self.journal.console, architecture, details)


def _for_effect(job: Callable[[], object]) -> None:
    job()
