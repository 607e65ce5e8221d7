"""Which stages a run has, on which data, and how many steps each gets."""

import math
from typing import NamedTuple

from nasx.core.errors import NasxError
from nasx.pipeline import budget
from nasx.pipeline.config import Config
from nasx.pipeline.starting import Start
from nasx.stages.race import GROWTH, NEED_A_SEARCH, Finalist
from nasx.stages.workbench import Workbench
from nasx.tasks.split import Split
from nasx.tasks.splits import thinned
from nasx.training.batches import steps_per_epoch
from nasx.training.settings import Recipe

_MOST_VALIDATIONS = 10
_VALIDATION_SHARE = 0.03
_FORWARD_COST = 1 / 3
_FEWEST_SCORED_BATCHES = 8
_FINALISTS = {
    "dash": {"backbone", "derived", "folded", "random", "xd"},
    "xd": {"backbone", "xd"},
    "none": {"backbone"},
    "cell": {"derived"},
}


class Allotment(NamedTuple):
    runs: int
    """A longer round of a race counts as several."""
    steps: int
    seconds: dict[str, float]
    """For every stage that is left."""


class Plan:
    def __init__(self, config: Config, bench: Workbench, start: Start | None = None) -> None:
        self.config, self.bench, self.problem, self.start = config, bench, bench.problem, start
        finalists = set(config.race.finalists)
        searches = config.space.given is None and (
            not finalists or bool(finalists & {*NEED_A_SEARCH}) or config.space.continuous
        )
        self.keeps_supernet = searches and not config.search.retrain
        repeats = config.search.repeats if searches and config.search.retrain else 0
        counts = {
            "search": repeats,
            "select": repeats * (repeats > 1),
            "race": sum(config.race.fields),
            "tune": config.tune.count,
            "train": config.train.repeats * config.train.fewest_members,
        }
        self.runs = {stage: count for stage, count in counts.items() if count}
        """How many trainings each stage has."""
        scored_otherwise = self.problem.test is not None or "race" in self.runs
        wanted, usual = (
            config.train.use_validation,
            self.problem.prefers_whole and scored_otherwise and not config.train.watches,
        )
        self.trains_on_validation = usual if wanted is None else wanted
        self._check()

    def with_finalists(self, finalists: list[Finalist]) -> "Plan":
        race = self.config.race.changed(finalists=tuple(finalists))
        return Plan(self.config.changed(race=race), self.bench, self.start)

    def _check(self) -> None:
        config = self.config
        if config.budget and all(self.fixed_steps(stage) for stage in self.runs):
            raise NasxError("Every stage has its epochs or steps set, so the budget has nothing to decide. Drop one.")
        for finalist in set(config.race.networks) - _FINALISTS.get(config.space.kind, set()):
            raise NasxError(f"race.finalists cannot have {finalist} in the space {config.space.kind}.")
        if "linear" in config.race.finalists and self.problem.task.dense:
            raise NasxError("race.finalists can have linear only in a task with one target for each sample.")
        for key in () if config.race.finalists else filter(config.race.differs, type(config.race).model_fields):
            raise NasxError(f"race.{key} needs race.finalists.")
        if config.race.rematch and "linear" not in config.race.finalists:
            raise NasxError("race.rematch needs linear among race.finalists.")
        if config.tune.trials and not config.tune.ranges:
            raise NasxError("tune.trials needs something to tune, such as tune.values.lr=[0.001,0.01].")
        if self.start and (config.space.kind != "none" or config.race.finalists or config.differs("limits")):
            raise NasxError(
                "With --from, the network is the earlier run's. Leave out the space, the race and the limits."
            )
        if config.start.differs("plus") and config.train.optimizer.name != "aruba":
            raise NasxError("start.plus needs --from with a run of nasx meta, and its optimizer.")
        if self.keeps_supernet and not config.space.continuous:
            raise NasxError(f"A network found in the space {config.space.kind} must be retrained: search.retrain=true.")
        if "architecture_lr" in config.tune.ranges and not self.keeps_supernet:
            raise NasxError("tune.values.architecture_lr needs search.retrain=false, or else tuning follows search.")
        if self.trains_on_validation and config.train.watches:
            raise NasxError(
                "train.keep=best and train.plateau need validation data, so train.use_validation must be off."
            )
        for stage in ("search", "train"):
            self.check_recipe(getattr(config, stage), stage)

    def check_recipe(self, recipe: Recipe, stage: str) -> None:
        task, augment = self.problem.task, recipe.augment
        moves, turns = augment.shift or augment.stretch, augment.flip or augment.roll
        if (task.dense and moves) or (task.kind == "next_step" and turns):
            raise NasxError(f"{stage}.augment would move the inputs of a {task.kind} task away from its targets.")
        if max(augment.roll, default=0) >= task.signature.dims:
            raise NasxError(f"{stage}.augment.roll counts axes from 0, and the inputs have {task.signature.dims}.")
        if augment.transpose and (len(size := task.signature.size) < 2 or size[-1] != size[-2]):
            raise NasxError(f"{stage}.augment.transpose needs inputs whose last two axes are equally long.")
        for key in filter(recipe.differs, ("label_smoothing", "balance")):
            if task.targets != "categorical" or (key == "balance" and task.tokens):
                raise NasxError(f"{stage}.{key} needs a task with classes.")

    def data(self, stage: str) -> Split:
        return self.problem.whole if stage == "train" and self.trains_on_validation else self.problem.train

    def validation_for(self, steps: int) -> Split:
        """What trials of this length are scored on. More samples than they train on would eat the budget."""
        validation, count = self.problem.validation, max(steps, _FEWEST_SCORED_BATCHES) * self.bench.batch_size
        if len(validation) <= count:
            return validation
        return validation.take(thinned(self.problem.task, validation.samples, count))

    def steps_per_epoch(self, stage: str) -> int:
        search = self.config.search
        halved = search.bilevel and (stage == "search" or self.keeps_supernet)
        batch_size = (stage == "search" and search.batch_size) or self.bench.batch_size
        samples = len(self.data(stage)) // (2 if halved else 1)
        return steps_per_epoch(samples, batch_size, getattr(self.config, stage).subsample)

    def fixed_steps(self, stage: str) -> int | None:
        """None if the budget is to decide."""
        length, per_epoch = getattr(self.config, stage), self.steps_per_epoch(stage)
        if length.steps or length.epochs:
            return length.steps or length.epochs * per_epoch
        return None if self.config.budget else budget.default_steps(stage, per_epoch)

    def rounds(self, stage: str, members: int) -> list[tuple[int, int]]:
        """For each round of a stage: how many trainings are independent, and their length beside the first one's."""
        if stage == "race":
            return [(count, GROWTH**index) for index, count in enumerate(self.config.race.fields)]
        if stage == "train":
            return [(members, 1)] * self.config.train.repeats
        return [(1, 1)] * self.runs[stage] if stage == "search" else [(self.runs[stage], 1)]

    def allot(self, stage: str, pace: float, elapsed: float, workers: int, members: int, longest: float) -> Allotment:
        """For a stage that is about to begin, whose trainings are to have at most `longest` steps."""
        left = {name: self.rounds(name, members) for name in list(self.runs)[list(self.runs).index(stage) :]}
        at_once = {name: workers * (self.bench.hardware.team.size if name in budget.SPREAD else 1) for name in left}
        turns = {name: sum(math.ceil(n / at_once[name]) * length for n, length in own) for name, own in left.items()}
        runs = {name: sum(count for count, _ in own) for name, own in left.items()}
        fixed = {name: (steps := self.fixed_steps(name)) and steps * pace * count for name, count in turns.items()}
        usable = budget.for_training(self.config.budget or 0, elapsed, pace * self._scoring_steps(runs), list(left))
        seconds = budget.share_out(usable, fixed)
        steps = max(1, int(min(longest, self.fixed_steps(stage) or seconds[stage] / pace / turns[stage])))
        work = sum(count * length for count, length in left[stage])
        return Allotment(work, steps, seconds | {stage: steps * pace * turns[stage]})

    def validation_interval(self, steps: int, per_epoch: int) -> int:
        """Steps between scorings during training: whole epochs, and few enough to cost next to nothing."""
        cost = len(self.problem.validation) / self.bench.batch_size * _FORWARD_COST
        return math.ceil(max(steps / _MOST_VALIDATIONS, cost / _VALIDATION_SHARE) / per_epoch) * per_epoch

    def _scoring_steps(self, runs: dict[str, int]) -> float:
        """What the scoring still to come costs, in training steps."""
        search = self.config.search
        each = {"search": search.samples * (search.sampling == "uniform"), "train": int(not self.trains_on_validation)}
        validations = sum(count * each.get(stage, 1) for stage, count in runs.items())
        samples = validations * len(self.problem.validation) + runs["train"] * len(self.problem.test or ())
        return samples / self.bench.batch_size * _FORWARD_COST
