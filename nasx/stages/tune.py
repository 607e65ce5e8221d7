"""Choosing the training settings on validation data, with Optuna."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Literal, Self

import optuna
from pydantic import Field, NonNegativeInt, model_validator

from nasx.backbones.backbone import Backbone
from nasx.training.settings import Length, Recipe

Knob = Literal["lr", "dropout", "weight_decay", "momentum", "architecture_lr"]
Candidate = dict[str, float]


class TuneSettings(Length):
    """`grid` tries every combination of the values, or the first `trials`. `tpe` draws `trials` from their ranges."""

    values: dict[Knob, Annotated[tuple[float, ...], Field(min_length=1)] | None] = {"lr": (3e-3, 1e-2, 1e-3)}  # noqa: RUF012
    sampler: Literal["grid", "tpe"] = "grid"
    trials: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _tpe_needs_a_count(self) -> Self:
        if self.sampler == "tpe" and self.trials is None:
            raise ValueError("the tpe sampler needs tune.trials")
        return self

    @property
    def ranges(self) -> dict[str, tuple[float, ...]]:
        return {knob: values for knob, values in self.values.items() if values}

    def grid(self) -> list[Candidate]:
        return [dict(zip(self.ranges, values, strict=True)) for values in itertools.product(*self.ranges.values())]

    @property
    def count(self) -> int:
        if not self.ranges:
            return 0
        return len(self.grid()[: self.trials]) if self.sampler == "grid" else self.trials or 0


def applied[R: Recipe](candidate: Candidate, recipe: R, backbone: Backbone) -> tuple[R, Backbone]:
    changes = {knob: value for knob, value in candidate.items() if knob in type(recipe.optimizer).model_fields}
    optimizer = recipe.optimizer.parse(recipe.optimizer.model_dump() | changes, "tune.values.")
    dropout = {"dropout": candidate.get("dropout", backbone.dropout)}
    return recipe.changed(optimizer=optimizer), backbone.parse(backbone.model_dump() | dropout, "tune.values.")


def tune(
    settings: TuneSettings, seed: int, errors_of: Callable[[list[Candidate]], list[float]], at_once: int = 1
) -> int | None:
    """The index of the candidate with the lowest error, the earliest if they tie, or None if every trial diverged.

    `errors_of` gets all the candidates so far: a grid in one go, and TPE's `at_once` more each time.
    """
    candidates = settings.grid()[: settings.count] if settings.sampler == "grid" else []
    errors = errors_of(candidates) if candidates else []
    distributions: dict[str, optuna.distributions.BaseDistribution] = {
        knob: optuna.distributions.FloatDistribution(min(values), max(values), log=min(values) > 0)
        for knob, values in settings.ranges.items()
    }
    with quiet_optuna():
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=max(2, settings.count // 3))
        study = optuna.create_study(sampler=sampler)
        while (left := settings.count - len(candidates)) > 0:
            trials = [study.ask(distributions) for _ in range(min(left, at_once))]
            errors = errors_of(candidates := candidates + [trial.params for trial in trials])
            for trial in trials:
                study.tell(trial, errors[trial.number])
    return errors.index(min(errors)) if min(errors) < math.inf else None


@contextmanager
def quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
