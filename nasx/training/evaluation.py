"""Running a trained model over many samples, and scoring it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import nn

from nasx.surgery.sites import evaluating
from nasx.tasks.metrics import METRICS, Outcome, reported_metrics
from nasx.tasks.predictor import Predictor
from nasx.tasks.problem import Split
from nasx.tasks.task import Task

Scores = dict[str, float | None]


def inference_batch(size: Sequence[int]) -> int:
    return max(1, min(1024, 2**16 // math.prod(size)))


@contextmanager
def predicting(model: nn.Module) -> Iterator[None]:
    """Evaluation in true float32, which a GPU would round more coarsely than an export does."""
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    before, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
    try:
        with evaluating(model):
            yield
    finally:
        convolutions.fp32_precision = before


def score(model: Predictor, task: Task, split: Split, device: torch.device) -> Scores:
    """The task's metric, then the others that suit it. One that is undefined on this split is None."""
    assert split.truth is not None
    with predicting(model):
        batches = split.x.split(inference_batch(task.signature.size))
        outputs = (model.network(model.preprocess(x.to(device))) for x in batches)
        predicted = torch.cat([model.read_out.values(part.double()).cpu() for part in outputs])
    names = dict.fromkeys([task.metric, *reported_metrics(task.kind, task.targets)])
    if not predicted.isfinite().all():
        return names
    outcome = Outcome(predicted.numpy(), split.truth.numpy(), task.targets)
    values = {name: float(METRICS[name].compute(outcome)) for name in names}
    return {name: value if math.isfinite(value) else None for name, value in values.items()}


def error_of(scores: Scores, task: Task) -> float:
    """The task's metric, turned so that lower is better."""
    value = scores[task.metric]
    return math.inf if value is None else -value if METRICS[task.metric].higher_is_better else value
