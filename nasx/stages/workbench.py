"""What the stages share: the problem, the hardware, and networks made for them."""

import zlib
from contextlib import AbstractContextManager
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from nasx.backbones.backbone import Backbone
from nasx.backbones.cell_stack import Blueprint
from nasx.core.errors import NasxError
from nasx.surgery.causality import is_causal
from nasx.surgery.sites import try_on
from nasx.tasks.predictor import Predictor, Preprocess
from nasx.tasks.problem import Problem, Split
from nasx.training.batches import Batches
from nasx.training.evaluation import Scores, score
from nasx.training.hardware import Hardware
from nasx.training.optimizers import Learner
from nasx.training.settings import Recipe
from nasx.training.trainer import Trainer, Update


@dataclass(frozen=True)
class Workbench:
    problem: Problem
    hardware: Hardware
    batch_size: int
    seed: int
    repeat: int = 0

    def seeded(self, purpose: str) -> AbstractContextManager[None]:
        """Each stage has its own stream, so that neither timing nor resuming changes what another draws."""
        return self.hardware.seeded(self._seed_for(purpose))

    def update(self, split: Split, learners: tuple[Learner, ...], recipe: Recipe, stream: str = "weights") -> Update:
        batches = Batches(self.hardware.hold(split), self.batch_size, recipe.subsample, self._seed_for(stream))
        return Update(batches, learners, recipe)

    def _seed_for(self, purpose: str) -> int:
        return zlib.crc32(f"{purpose} {self.seed} {self.repeat}".encode())

    def preprocessed(self, x: Tensor) -> Tensor:
        return Preprocess(self.problem.task)(x)

    def example(self) -> Tensor:
        return self.preprocessed(self.problem.train.x[: self.batch_size])

    def backbone(self, backbone: Backbone) -> nn.Module:
        network = backbone.network(self.problem.task.signature)
        return network if isinstance(network, Blueprint) else self.checked(network, f"The backbone {backbone.name}")

    def checked(self, network: nn.Module, name: str) -> nn.Module:
        signature, example = self.problem.task.signature, self.example()[:2]
        expected = (len(example), signature.outputs, *(signature.size if signature.dense else ()))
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
        return Trainer(model, self.problem.task, updates, steps, self.hardware, one_at_random)

    def score(self, model: Predictor, split: Split) -> Scores:
        return score(model, self.problem.task, split, self.device)

    @property
    def device(self) -> torch.device:
        return self.hardware.device
