"""What every search space provides."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

from torch import Tensor, nn

from nasx.core.choice import Relaxation
from nasx.core.errors import NasxError
from nasx.core.settings import Settings
from nasx.ops.geometry import Conv, Geometry
from nasx.surgery.causality import is_causal
from nasx.surgery.sites import Site, Skip, Surgery, convolution_at

Architecture = dict[str, Any]
"""Plain data that JSON can hold. Its `space` names the kind of space that reads the rest."""


class Space(Settings):
    kind: str

    continuous: ClassVar[bool] = False
    """Whether a trained supernet is itself a network of the space."""

    @property
    def given(self) -> Architecture | None:
        """The architecture to train, if there is nothing to search."""
        return None

    @classmethod
    def outside_code(cls, architecture: Architecture) -> list[str]:
        """What building the architecture would import."""
        return []

    def with_causality(self, backbone: bool | None, needed: bool) -> Self:
        """This space, told whether the backbone looks only backwards, and whether the task needs its layers to."""
        return self

    @abstractmethod
    def supernet(self, model: nn.Module, example: Tensor, relaxation: Relaxation) -> nn.Module:
        """A copy of `model` that holds every architecture of the space."""

    @classmethod
    @abstractmethod
    def derive(cls, supernet: nn.Module) -> Architecture | None:
        """The architecture that the supernet prefers, or None if it is of another kind."""

    def costliest(self, supernet: nn.Module) -> Architecture:
        """The architecture that needs the most memory."""
        architecture = self.derive(supernet)
        assert architecture is not None
        return architecture

    @classmethod
    @abstractmethod
    def build(cls, architecture: Architecture, model: nn.Module, example: Tensor) -> nn.Module:
        """A copy of `model` with this architecture, to be trained."""

    @classmethod
    @abstractmethod
    def describe(cls, architecture: Architecture) -> dict[str, str]:
        """Each part of the architecture in words."""


class BackboneSpace(Space):
    """A space that replaces a backbone's convolutions. Unless `causal` is set, an experiment finds out."""

    pointwise: bool = False
    causal: bool | None = None

    def with_causality(self, backbone: bool | None, needed: bool) -> Self:
        return self.changed(causal=backbone) if self.causal is None else self

    def is_causal(self, model: nn.Module, example: Tensor) -> bool:
        return is_causal(model, example) if self.causal is None else self.causal

    def check_relaxation(self, relaxation: Relaxation) -> None:
        if relaxation.sampling == "uniform":
            raise NasxError("sampling=uniform, which is random search with weight-sharing, needs a cell space.")

    def convolution_at(self, site: Site) -> tuple[Conv, Geometry]:
        conv, geometry = convolution_at(site)
        if max(geometry.kernel_size) == 1 and not self.pointwise:
            raise Skip("it is pointwise, and the setting `pointwise` is off")
        return conv, geometry


def searchable(surgery: Surgery, advice: str = "") -> nn.Module:
    """The converted model, which keeps what was left out, and why, as `skipped_layers`."""
    vars(surgery.model)["skipped_layers"] = surgery.skipped
    if not surgery.replaced:
        cause = skipped_layers(surgery.model) or "It has no Conv1d, Conv2d or Conv3d layer."
        raise NasxError(f"The model has nothing to search. {cause}{advice}")
    return surgery.model


def skipped_layers(supernet: nn.Module) -> str:
    skipped = getattr(supernet, "skipped_layers", {})
    reasons = "".join(f"\n  {path or 'the model itself'}: {reason}" for path, reason in skipped.items())
    return reasons and f"These layers were skipped:{reasons}"


def check_all_built(surgery: Surgery, wanted: dict[str, Any]) -> nn.Module:
    for path in wanted.keys() - surgery.replaced:
        reason = surgery.skipped.get(path, "the model has no such layer")
        raise NasxError(f"The architecture does not fit this model at {path}: {reason}.")
    return surgery.model
