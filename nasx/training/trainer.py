"""The training loop. Retraining, single-level search and bilevel search differ only in their updates."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from nasx.core.errors import NasxError
from nasx.core.outputs import WithAuxiliary
from nasx.core.progress import scheduled
from nasx.tasks.losses import counted, mean_loss
from nasx.tasks.predictor import Predictor
from nasx.tasks.task import Task
from nasx.training.averaging import Average
from nasx.training.batches import Batches
from nasx.training.hardware import Hardware
from nasx.training.optimizers import Learner
from nasx.training.pieces import activation_bytes, is_out_of_memory, planned_pieces
from nasx.training.settings import Recipe
from nasx.training.watching import Watcher

# Asking makes a GPU finish its work, but an epoch may take hours.
_CHECKED_EVERY = 200


class Diverged(NasxError):
    def __init__(self, step: int) -> None:
        super().__init__(f"The loss stopped being finite by step {step}.")


@dataclass(frozen=True)
class Update:
    """One forward and backward pass on a batch of its own, which moves its learners."""

    batches: Batches
    learners: tuple[Learner, ...]
    recipe: Recipe


class Trainer:
    """A step takes each update in turn, or one of them at random. The last one taken gives the reported loss.

    All randomness is seeded anew by the step, so a checkpoint need not hold any.
    """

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
        self.scaler = torch.GradScaler(hardware.device.type, enabled=hardware.precision == "float16")
        self.step, self.one_at_random = 0, one_at_random
        self.watcher: Watcher | None = None
        span = updates[-1].recipe.average
        self.average = Average(model, span, steps) if span else None
        self.pieces = 0
        """How many pieces a batch is split into, once that is known."""
        self._losses = torch.zeros((), device=hardware.device)
        self._scheduled = scheduled(model)
        self._shared = torch.Generator()
        self._priors = (
            torch.tensor(task.frequencies, device=hardware.device)
            .log()
            .view(-1, *[1] * task.signature.dims * task.dense)
        )
        hardware.team.share_state(model)

    @property
    def steps_per_epoch(self) -> int:
        return self.updates[-1].batches.per_epoch

    def run(self) -> Iterator[float | None]:
        """Train to the end. After each step, yield the mean loss if it ended an epoch, or else None."""
        self.model.train()
        while self.step < self.steps:
            due = [update for update in self.updates if self._active(update)]
            if self.one_at_random:
                self._shared.manual_seed(self._seed(due[0], -1))
                due = [due[int(torch.randint(len(due), (), generator=self._shared))]]
            self._losses += [self._take(update) for update in due][-1]
            self.step += 1
            if self.step % _CHECKED_EVERY == 0 and not self._losses.isfinite():
                raise Diverged(self.step)
            if self.average:
                self.average.after(self.step)
            yield self._close_epoch() if self.step % self.steps_per_epoch == 0 or self.step == self.steps else None
        for module in self._scheduled:
            module.generator = None

    def rehearse(self) -> None:
        """Take each update, to turn what would stop the training into a message."""
        self.model.train()
        for update in filter(self._active, self.updates):
            try:
                self._take(update)
            except NasxError:
                raise
            except (RuntimeError, ValueError) as error:
                raise NasxError(f"A training step fails with batch_size={update.batches.size}: {error}") from error

    def step_bytes(self) -> int:
        """Activations, and the weights with their gradients, moments and average."""
        x = self.model.preprocess(self.updates[-1].batches[0][0].to(self.hardware.device))
        return activation_bytes(self.model.network, x) + 5 * sum(p.nbytes for p in self.model.parameters())

    def _active(self, update: Update) -> list[Learner]:
        return [learner for learner in update.learners if self.step >= learner.start * self.steps]

    def _seed(self, update: Update, stream: int) -> int:
        return hash((update.batches.seed, self.step, 2 + stream)) % 2**32

    def _take(self, update: Update) -> Tensor:
        for module in self._scheduled:
            module.progress, module.generator = self.step / self.steps, self._shared
        learners, team = self._active(update), self.hardware.team
        parameters = [p for learner in learners for p in learner.parameters]
        x, y = (part.to(self.hardware.device, non_blocking=True) for part in update.batches[self.step])
        self.pieces = self.pieces or planned_pieces(self.model.network, self.model.preprocess(x))
        while (loss := self._gradients(update, parameters, x, y)) is None:
            self.model.zero_grad()
            self.pieces *= 2
        if team.size > 1:
            team.average([loss, *(p.grad for p in parameters if p.grad is not None)], counted(self.task, y))
        for learner in learners:
            self.scaler.unscale_(learner.optimizer)
            if learner.adjust_gradients:
                learner.adjust_gradients()
        if clip := update.recipe.clip:
            nn.utils.clip_grad_norm_([p for one in learners if one.clipped for p in one.parameters], clip)
        for learner in learners:
            learner.set_rate(self.step, self.steps, self.watcher.rate if self.watcher else 1)
            # Loss scaling would ask the GPU whether the gradient is finite, which such an optimizer sees for itself.
            learner.optimizer.step() if learner.skips_overflows else self.scaler.step(learner.optimizer)
            learner.optimizer.zero_grad()
        self.scaler.update()
        return loss

    def _gradients(self, update: Update, parameters: list[nn.Parameter], x: Tensor, y: Tensor) -> Tensor | None:
        """Returns the loss, or None if memory ran out and smaller pieces may yet fit."""
        self.hardware.reseed(self._seed(update, 1 + self.hardware.team.rank))
        recipe, pieces, losses = update.recipe, min(self.pieces, len(x)), []
        try:
            x, y = recipe.augment(self.model.preprocess(x), y)
            for inputs, targets in zip(x.tensor_split(pieces), y.tensor_split(pieces), strict=True):
                # Every piece, in every process, draws the same architecture.
                self._shared.manual_seed(self._seed(update, 0))
                with self.hardware.products():
                    loss = self._loss(inputs, targets, recipe)
                    if pieces > 1:
                        loss = loss * counted(self.task, targets) / counted(self.task, y).clamp_min(1)
                    self.scaler.scale(loss if recipe.loss_scale == 1 else loss * recipe.loss_scale).backward(
                        inputs=parameters
                    )
                losses.append(loss.detach())
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            if pieces == len(x):
                raise NasxError(
                    "Even one sample is too large for the memory here. Use a smaller backbone or smaller inputs."
                ) from None
            return None
        return sum(losses[1:], losses[0])

    def _loss(self, x: Tensor, y: Tensor, recipe: Recipe) -> Tensor:
        x, targets = recipe.augment.blended(x, y)
        with self.hardware.autocast():
            outputs = self.model.network(x)
        heads = (
            [(outputs.outputs, 1), (outputs.auxiliary, outputs.weight)]
            if isinstance(outputs, WithAuxiliary)
            else [(outputs, 1)]
        )
        losses = []
        for (head, weight), (target, share) in itertools.product(heads, targets):
            # With the classes' sizes added to its logits, the network need not learn them, and so leaves them out.
            loss = mean_loss(
                self.task,
                head + recipe.balance * self._priors if recipe.balance else head,
                target,
                recipe.label_smoothing,
            )
            losses.append(loss if weight * share == 1 else weight * share * loss)
        return sum(losses[1:], losses[0])

    def _close_epoch(self) -> float:
        loss = float(self._losses) / ((self.step - 1) % self.steps_per_epoch + 1)
        if not math.isfinite(loss) or (self.step == self.steps and not self.is_sound()):
            raise Diverged(self.step)
        self._losses.zero_()
        if self.watcher:
            self.watcher.close_epoch(self.model, self.step / self.steps)
        return loss

    def is_sound(self) -> bool:
        """Whether this state is worth keeping."""
        return all(values.isfinite().all() for values in (self._losses, *self.model.parameters()))

    def state(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "pieces": self.pieces,
            "losses": self._losses,
            "model": self.model.state_dict(),
            "optimizers": [learner.optimizer.state_dict() for update in self.updates for learner in update.learners],
            "scaler": self.scaler.state_dict(),
            "average": self.average and self.average.means,
            "watcher": self.watcher and self.watcher.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.step, self.pieces = state["step"], state["pieces"]
        self._losses.copy_(state["losses"])
        self.model.load_state_dict(state["model"])
        learners = (learner for update in self.updates for learner in update.learners)
        for learner, saved in zip(learners, state["optimizers"], strict=True):
            learner.optimizer.load_state_dict(saved)
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
        if self.average:
            self.average.restore(state["average"])
        if self.watcher:
            self.watcher.restore(state["watcher"])
