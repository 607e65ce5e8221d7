"""What the stages share: the problem, the hardware, and networks made for them."""

import zlib
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nasx.backbones.backbone import Backbone
from nasx.backbones.cell_stack import Blueprint
from nasx.core.errors import NasxError
from nasx.surgery.acceleration import Choose, accelerated, by_estimate
from nasx.surgery.causality import is_causal
from nasx.surgery.sites import try_on
from nasx.tasks.predictor import Predictor, Preprocess
from nasx.tasks.problem import Problem
from nasx.tasks.split import Split
from nasx.training.batches import Batches
from nasx.training.evaluation import Scores, error_of, score
from nasx.training.hardware import Hardware
from nasx.training.optimizers import Learner
from nasx.training.settings import Recipe
from nasx.training.team import Team
from nasx.training.trainer import Trainer, Update
from nasx.training.watching import Watcher

# If one of nasx's own backbones sees the future at all, it does so in a sequence this short.
_REVEALING_STEPS = 64


@dataclass(frozen=True)
class Workbench:
    problem: Problem
    hardware: Hardware
    batch_size: int
    seed: int
    repeat: int = 0
    choose: Choose = by_estimate

    def alone(self) -> "Workbench":
        """For work that this process does without its team."""
        return replace(self, hardware=replace(self.hardware, team=Team()))

    def seeded(self, purpose: str) -> AbstractContextManager[None]:
        """Each stage has its own stream, so that neither timing nor resuming changes what another draws."""
        return self.hardware.seeded(self._seed_for(purpose))

    def update(self, split: Split, learners: tuple[Learner, ...], recipe: Recipe, stream: str = "weights") -> Update:
        self.hardware.hold(split)
        batches = Batches(split, self.batch_size, recipe.subsample, self._seed_for(stream), self.hardware.team)
        return Update(batches, learners, recipe)

    def _seed_for(self, purpose: str) -> int:
        return zlib.crc32(f"{purpose} {self.seed} {self.repeat}".encode())

    def preprocessed(self, x: Tensor) -> Tensor:
        return Preprocess(self.problem.task)(x.cpu())

    def example(self) -> Tensor:
        """Two samples, which is enough to find a network's shapes."""
        x = self.preprocessed(self.problem.train.batch(np.arange(2) % len(self.problem.train))[0])
        return F.pad(x, (0, self.problem.task.signature.size[-1] - x.shape[-1]))

    def accelerated(self, network: nn.Module) -> nn.Module:
        share = -(-self.batch_size // self.hardware.team.size)
        with self.hardware.products():
            return accelerated(network.to(self.device), self.example().to(self.device), self.choose, share)

    def backbone(self, backbone: Backbone) -> nn.Module:
        network = backbone.network(self.problem.task.signature)
        if isinstance(network, Blueprint):
            return network
        return self.checked(network, f"The backbone {backbone.name}", backbone)

    def checked(self, network: nn.Module, name: str, backbone: Backbone) -> nn.Module:
        signature, example = self.problem.task.signature, self.example()
        if signature.causal and not backbone.runs_outside_code:
            example = example[..., :_REVEALING_STEPS]
        expected = (len(example), signature.outputs, *(example.shape[2:] if signature.dense else ()))
        outputs = try_on(network, example)
        actual = tuple(outputs.shape) if isinstance(outputs, Tensor) else f"a {type(outputs).__name__}"
        if actual != expected:
            raise NasxError(f"{name} turns {tuple(example.shape)} into {actual}, but the task needs {expected}.")
        if signature.causal and not is_causal(network, example, training=True):
            raise NasxError(
                f"{name} lets a step see later ones, which would leak the targets of a next_step task. "
                "Pad on the left only, and use no normalisation over time, such as BatchNorm."
            )
        return network

    def trainer(
        self, network: nn.Module, updates: tuple[Update, ...], steps: int, one_at_random: bool = False
    ) -> Trainer:
        model = Predictor(self.problem.task, network).to(self.device)
        trainer = Trainer(model, self.problem.task, updates, steps, self.hardware, one_at_random)
        if updates[-1].recipe.watches:
            task, validation = self.problem.task, self.problem.validation
            trainer.watcher = Watcher(updates[-1].recipe, lambda own: error_of(self.score(own, validation), task))
        return trainer

    def score(self, model: Predictor, split: Split) -> Scores:
        return score(model, self.problem.task, split, self.hardware)

    @property
    def device(self) -> torch.device:
        return self.hardware.device
