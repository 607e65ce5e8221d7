"""The search driver: train a supernet's weights and architecture parameters together."""

from typing import Any, Self

import torch
from pydantic import JsonValue, PositiveFloat, model_validator
from torch import nn

from nasx.backbones.backbone import Backbone
from nasx.backbones.catalog import parse_backbone
from nasx.core.choice import Relaxation, Sampling, choices, split_parameters
from nasx.core.errors import NasxError
from nasx.core.settings import merged
from nasx.ops.xd.operation import Operation
from nasx.spaces.space import Space
from nasx.stages.architecture_optimizer import ArchitectureOptimizer
from nasx.stages.workbench import Workbench
from nasx.tasks.problem import Split
from nasx.training.optimizers import Learner, make_optimizer
from nasx.training.settings import Decay, Recipe
from nasx.training.trainer import Trainer, Update


class SearchSettings(Recipe):
    architecture: ArchitectureOptimizer = ArchitectureOptimizer()
    bilevel: bool = False
    retrain: bool = True
    """If not, the supernet is the final network, and the `train` settings say how its weights are trained."""
    warmup: Decay = 0.0
    """The fraction of the search during which only weights move."""
    sampling: Sampling = "none"
    temperature: PositiveFloat = 1.0
    backbone: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies it)
    """Settings of the backbone that differ during search, such as a smaller width."""

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        for key in () if self.retrain else (*Recipe.model_fields, "backbone"):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise NasxError(
                    f"With search.retrain=false there is no search stage of its own for search.{key} to apply to. "
                    f"Set {'' if key == 'backbone' else 'train.'}{key} instead, or search.retrain=true."
                )
        return self

    def with_recipe(self, recipe: Recipe) -> Self:
        return self.changed(**{key: getattr(recipe, key) for key in Recipe.model_fields})

    def backbone_from(self, backbone: Backbone) -> Backbone:
        return parse_backbone(merged(backbone.model_dump(), self.backbone))


def make_supernet(bench: Workbench, space: Space, backbone: Backbone, settings: SearchSettings) -> nn.Module:
    backbone = settings.backbone_from(backbone)
    relaxation = Relaxation(
        parameterization=settings.architecture.parameterization,
        sampling=settings.sampling,
        temperature=settings.temperature,
    )
    signature = bench.problem.task.signature
    space = space.with_causality(backbone.is_causal(signature), signature.causal and not backbone.window)
    return bench.checked(space.supernet(bench.backbone(backbone), bench.example(), relaxation), "The supernet")


def search_trainer(bench: Workbench, supernet: nn.Module, settings: SearchSettings, data: Split, steps: int) -> Trainer:
    """Bilevel search gives half of `data` to each level, so validation data stays unseen for tuning."""
    supernet.to(bench.device)
    weights = Learner(make_optimizer(split_parameters(supernet)[0], settings.optimizer), settings.schedule)
    architecture = settings.architecture.learner(supernet, settings.schedule, settings.warmup)
    levels: list[tuple[Split, tuple[Learner, ...]]] = [(data, (weights, architecture))]
    if settings.bilevel:
        outer, inner = (Split(data.x[rows], data.y[rows]) for rows in torch.randperm(len(data)).tensor_split(2))
        levels = [(outer, (architecture,)), (inner, (weights,))]
    updates = (
        Update(bench.batches(split, settings.subsample, ("train", "inner level")[level]), learners, settings.clip)
        for level, (split, learners) in enumerate(levels)
    )
    return bench.trainer(supernet, tuple(updates), steps)


def search_details(supernet: nn.Module) -> dict[str, Any]:
    if distances := {path: m.distance() for path, m in supernet.named_modules() if isinstance(m, Operation)}:
        return {"distance": sum(distances.values()) / len(distances)}
    found = choices(supernet)
    return {
        "entropy": sum(choice.entropy() for choice in found.values()) / len(found),
        "shares": {
            path: choice.probabilities().detach().double().round(decimals=4).tolist() for path, choice in found.items()
        },
    }
