"""What the stages of a run have in common: deciding their steps, and running their short trainings."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from nasx.ops.choosing import Chooser
from nasx.pipeline import budget
from nasx.pipeline.folder import Trial
from nasx.pipeline.journal import Journal
from nasx.pipeline.members import share_among_members
from nasx.pipeline.plan import Allotment, Plan
from nasx.pipeline.spreading import spread
from nasx.pipeline.summary import show_cost
from nasx.pipeline.trainers import Entry, make_trainer
from nasx.pipeline.workers import shifts
from nasx.stages.assessment import assess
from nasx.training.trainer import Diverged

_TIMED_STEPS = 60


class Steward:
    def __init__(self, plan: Plan, journal: Journal, workers: int) -> None:
        self.plan, self.journal, self.record, self.team = plan, journal, journal.record, journal.team
        self.bench, self.workers = replace(plan.bench, choose=Chooser(self.record.methods)), workers
        self._paces: dict[tuple[str, int], float] = {}

    def steps(self, stage: str, entry: Entry) -> int:
        """Decided once, as the stage begins, from the time that is really left; and stored."""
        if stage not in self.record.steps:
            allot = partial(self._allot, stage, entry)
            members, longest = self.plan.config.train.fewest_members, math.inf
            if stage == "train":
                members, longest = share_among_members(self.plan, self.record, self.workers, lambda n: allot(n).steps)
                self.record.members = members
            allotment = allot(members, longest)
            show_cost(self.journal.console, stage, allotment, first=not self.record.steps)
            self.record.steps[stage] = allotment.steps
            self.journal.save()
            self.write_config()
        return self.record.steps[stage]

    def foreseen(self, stage: str, entry: Entry) -> int:
        """The steps that the stage would get if it began now."""
        return self._allot(stage, entry, self.plan.config.train.fewest_members).steps

    def _allot(self, stage: str, entry: Entry, members: int, longest: float = math.inf) -> Allotment:
        key = stage, min(self.workers, self.plan.rounds(stage, members)[0][0])
        pace = self._paces[key] = self._paces.get(key) or self._pace(stage, entry, key[1])
        return self.team.from_leader(
            lambda: self.plan.allot(stage, pace, self.journal.elapsed, self.workers, members, longest)
        )

    def timed(self, stage: str, entries: Mapping[str, Entry], at_once: int) -> dict[str, float]:
        """Seconds for a step of each, from a few throwaway steps."""
        bench = self.bench.alone() if stage in budget.SPREAD else self.bench
        seconds, paces = min((self.plan.config.budget or 0) / (500 if stage == "race" else 200), 5), dict[str, float]()

        def time(entry: Entry) -> float:
            with bench.seeded("timing"):
                trainer = make_trainer(self.plan, bench, stage, entry, _TIMED_STEPS, warm_up=False)
                return budget.seconds_per_step(trainer, seconds)

        jobs = {name: partial(time, entry) for name, entry in entries.items()}
        self.journal.side_by_side(jobs, at_once, paces.__setitem__)
        return {name: paces[name] for name in entries}

    def _pace(self, stage: str, entry: Entry, at_once: int) -> float:
        """The latest training of the same network says it best, if it had as many others beside it."""
        own = f" {self.record.winner}" if self.record.winner else ""
        for name, trial in reversed(self.record.trials.items()):
            same = (name.startswith("tune") or (own and name.endswith(own))) and trial.at_once == at_once
            if same and trial.pace and trial.pace * trial.steps > 1 and self.team.size == 1:
                return trial.pace
        return max(self.timed(stage, {str(index): entry for index in range(at_once)}, at_once).values())

    def trials(self, stage: str, entries: Mapping[str, tuple[Entry, int]]) -> dict[str, Trial]:
        """Each entry trained for its steps, unless the record already has a trial of that name."""
        trials = self.record.trials
        jobs = {name: partial(self._trial, stage, name, *own) for name, own in entries.items() if name not in trials}

        def keep(at_once: int, name: str, trial: Trial) -> None:
            trials[name] = trial.model_copy(update={"at_once": at_once})
            self.journal.save(name)

        if jobs and self.team.size > 1:
            for name, trial in spread(self.team, self.journal.folder.path, jobs).items():
                keep(1, name, trial)
        # Finished trials count, so that after resuming the others have the threads that they would have had.
        for shift, at_once in shifts(list(entries), self.workers):
            left = {name: jobs[name] for name in shift if name not in trials}
            self.journal.side_by_side(left, at_once, partial(keep, at_once))
        trials |= {name: trials.pop(name) for name in entries}  # In their own order, not that of finishing.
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
        validation = self.plan.validation_for(self.record.steps[stage])
        assessed = assess(trainer.model, bench, validation, "validation", intervals=stage == "race")
        pace = self.record.seconds[name] / steps
        return Trial(settings=entry.settings, steps=steps, scores=assessed[0], pace=pace, assessment=assessed[1])

    def write_config(self) -> None:
        """With everything that was inferred or timed filled in, so that it repeats this run."""
        task, config = self.plan.problem.task, self.plan.config
        inferred = {"kind": task.kind, "metric": task.metric, "loss": task.loss, "channels": task.input_channels}
        timed = {key: getattr(self.record, key) or getattr(config.race, key) for key in ("costs", "rematch")}
        config = config.changed(race=config.race.changed(**timed))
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
