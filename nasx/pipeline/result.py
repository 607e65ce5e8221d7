"""A finished run."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_model

from nasx.backbones.catalog import parse_backbone
from nasx.core.ensemble import joined
from nasx.core.errors import NasxError
from nasx.data.padding import with_lengths
from nasx.data.samples import Samples
from nasx.data.sources import read_inputs
from nasx.data.survey import check_finite
from nasx.exports.export import export
from nasx.pipeline.config import Config
from nasx.pipeline.folder import RunFolder
from nasx.pipeline.trust import is_trusted, outside_code
from nasx.spaces.catalog import build
from nasx.surgery.acceleration import accelerated, by_estimate
from nasx.surgery.folding import fold
from nasx.tasks.predictor import Predictor, decide
from nasx.training.evaluation import Scores, inference_batch, predicting
from nasx.training.hardware import Hardware


def load(path: str | Path, *, trust: bool = False, device: str = "auto") -> "Run":
    """Open a finished run. `trust` allows importing a backbone that somebody else's run names."""
    return Run(RunFolder(Path(path)), trust=trust, device=device)


class Run:
    def __init__(self, folder: RunFolder, *, trust: bool = False, device: str = "auto") -> None:
        self.path, self.record = folder.path, folder.read_record()
        if not self.record.finished:
            raise NasxError(f"The run in {self.path} is unfinished. Repeat the command that began it to resume it.")
        self.task, self.architecture = self.record.task, folder.read_architecture()
        self.config = Config.parse(self.record.request)
        self._folder, self._trust, self._device = folder, trust, device

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r}, scores={self.scores})"

    @property
    def scores(self) -> dict[str, Scores]:
        """The model's metrics on each split that it was not trained on."""
        return self.record.scores

    @property
    def labels(self) -> list[Any] | None:
        """The class behind each of predict_proba's columns."""
        return list(self.task.labels) if self.task.labels else None

    @cached_property
    def model(self) -> Predictor:
        """Raw float32 inputs to probabilities or targets, on the CPU. `model.network` is the network alone."""
        backbone, signature = parse_backbone(self.record.backbone), self.task.signature
        code = outside_code(backbone, self.architecture)
        if not self._trust and not is_trusted(self.record.id, code):
            raise NasxError(
                f"Opening {self.path} would run code that it names: {', '.join(code)}. "
                "If you trust it, add --trust, or trust=True in Python."
            )
        with torch.random.fork_rng([]):
            example = torch.zeros(2, signature.channels, *signature.size)
            members = [
                build(self.architecture, backbone.network(signature), example) for _ in range(self.record.members)
            ]
            model = Predictor(self.task, joined(members))
        try:
            load_model(model, self._folder.weights)
        except (OSError, SafetensorError, RuntimeError) as error:
            raise NasxError(f"Cannot load {self._folder.weights} into the run's network: {error}") from None
        return model.eval()

    def predict(self, x: Any) -> np.ndarray:
        """Labels, or targets in their own units, shaped like the y that was trained on."""
        return np.concatenate(list(self.stream(self.read(x)[0])))

    def predict_proba(self, x: Any) -> np.ndarray:
        return np.concatenate(list(self.stream(self.read(x)[0], probabilities=True)))

    def read(self, x: Any) -> tuple[Samples, list[str] | None]:
        """Inputs in any form that `run` takes, and the file of each if they come from a folder."""
        samples, files = read_inputs(x, self.config.task, self.task.form)
        self.task.check_shape(samples.x, "x")
        if self.task.ragged:
            samples = with_lengths(samples, self.task.time_axis or 1, expected=True)
        self.task.check_lengths(samples)
        return samples, files

    def stream(self, samples: Samples, probabilities: bool = False) -> Iterator[np.ndarray]:
        """The predictions for what `read` gave, a batch at a time."""
        if probabilities and self.task.targets == "continuous":
            raise NasxError(f"This {self.task.kind} task has no probabilities. Use predict.")
        model, device = self._working_model
        step = inference_batch(self.task.signature, device)
        for start in range(0, len(samples), step):
            batch = samples.read(slice(start, start + step))
            check_finite(batch.x[:], "x", start)
            with predicting(model):
                outputs = model(self.task.raw_inputs(batch).to(device)).cpu().numpy()
            yield outputs if probabilities else decide(self.task, outputs)

    def export(self, path: str | Path, format: str | None = None) -> float:
        """Write the model as onnx, pt2 or python. Returns its largest difference from this run's predictions."""
        predict = self.predict if self.task.targets == "continuous" else self.predict_proba
        return export(self._folded(), self.task, Path(path), format, predict)

    def report(self, path: str | Path | None = None) -> Path:
        """Write one HTML file that needs no network, by default report.html in the run's folder."""
        from nasx.report.page import write_report

        return write_report(self.record, self._folder, self._folded().network, Path(path or self.path / "report.html"))

    def _folded(self) -> Predictor:
        return Predictor(self.task, fold(self.model.network)).eval()

    @cached_property
    def _working_model(self) -> tuple[Predictor, torch.device]:
        device, signature = Hardware.choose(self._device).device, self.task.signature
        model = self._folded().to(device)
        # Transforms would let rounding errors from later steps into a causal prediction.
        if not signature.causal:
            example = torch.zeros(2, signature.channels, *signature.size, device=device)
            model.network = accelerated(model.network, example, by_estimate, inference_batch(signature, device))
        return model, device
