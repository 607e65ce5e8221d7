"""What the stages of a run have in common: deciding their steps, and running their short trainings."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from nasx.ops.choosing import Chooser
from nasx.pipeline import budget
from nasx.pipeline.folder import Trial
from nasx.pipeline.journal import Journal
from nasx.pipeline.members import share_among_members
from nasx.pipeline.plan import Plan
from nasx.pipeline.spreading import spread
from nasx.pipeline.summary import show_cost
from nasx.pipeline.trainers import Entry, make_trainer
from nasx.stages.assessment import assess
from nasx.training.trainer import Diverged

_TIMED_STEPS = 60


class Steward:
    def __init__(self, plan: Plan, journal: Journal) -> None:
        self.plan, self.journal, self.record, self.team = plan, journal, journal.record, journal.team
        self.bench = replace(plan.bench, choose=Chooser(self.record.methods))

    def steps(self, stage: str, entry: Entry) -> int:
        """Decided once, as the stage begins, from the time that is really left; and stored."""
        if stage not in self.record.steps:
            pace = self.pace(stage, entry)
            steps, seconds = self.team.from_leader(lambda: self.plan.allot(stage, pace, self.journal.elapsed))
            runs = self.plan.runs[stage]
            if stage == "train":
                self.record.members, steps = share_among_members(self.plan, self.record, steps)
                runs = self.record.members * self.plan.config.train.repeats
                seconds[stage] = runs * steps * pace
            show_cost(self.journal.console, stage, runs, steps, seconds, first=not self.record.steps)
            self.record.steps[stage] = steps
            self.journal.save()
            self.write_config()
        return self.record.steps[stage]

    def pace(self, stage: str, entry: Entry) -> float:
        """Seconds for a step: from the latest training of the same network, or else from a few throwaway steps."""
        own = f" {self.record.winner}" if self.record.winner else ""
        for name, trial in reversed(self.record.trials.items()):
            same = name.startswith("tune") or (own and name.endswith(own))
            if same and trial.pace and trial.pace * trial.steps > 1 and self.team.size == 1:
                return trial.pace
        bench = self.bench.alone() if stage in budget.SPREAD else self.bench
        with bench.seeded("timing"):
            trainer = make_trainer(self.plan, bench, stage, entry, _TIMED_STEPS, warm_up=False)
            return budget.seconds_per_step(
                trainer, min((self.plan.config.budget or 0) / (500 if stage == "race" else 200), 5)
            )

    def trials(self, stage: str, entries: Mapping[str, tuple[Entry, int]]) -> dict[str, Trial]:
        """Each entry trained for its steps, unless the record already has a trial of that name."""
        trials = self.record.trials
        jobs = {name: partial(self._trial, stage, name, *own) for name, own in entries.items() if name not in trials}
        results = spread(self.team, self.journal.folder.path, jobs) if jobs and self.team.size > 1 else {}
        for name, job in jobs.items():
            trials[name] = results.get(name) or job()
            self.journal.save(name)
        return {name: trials[name] for name in entries}

    def _trial(self, stage: str, name: str, entry: Entry, steps: int) -> Trial:
        """A short training by one process, from the same start as every other, scored on validation data."""
        bench = self.bench.alone()
        with bench.seeded("train"):
            trainer = make_trainer(self.plan, bench, stage, entry, steps)
            try:
                self.journal.fit(name, trainer)
            except Diverged:
                return Trial(settings=entry.settings, steps=steps, scores=None)
        assessed = assess(trainer.model, bench, self.plan.problem.validation, "validation", intervals=stage == "race")
        pace = self.record.seconds[name] / steps
        return Trial(settings=entry.settings, steps=steps, scores=assessed[0], pace=pace, assessment=assessed[1])

    def write_config(self) -> None:
        """With everything that was inferred or timed filled in, so that it repeats this run."""
        task, config = self.plan.problem.task, self.plan.config
        inferred = {"kind": task.kind, "metric": task.metric, "loss": task.loss, "channels": task.input_channels}
        config = config.changed(race=config.race.changed(costs=self.record.costs or config.race.costs))
        lengths = {s: getattr(config, s).changed(epochs=None, steps=n) for s, n in self.record.steps.items()}
        if "train" in lengths:
            lengths["train"] = lengths["train"].changed(members=self.record.members)
        config = config.changed(
            batch_size=self.bench.batch_size,
            task=config.task.changed(**inferred),
            methods=self.record.methods,
            budget=None if "train" in lengths else config.budget,
            **lengths,
        )
        self.journal.write(lambda folder: folder.write_config(config.as_data()))
