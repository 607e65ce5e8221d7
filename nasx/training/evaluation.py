"""Running a trained model over many samples, and scoring it."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from nasx.core.signature import Signature
from nasx.surgery.sites import evaluating
from nasx.tasks.metrics import METRICS, reported_metrics
from nasx.tasks.outcome import Arrays, Outcome
from nasx.tasks.predictor import Predictor
from nasx.tasks.split import Split
from nasx.tasks.task import Task
from nasx.training.hardware import Hardware, gpu_precision

Scores = dict[str, float | None]
Views = dict[Callable[[Outcome], Arrays], Arrays]


def inference_batch(signature: Signature, device: torch.device) -> int:
    """Activations that stay in a CPU's cache, or that keep a GPU busy."""
    values = 2**21 if device.type == "cpu" else 2**25
    widest = max(64, signature.channels, signature.outputs * signature.dense)
    return max(1, min(1024, values // (widest * math.prod(signature.size))))


@contextmanager
def predicting(model: nn.Module) -> Iterator[None]:
    """Evaluation in true float32, which a GPU would round more coarsely than an export does."""
    with gpu_precision("ieee"), evaluating(model):
        yield


def metric_names(task: Task) -> list[str]:
    return list(dict.fromkeys([task.metric, *task.also, *reported_metrics(task.kind, task.targets)]))


def score(model: Predictor, task: Task, split: Split, hardware: Hardware) -> Scores:
    """The task's metric, then the others that suit it. One that is undefined on this split is None."""
    return scores_from(gather_views(model, task, split, hardware), task)


def scores_from(views: Views | None, task: Task) -> Scores:
    values = {
        name: METRICS[name].finish(*views[METRICS[name].view]) if views else math.nan for name in metric_names(task)
    }
    return {name: float(value) if math.isfinite(value) else None for name, value in values.items()}


def gather_views(model: Predictor, task: Task, split: Split, hardware: Hardware) -> Views | None:
    """What the metrics need of every prediction, or None if one is not finite.

    A team shares out whole batches and joins them in order, so it gets exactly what one process would.
    """
    team, step, views = (
        hardware.team,
        inference_batch(task.signature, hardware.device),
        list(dict.fromkeys(METRICS[name].view for name in metric_names(task))),
    )
    team.share_state(model)
    own: dict[int, list[Arrays] | None] = {}
    with predicting(model):
        for start in range(team.rank * step, len(split), team.size * step):
            outcome = outcome_of(model, task, split, slice(start, start + step), hardware)
            own[start] = [view(outcome) for view in views] if np.isfinite(outcome.all_predicted).all() else None
    every = {start: batch for part in team.gathered(own) for start, batch in part.items()}
    if None in every.values():
        return None
    by_view = zip(*(every[start] or () for start in sorted(every)), strict=True)
    return {
        view: tuple(map(np.concatenate, zip(*batches, strict=True)))
        for view, batches in zip(views, by_view, strict=True)
    }


def outcome_of(model: Predictor, task: Task, split: Split, rows: slice | np.ndarray, hardware: Hardware) -> Outcome:
    samples = split.samples.read(rows)
    x, truth = task.raw_inputs(samples), task.true_values(samples)
    if task.kind == "next_step" and samples.lengths is not None:
        x, truth = x.narrow(task.time_axis or 1, 0, steps := int(samples.lengths.max())), truth[..., :steps]
    outputs = model.network(model.preprocess(x.to(hardware.device)))
    return Outcome(model.read_out.values(outputs.double()).cpu().numpy(), truth.numpy(), task.targets, samples.groups)


def error_of(scores: Scores | None, task: Task) -> float:
    """The task's metric, turned so that lower is better."""
    value = scores[task.metric] if scores else None
    return math.inf if value is None else -value if METRICS[task.metric].higher_is_better else value
