"""What the user may say about the data and the task. Whatever is None is inferred from the training data."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt, StrictInt

from nasx.core.settings import Settings

Kind = Literal["classification", "multilabel", "regression", "dense", "segmentation", "next_step"]
DENSE_KINDS = ("dense", "segmentation", "next_step")
Channels = Literal["first", "last", "none"]
Loss = Literal["cross_entropy", "mse", "mae", "relative_l2", "log_cosh"]
Scaling = Literal["channel", "position", "none"]
Column = StrictInt | str


class TaskSettings(Settings):
    kind: Kind | None = None
    metric: str | None = None
    also: tuple[str, ...] = ()
    """Further metrics to report."""
    loss: Loss | None = None
    positive_weight: PositiveFloat = 1.0
    ignore: StrictInt | float | str | None = None
    """A target of a dense task that stands for "unknown"."""
    channels: Channels | None = None
    input_scaling: Scaling | Literal["auto", "sample"] = "auto"
    target_scaling: Scaling = "channel"
    x: str = "x"
    y: Column | tuple[Column, ...] = "y"
    groups: Annotated[Column | Literal[False] | None, Field(union_mode="left_to_right")] = None
    validation: Annotated[float, Field(gt=0, lt=1)] | None = None
    length: Annotated[int, Field(ge=2)] | None = None
    """For sequences of different lengths: the length that the network takes."""
    size: tuple[PositiveInt, PositiveInt] | None = None
    """For a folder of images: the height and width to resize them to."""
    header: bool | None = None
    drop: tuple[Column, ...] = ()
    """Columns of a table to leave out."""


class SourceSettings(Settings):
    """Where a built-in task's data comes from."""

    folder: Path | None = None
    generate: bool = False
    """Whether to solve a PDE task's equation even if its published file could be had."""
    samples: Annotated[int, Field(ge=8)] | None = None
    """How many training samples to generate, for a run at reduced scale."""
    grid: PositiveInt | None = None
    """The points on each axis of a PDE solver's own grid."""


class Form(Settings):
    """How the training file was read, so that test data and new inputs are read in the same way."""

    names: tuple[str, ...] | None = None
    width: int | None = None
    inputs: tuple[int, ...] | None = None
    targets: tuple[int, ...] = ()
    group: int | None = None
    text_labels: bool = False
    shape: tuple[int, ...] | None = None
    """An image's channels, height and width; or the channels of a sound or of a sequence of letters."""
    rate: int | None = None
    longest: int | None = None
    """The most steps that are kept of a sound."""
