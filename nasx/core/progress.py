"""Modules that change as training goes on."""

from torch import Generator, nn


class Scheduled(nn.Module):
    """`progress` runs from 0 to 1 over the training. A trainer gives every process the same `generator`."""

    progress = 0.0
    generator: Generator | None = None

    @property
    def varies(self) -> bool:
        """Whether, with its settings, it reads either."""
        raise NotImplementedError


def scheduled(model: nn.Module) -> list[Scheduled]:
    return [module for module in model.modules() if isinstance(module, Scheduled) and module.varies]


def set_progress(model: nn.Module, progress: float) -> None:
    """Tell a model how much of its training is done, which anneals temperatures and raises drop-path."""
    for module in scheduled(model):
        module.progress = progress
