"""The search driver: train a supernet's weights and architecture parameters together."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

import torch
from pydantic import JsonValue, PositiveFloat, PositiveInt, model_validator
from torch import nn

from nasx.backbones.backbone import Backbone
from nasx.backbones.catalog import parse_backbone
from nasx.cells.supernet import CellSupernet
from nasx.cells.tables import DataSet
from nasx.core.choice import Relaxation, Sampling, choices, split_parameters
from nasx.core.errors import NasxError
from nasx.core.settings import merged
from nasx.ops.xd.operation import Operation
from nasx.spaces.catalog import derive
from nasx.spaces.cells import architecture_of
from nasx.spaces.space import Architecture, Space
from nasx.stages.architecture_optimizer import ArchitectureOptimizer
from nasx.stages.cell_search import Table, cell_details, conclude
from nasx.stages.workbench import Workbench
from nasx.tasks.split import Split
from nasx.training.optimizers import Learner, make_optimizer
from nasx.training.settings import Decay, Recipe
from nasx.training.trainer import Trainer


class SearchSettings(Recipe):
    architecture: ArchitectureOptimizer = ArchitectureOptimizer()
    bilevel: bool = False
    updates: Literal["auto", "alternating", "stochastic"] = "auto"
    """`auto` takes both gradients of a single-level search from one pass. `stochastic` is Algorithm 24."""
    retrain: bool = True
    """If not, the supernet is the final network, and the `train` settings say how its weights are trained."""
    warmup: Decay = 0.0
    """The fraction of the search during which only weights move."""
    sampling: Sampling = "none"
    temperature: PositiveFloat = 1.0
    final_temperature: PositiveFloat | None = None
    samples: PositiveInt = 100
    """How many cells are compared after a search with uniform sampling."""
    repeats: PositiveInt = 1
    batch_size: PositiveInt | None = None
    backbone: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies it)
    """Settings of the backbone that differ during search, such as a smaller width."""
    table: Path | None = None
    table_data_set: DataSet = "cifar10"

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        own_stage = [key for key in (*Recipe.model_fields, "repeats") if self.differs(key)]
        for key in () if self.retrain else own_stage:
            raise NasxError(f"With search.retrain=false, search is the final training. Set train.{key} instead.")
        needs = {
            "search.retrain=true": (self.retrain, ("backbone", "batch_size")),
            "search.sampling=uniform": (self.sampling == "uniform", ("samples",)),
            "a sampling other than uniform": (
                self.sampling != "uniform",
                ("architecture", "bilevel", "updates", "warmup"),
            ),
            "search.table": (self.table is not None, ("table_data_set",)),
        }
        for condition, (holds, keys) in needs.items():
            for key in () if holds else filter(self.differs, keys):
                raise NasxError(f"search.{key} has no effect without {condition}.")
        return self

    def with_recipe(self, recipe: Recipe) -> Self:
        return self.changed(**{key: getattr(recipe, key) for key in Recipe.model_fields})

    def backbone_from(self, backbone: Backbone) -> Backbone:
        return parse_backbone(merged(backbone.model_dump(), self.backbone))


def make_supernet(bench: Workbench, space: Space, backbone: Backbone, settings: SearchSettings) -> nn.Module:
    backbone, signature = settings.backbone_from(backbone), bench.problem.task.signature
    relaxation = Relaxation(
        parameterization=settings.architecture.parameterization,
        sampling=settings.sampling,
        temperature=settings.temperature,
        final_temperature=settings.final_temperature,
        anneal_from=settings.warmup,
    )
    space = space.with_causality(backbone.is_causal(signature), signature.causal and not backbone.window)
    supernet = space.supernet(bench.backbone(backbone), bench.example(), relaxation)
    return bench.checked(supernet, "The supernet", backbone)


def search_trainer(bench: Workbench, supernet: nn.Module, settings: SearchSettings, data: Split, steps: int) -> Trainer:
    """Bilevel search gives half of `data` to each level, so validation data stays unseen for tuning."""
    bench = replace(bench, batch_size=settings.batch_size or bench.batch_size)
    supernet = supernet.to(bench.device) if isinstance(supernet, CellSupernet) else bench.accelerated(supernet)
    weights = Learner(make_optimizer(split_parameters(supernet)[0], settings.optimizer), settings.schedule)
    if settings.sampling == "uniform":
        return bench.trainer(supernet, (bench.update(data, (weights,), settings),), steps)
    architecture = settings.architecture.learner(supernet, settings.schedule, settings.warmup)
    if settings.updates == "auto" and not settings.bilevel:
        return bench.trainer(supernet, (bench.update(data, (weights, architecture), settings),), steps)
    outer = inner = data
    if settings.bilevel:
        outer, inner = (data.take(rows.numpy()) for rows in torch.randperm(len(data)).tensor_split(2))
    updates = bench.update(outer, (architecture,), settings, "architecture"), bench.update(inner, (weights,), settings)
    return bench.trainer(supernet, updates, steps, one_at_random=settings.updates == "stochastic")


def search_details(supernet: nn.Module, table: Table | None = None) -> dict[str, Any]:
    """What is worth recording about a supernet after each epoch."""
    if distances := [module.distance() for module in supernet.modules() if isinstance(module, Operation)]:
        return {"distance": sum(distances) / len(distances)}
    found = choices(supernet)
    entropies = [choice.entropy() for path, choice in found.items() if ".parents." not in path]
    shares = {
        path: choice.probabilities().detach().double().round(decimals=4).tolist() for path, choice in found.items()
    }
    cell = {}
    if isinstance(supernet, CellSupernet) and not supernet.uniform:
        cell = cell_details(supernet, supernet.derive(), table)
    return {"entropy": sum(entropies) / len(entropies), **cell, "shares": shares}


def outcome(
    bench: Workbench, supernet: nn.Module, settings: SearchSettings, table: Table | None
) -> tuple[Architecture, dict[str, Any]]:
    """The architecture of a finished search, and what is known about it."""
    if not isinstance(supernet, CellSupernet):
        return derive(supernet), {}
    cells, losses = conclude(bench, supernet, settings.samples)
    return architecture_of(cells, supernet.graph), losses | cell_details(supernet, cells, table)
