"""Training a found architecture from scratch."""

from typing import Literal

from pydantic import PositiveInt
from torch import nn

from nasx.backbones.backbone import Backbone
from nasx.spaces.catalog import build
from nasx.spaces.space import Architecture
from nasx.stages.workbench import Workbench
from nasx.tasks.predictor import Predictor
from nasx.tasks.split import Split
from nasx.training.optimizers import Learner, make_optimizer
from nasx.training.ridge import Solver
from nasx.training.settings import Recipe
from nasx.training.trainer import Trainer


class TrainSettings(Recipe):
    repeats: PositiveInt = 1
    members: PositiveInt | Literal["auto"] = 1
    """How many trainings the model is the mean of. `auto` is one, or as many as a budget trains well."""
    use_validation: bool | None = None
    """Whether to train on the validation data too. By default, if it was carved and a score remains."""

    @property
    def fewest_members(self) -> int:
        return 1 if self.members == "auto" else self.members


def make_network(bench: Workbench, architecture: Architecture, backbone: Backbone) -> nn.Module:
    return bench.checked(build(architecture, bench.backbone(backbone), bench.example()), "The found network", backbone)


def plain_trainer(bench: Workbench, network: nn.Module, recipe: Recipe, data: Split, steps: int) -> Trainer:
    network = bench.accelerated(network)
    weights = [p for p in network.parameters() if p.requires_grad]
    learner = Learner(make_optimizer(weights, recipe.optimizer), recipe.schedule)
    return bench.trainer(network, (bench.update(data, (learner,), recipe),), steps)


def ridge_solver(bench: Workbench, network: nn.Module, balance: float, data: Split) -> Trainer:
    task, update = bench.problem.task, bench.update(data, (), Recipe(balance=balance))
    return Solver(Predictor(task, network).to(bench.device), task, (update,), 1, bench.hardware)
