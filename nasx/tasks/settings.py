"""What the user may say about a task. Whatever is None is inferred from the training data."""

from typing import Annotated, Literal

from pydantic import Field

from nasx.core.settings import Settings

Kind = Literal["classification", "multilabel", "regression", "dense", "segmentation", "next_step"]
DENSE_KINDS = ("dense", "segmentation", "next_step")
Channels = Literal["first", "last", "none"]
Loss = Literal["cross_entropy", "mse", "mae", "relative_l2"]


class TaskSettings(Settings):
    kind: Kind | None = None
    metric: str | None = None
    loss: Loss | None = None
    channels: Channels | None = None
    x: str = "x"
    y: str = "y"
    groups: str | Literal[False] | None = None
    validation: Annotated[float, Field(gt=0, lt=1)] | None = None
