"""The space of one architecture: the backbone as it is, to compare a search with."""

from typing import Literal

from torch import Tensor, nn

from nasx.core.choice import Relaxation
from nasx.core.errors import NasxError
from nasx.spaces.space import Architecture, Space
from nasx.surgery.sites import clone


class Unsearched(Space):
    kind: Literal["none"] = "none"

    @property
    def given(self) -> Architecture:
        return {"space": "none"}

    def supernet(self, model: nn.Module, example: Tensor, relaxation: Relaxation) -> nn.Module:
        raise NasxError("The space `none` has no supernet: it trains the backbone as it is.")

    @classmethod
    def derive(cls, supernet: nn.Module) -> None:
        return None

    @classmethod
    def build(cls, architecture: Architecture, model: nn.Module, example: Tensor) -> nn.Module:
        return clone(model)

    @classmethod
    def describe(cls, architecture: Architecture) -> dict[str, str]:
        return {}
