"""The backbone of the cell spaces: how many cells, and how wide. The space decides how they are stacked."""

from typing import Literal

from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn

from nasx.backbones.backbone import Backbone, Dropout
from nasx.core.errors import NasxError
from nasx.core.signature import Signature


class CellStack(Backbone):
    """`auxiliary` weighs the loss of a second head. Like `drop_path`, it acts only on a found network."""

    cells: int = Field(8, ge=3)
    channels: int = Field(16, ge=2)
    stem: Literal["cifar", "imagenet"] = "cifar"
    drop_path: Dropout = 0.0
    auxiliary: NonNegativeFloat = 0.0

    def layers(self, signature: Signature) -> nn.Module:
        if signature.causal or self.window:
            raise NasxError(
                "Cells look both ways in time, so they cannot do a next_step task. Use the space dash or xd."
            )
        if self.coordinates:
            raise NasxError("The backbone `cells` has no backbone.coordinates.")
        return Blueprint(self, signature)


class Blueprint(nn.Module):
    """A network still without its cells."""

    def __init__(self, stack: CellStack, signature: Signature) -> None:
        super().__init__()
        self.stack, self.signature = stack, signature

    def forward(self, x: Tensor) -> Tensor:
        raise NasxError("The backbone `cells` needs a cell space, such as darts or nb201.")
