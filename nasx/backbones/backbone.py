"""What every backbone's settings provide."""

from abc import abstractmethod
from typing import Annotated

from pydantic import Field
from torch import nn

from nasx.core.errors import NasxError
from nasx.core.settings import Settings
from nasx.core.signature import Signature


class Backbone(Settings):
    name: str
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0

    @abstractmethod
    def network(self, signature: Signature) -> nn.Module:
        """A freshly initialised network for the task."""

    @property
    def runs_outside_code(self) -> bool:
        """Whether making it imports, downloads or unpickles something that these settings name."""
        return False

    def is_causal(self, signature: Signature) -> bool | None:
        """Whether its convolutions look only backwards. None leaves that to be found by experiment."""
        return signature.causal

    def _require_dims(self, signature: Signature, dims: int) -> None:
        if signature.dims != dims:
            raise NasxError(
                f"The backbone {self.name} takes {dims}D inputs, but these are {signature.dims}D. "
                "backbone.name=wrn takes any."
            )
