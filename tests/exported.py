import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from nasx.exports.export import FORMATS


def assert_exports_match(run, x):
    """Every format, loaded in a process without nasx, predicts what the run does."""
    folder = Path("exported")
    for format in FORMATS:
        run.export(folder, format)
    np.save(folder / "x.npy", x)
    script = Path(__file__).with_name("standalone.py")
    printed = subprocess.run([sys.executable, script, folder], check=True, stdout=subprocess.PIPE).stdout
    assert json.loads(printed) == [run.labels] * 3
    outputs, continuous = np.load(folder / "outputs.npz"), run.task.targets == "continuous"
    expected = run.predict(x) if continuous else run.predict_proba(x)
    for format in FORMATS:
        np.testing.assert_allclose(outputs[format], expected, atol=1e-4 * max(1, np.abs(expected).max()), rtol=0)
    assert continuous or (outputs["decisions"] == run.predict(x)).mean() > 0.99
    return (folder / "model.py").read_text(encoding="utf-8")
