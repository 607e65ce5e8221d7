"""Spaces that are never discretised: the architecture is the values of its parameters."""

import base64
from abc import abstractmethod
from typing import Any, ClassVar

import safetensors.torch
from torch import Tensor, nn

from nasx.core.choice import ArchitectureModule, Relaxation
from nasx.core.errors import NasxError
from nasx.spaces.space import Architecture, BackboneSpace


class ContinuousSpace(BackboneSpace):
    continuous: ClassVar[bool] = True

    @classmethod
    @abstractmethod
    def summary(cls, layer: nn.Module) -> dict[str, Any] | None:
        """What a reader wants to know about one of this space's layers. None for any other module."""

    @classmethod
    @abstractmethod
    def in_words(cls, summary: dict[str, Any]) -> str: ...

    def marked(self, supernet: nn.Module, relaxation: Relaxation | None = None, **found: Any) -> nn.Module:
        """Note on each layer how it was made, so that `build` can make it again."""
        made = self.changed(**found).model_dump(mode="json"), (relaxation or Relaxation()).parameterization
        for layer in supernet.modules():
            if self.summary(layer):
                vars(layer)["made_with"] = made
        return supernet

    @classmethod
    def derive(cls, supernet: nn.Module) -> Architecture | None:
        layers = {}
        for path, layer in supernet.named_modules():
            if summary := cls.summary(layer):
                settings, parameterization = vars(layer)["made_with"]
                tensors = {name: value.cpu().contiguous() for name, value in _operation(layer).state_dict().items()}
                layers[path] = summary | {"parameters": base64.b64encode(safetensors.torch.save(tensors)).decode()}
        if not layers:
            return None
        return {"space": settings["kind"], "settings": settings, "parameterization": parameterization, "layers": layers}

    @classmethod
    def build(cls, architecture: Architecture, model: nn.Module, example: Tensor) -> nn.Module:
        """The model's own weights under the found operations, which are frozen."""
        relaxation = Relaxation(parameterization=architecture["parameterization"])
        network = cls.parse(architecture["settings"], "space.").supernet(model, example, relaxation)
        for path, layer in architecture["layers"].items():
            try:
                operation = _operation(network.get_submodule(path))
                operation.load_state_dict(safetensors.torch.load(base64.b64decode(layer["parameters"])))
            except (AttributeError, RuntimeError, StopIteration):
                raise NasxError(f"The architecture does not fit this model and this size of input at {path}.") from None
            operation.requires_grad_(False)
        return network

    @classmethod
    def describe(cls, architecture: Architecture) -> dict[str, str]:
        return {path: cls.in_words(layer) for path, layer in architecture["layers"].items()}


def _operation(layer: nn.Module) -> nn.Module:
    return next(child for child in layer.children() if isinstance(child, ArchitectureModule))
