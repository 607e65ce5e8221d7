"""What the stages share: the problem, the hardware, and networks made for them."""

import zlib
from contextlib import AbstractContextManager
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from nasx.backbones.backbone import Backbone
from nasx.core.errors import NasxError
from nasx.surgery.causality import is_causal
from nasx.surgery.sites import try_on
from nasx.tasks.predictor import Predictor, Preprocess
from nasx.tasks.problem import Problem, Split
from nasx.training.batches import Batches
from nasx.training.evaluation import Scores, score
from nasx.training.hardware import Hardware
from nasx.training.trainer import Trainer, Update


@dataclass(frozen=True)
class Workbench:
    problem: Problem
    hardware: Hardware
    batch_size: int
    seed: int

    def seeded(self, purpose: str) -> AbstractContextManager[None]:
        """Each stage has its own stream, so that neither timing nor resuming changes what another draws."""
        return self.hardware.seeded(self._seed_for(purpose))

    def batches(self, split: Split, subsample: float, purpose: str) -> Batches:
        return Batches(self.hardware.hold(split), self.batch_size, subsample, self._seed_for(purpose))

    def _seed_for(self, purpose: str) -> int:
        return zlib.crc32(f"{purpose} {self.seed}".encode())

    def example(self) -> Tensor:
        return Preprocess(self.problem.task)(self.problem.train.x[: self.batch_size])

    def backbone(self, backbone: Backbone) -> nn.Module:
        return self.checked(backbone.network(self.problem.task.signature), f"The backbone {backbone.name}")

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

    def trainer(self, network: nn.Module, updates: tuple[Update, ...], steps: int) -> Trainer:
        model = Predictor(self.problem.task, network).to(self.device)
        return Trainer(model, self.problem.task, updates, steps, self.hardware)

    def score(self, model: Predictor, split: Split) -> Scores:
        return score(model, self.problem.task, split, self.device)

    @property
    def device(self) -> torch.device:
        return self.hardware.device
