"""Keeping weight normalisation when a layer is replaced."""

from torch import nn
from torch.nn.utils import parametrizations, parametrize
from torch.nn.utils.weight_norm import WeightNorm


def carry_weight_norm(old: nn.Module, new: nn.Module) -> nn.Module:
    """Give `new` the weight norm that `old` has, in either of torch's forms. Its weight keeps its value."""
    steps = [*old._forward_pre_hooks.values()]
    if parametrize.is_parametrized(old, "weight"):
        steps += old.get_submodule("parametrizations.weight").children()
    for step in steps:
        if isinstance(step, WeightNorm | parametrizations._WeightNorm):
            parametrizations.weight_norm(new, dim=step.dim)
    return new
