"""The training loop. Retraining, single-level search and bilevel search differ only in their updates."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from nasx.core.errors import NasxError
from nasx.core.outputs import WithAuxiliary
from nasx.core.progress import Scheduled
from nasx.tasks.predictor import Predictor
from nasx.tasks.task import Task
from nasx.training.batches import Batches
from nasx.training.hardware import Hardware
from nasx.training.optimizers import Learner
from nasx.training.settings import Recipe


class Diverged(NasxError):
    """The loss is no longer a number."""


@dataclass(frozen=True)
class Update:
    """One forward and backward pass on a batch of its own, which moves its learners."""

    batches: Batches
    learners: tuple[Learner, ...]
    recipe: Recipe


class Trainer:
    """A step takes each update in turn, or one of them at random. The last one taken gives the reported loss."""

    def __init__(
        self,
        model: Predictor,
        task: Task,
        updates: tuple[Update, ...],
        steps: int,
        hardware: Hardware,
        one_at_random: bool = False,
    ):
        self.model, self.task, self.updates, self.steps, self.hardware = model, task, updates, steps, hardware
        self.scaler = torch.GradScaler(hardware.device.type, enabled=hardware.dtype == torch.float16)
        self.step, self.one_at_random = 0, one_at_random
        self._losses = torch.zeros((), device=hardware.device)

    @property
    def steps_per_epoch(self) -> int:
        return self.updates[-1].batches.per_epoch

    def run(self) -> Iterator[float | None]:
        """Train to the end. After each step, yield the mean loss if it ended an epoch, or else None."""
        self.model.train()
        scheduled = [module for module in self.model.modules() if isinstance(module, Scheduled)]
        while self.step < self.steps:
            for module in scheduled:
                module.progress = self.step / self.steps
            due = [update for update in self.updates if self._active(update)]
            if self.one_at_random:
                due = [due[int(torch.randint(len(due), ()))]]
            self._losses += [self._take(update) for update in due][-1]
            self.step += 1
            yield self._close_epoch() if self.step % self.steps_per_epoch == 0 or self.step == self.steps else None

    def rehearse(self) -> None:
        """Take one update, to turn what would stop the training into a message."""
        try:
            self.model.train()
            self._take(self.updates[-1])
        except (RuntimeError, ValueError) as error:
            size = self.updates[-1].batches.size
            raise NasxError(f"A training step fails with batch_size={size}: {error}") from error

    def _active(self, update: Update) -> list[Learner]:
        return [learner for learner in update.learners if self.step >= learner.start * self.steps]

    def _take(self, update: Update) -> torch.Tensor:
        learners, recipe = self._active(update), update.recipe
        x, y = (part.to(self.hardware.device, non_blocking=True) for part in update.batches[self.step])
        with self.hardware.autocast():
            outputs = self.model.network(recipe.augment(self.model.preprocess(x)))
        heads = (
            [(outputs.outputs, 1), (outputs.auxiliary, outputs.weight)]
            if isinstance(outputs, WithAuxiliary)
            else [(outputs, 1)]
        )
        loss = torch.stack(
            [weight * self.task.loss_of(head, y, recipe.label_smoothing) for head, weight in heads]
        ).sum()
        self.scaler.scale(loss).backward(inputs=[p for learner in learners for p in learner.parameters])
        for learner in learners:
            self.scaler.unscale_(learner.optimizer)
            if learner.adjust_gradients:
                learner.adjust_gradients()
        if clip := update.recipe.clip:
            nn.utils.clip_grad_norm_([p for one in learners if one.clipped for p in one.parameters], clip)
        for learner in learners:
            learner.set_rate(self.step, self.steps)
            self.scaler.step(learner.optimizer)
            learner.optimizer.zero_grad()
        self.scaler.update()
        return loss.detach()

    def _close_epoch(self) -> float:
        self.check_finite()
        loss = float(self._losses) / ((self.step - 1) % self.steps_per_epoch + 1)
        self._losses.zero_()
        return loss

    def check_finite(self) -> None:
        if not self._losses.isfinite():
            raise Diverged(f"The loss stopped being finite by step {self.step}.")

    def state(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "losses": self._losses,
            "model": self.model.state_dict(),
            "optimizers": [learner.optimizer.state_dict() for update in self.updates for learner in update.learners],
            "scaler": self.scaler.state_dict(),
            "random": self.hardware.random_state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        self._losses.copy_(state["losses"])
        self.model.load_state_dict(state["model"])
        learners = (learner for update in self.updates for learner in update.learners)
        for learner, saved in zip(learners, state["optimizers"], strict=True):
            learner.optimizer.load_state_dict(saved)
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
        self.hardware.restore_random_state(state["random"])
