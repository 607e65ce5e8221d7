"""How one network is trained."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from nasx.core.settings import Settings
from nasx.training.augmentation import Augmentation

Fraction = Annotated[float, Field(ge=0, le=1)]
Decay = Annotated[float, Field(ge=0, lt=1)]


class OptimizerSettings(Settings):
    """`momentum` is Adam's first beta, and RMSprop's smoothing constant."""

    name: Literal["adamw", "adam", "muon", "sgd", "rmsprop", "aruba"] = "adamw"
    lr: PositiveFloat = 3e-3
    momentum: Decay = 0.9
    nesterov: bool = False
    weight_decay: NonNegativeFloat = 0.01

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.nesterov and (self.name != "sgd" or not self.momentum):
            raise ValueError("nesterov needs name=sgd and some momentum")
        if self.name == "aruba" and (self.differs("momentum") or self.differs("weight_decay")):
            raise ValueError("aruba has no momentum or weight_decay")
        return self


class Schedule(Settings):
    """The learning rate's course. Times are fractions of the stage, so that a schedule fits any budget."""

    shape: Literal["cosine", "linear", "constant"] = "cosine"
    ramp: Fraction = 0.05
    final: Fraction = 0.0
    """The part of the rate that a cosine or a line ends at."""
    milestones: tuple[Fraction, ...] = ()
    factor: PositiveFloat | tuple[PositiveFloat, ...] = 0.2

    @model_validator(mode="after")
    def _a_factor_for_each_milestone(self) -> Self:
        if isinstance(self.factor, tuple) and len(self.factor) != len(self.milestones):
            raise ValueError("give one factor, or one for each milestone")
        return self


class Plateau(Settings):
    """From `after` of the stage on, the rate drops if validation is no better than in any of the last `epochs`."""

    epochs: PositiveInt = 3
    after: Fraction = 0.0
    factor: PositiveFloat = 0.1


class Length(Settings):
    """An epoch is `subsample` of a shuffled pass. With neither `steps` nor `epochs`, the budget decides."""

    epochs: PositiveInt | None = None
    steps: PositiveInt | None = None
    subsample: Annotated[float, Field(gt=0, le=1)] = 1.0

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.epochs and self.steps:
            raise ValueError("give epochs or steps, not both")
        return self


class Recipe(Length):
    optimizer: OptimizerSettings = OptimizerSettings()
    schedule: Schedule = Schedule()
    clip: PositiveFloat | None = None
    augment: Augmentation = Augmentation()
    label_smoothing: Decay = 0.0
    balance: Fraction = 0.0
    """How far the loss makes up for the classes' unequal sizes."""
    average: Annotated[float, Field(ge=0, le=0.2)] = 0.0
    """The fraction of the training over which the final weights are averaged."""
    loss_scale: PositiveFloat = 1.0
    plateau: Plateau | None = None
    keep: Literal["last", "best"] = "last"

    @property
    def watches(self) -> bool:
        """Whether validation data steers the training."""
        return self.plateau is not None or self.keep == "best"
