"""Doing once, for inference, what a layer would otherwise redo on every call."""

from torch import nn

from nasx.surgery.sites import clone, swap


def fold(model: nn.Module) -> nn.Module:
    """A copy in evaluation mode, with each layer that offers a `folded()` form replaced by it."""
    model = clone(model).eval()
    forms = {module: form() for module in model.modules() if callable(form := getattr(module, "folded", None))}
    return swap(model, forms).eval()
