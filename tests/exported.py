import functools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from standalone import outputs_and_labels

from nasx.exports.export import FORMATS


@functools.cache
def process_without_nasx():
    """One for all tests, since importing torch takes seconds."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def assert_exports_match(run, x):
    """Every format, loaded in a process without nasx, predicts what the run does."""
    folder = Path("exported").resolve()
    for format in FORMATS:
        run.export(folder, format)
    outputs, labels = process_without_nasx().submit(outputs_and_labels, folder, np.asarray(x)).result()
    assert labels == [run.labels] * 3
    continuous = run.task.targets == "continuous"
    expected = run.predict(x) if continuous else run.predict_proba(x)
    for format in FORMATS:
        np.testing.assert_allclose(outputs[format], expected, atol=1e-4 * max(1, np.abs(expected).max()), rtol=0)
    assert continuous or (outputs["decisions"] == run.predict(x)).mean() > 0.99
    return (folder / "model.py").read_text(encoding="utf-8")
