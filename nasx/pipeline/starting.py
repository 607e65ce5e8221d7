"""`--from RUN`: adapting another run's network to new data."""

import hashlib
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from nasx.core.choice import choices, split_parameters
from nasx.core.ensemble import members_of
from nasx.core.errors import NasxError
from nasx.pipeline.config import Config
from nasx.pipeline.folder import RunFolder
from nasx.pipeline.result import Run
from nasx.spaces.dash import whole_mixture
from nasx.spaces.space import Architecture
from nasx.stages.workbench import Workbench
from nasx.tasks.split import Split
from nasx.training.learned_rates import LearnedRates
from nasx.training.optimizers import Learner, make_optimizer
from nasx.training.settings import Recipe
from nasx.training.trainer import Trainer


class Start:
    def __init__(self, path: Path, trust: bool) -> None:
        folder = RunFolder(path)
        self.run = Run(folder, trust=trust)
        self.weights = [member.state_dict() for member in members_of(self.run.model.network)]
        self.digest = hashlib.sha256(folder.weights.read_bytes()).hexdigest()
        try:
            self.sums = load_file(folder.rates) if folder.rates.exists() else {}
        except SafetensorError as error:
            raise NasxError(f"{folder.rates} is damaged: {error}") from None

    def defaults(self, samples: int) -> dict[str, Any]:
        """Learned step sizes are for as many steps as they were learned with; a few more are safe."""
        values = {"backbone": self.run.record.backbone, "space": "none", "tune.trials": 0}
        values["train.members"] = len(self.weights)
        if not self.sums:
            return values | {"train.optimizer.lr": 1e-3}
        batch_size = min(samples, self.run.record.related["batch_size"])
        steps = 3 * max(self.run.record.related["steps"], samples // batch_size)
        recipe = {"optimizer": {"name": "aruba", "lr": 1}, "schedule": {"shape": "linear", "ramp": 0}, "steps": steps}
        return values | {"batch_size": batch_size, "train": recipe}

    def architecture(self, network: nn.Module) -> Architecture:
        """The earlier run's, with the shares that `network` now has."""
        mixed = whole_mixture(network)
        old = self.run.architecture
        return old | {"layers": old["layers"] | mixed["layers"]} if mixed else old

    def trainer(
        self, bench: Workbench, network: nn.Module, config: Config, recipe: Recipe, data: Split, steps: int
    ) -> Trainer:
        """A head for other classes or outputs starts afresh. The shares of a mixture go on being searched."""
        task, old, own = bench.problem.task, self.run.task, network.state_dict()
        same_outputs = (task.labels, task.signature.outputs) == (old.labels, old.signature.outputs)
        kept = {
            name: value
            for name, value in self.weights[bench.repeat % len(self.weights)].items()
            if name in own and own[name].shape == value.shape and (same_outputs or "head" not in name.split("."))
        }
        network.load_state_dict(kept, strict=False)
        shares = (
            [choice.value.requires_grad_() for choice in choices(network).values()] if whole_mixture(network) else []
        )
        network = bench.accelerated(network)
        if recipe.optimizer.name == "aruba":
            if not self.sums:
                raise NasxError(f"{self.run.path} has no learned step sizes. Make them with nasx meta.")
            b, g = (
                {name: self._sum(key, name, name in kept) for name in own if f"{key}/{name}" in self.sums}
                for key in "bg"
            )
            learners = [Learner(LearnedRates(network, b, g, recipe.optimizer.lr, config.start.plus), recipe.schedule)]
        else:
            learners = [Learner(make_optimizer(split_parameters(network)[0], recipe.optimizer), recipe.schedule)]
            learners += [config.search.architecture.learner(network, recipe.schedule, 0)] if shares else []
        return bench.trainer(network, (bench.update(data, tuple(learners), recipe),), steps)

    def _sum(self, key: str, name: str, kept: bool) -> torch.Tensor:
        return self.sums[f"{key}/{name}"] if kept else self.sums[f"{key}/{name}"].mean()
