"""Write a small run of each space in today's format: python tests/stored_runs.py

Those of a released format are never written again. Every later release has to open them.
"""

import shutil
from pathlib import Path

import numpy as np

import nasx
from nasx.pipeline.folder import FORMAT

ROOT = Path(__file__).with_name("stored")
X = np.sin(np.arange(32 * 2 * 12).reshape(32, 2, 12) ** 1.5)
TCN = {"backbone": {"name": "tcn", "blocks": 1, "width": 3, "kernel_size": 3}, "tune.trials": 0}
CELLS = {"backbone": {"cells": 3, "channels": 2}, "space.partial": 1, "search.steps": 1, "tune.trials": 0}
RUNS = {
    "dash": {"backbone.width": 2, "search.steps": 1, "race.steps": 1, "race.finalists": ["folded"]},
    "none": TCN | {"space": "none"},
    "xd": TCN | {"space": "xd"},
    "darts-ops": TCN | {"space": "darts-ops"},
    "darts": CELLS | {"space": "darts"},
    "nb201": CELLS | {"space": "nb201"},
    "1shot1": CELLS | {"space": "1shot1-1"},
}

if __name__ == "__main__":
    for name, settings in RUNS.items():
        shutil.rmtree(out := ROOT / f"format-{FORMAT}" / name, ignore_errors=True)
        run = nasx.run(
            (X, np.array(["a", "b"] * 16)), out=out, quiet=True, device="cpu", train={"steps": 2}, **settings
        )
        np.save(out / "expected.npy", run.predict_proba(X))
        (out / ".lock").unlink(missing_ok=True)
