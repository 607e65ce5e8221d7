"""The default run in one process and with its workers, at equal steps: python benchmarks/workers.py

The data is noise. The times are those of the whole call, with its search, race and an ensemble of two.
"""

import tempfile
import time

import numpy as np
from measuring import print_header, print_row

import nasx

# A sample's shape, and the steps of a race's first round. The other stages are in a budget's proportions.
SHAPES = {(1, 60): 40, (6, 700): 12, (3, 28, 28): 6}


def seconds(data, steps, workers):
    lengths = {"search.steps": 2 * steps, "race.steps": steps, "train.steps": 26 * steps, "train.members": 2}
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        nasx.run(data, out=out, quiet=True, device="cpu", workers=workers, **lengths)
        return time.perf_counter() - began


def main():
    print_header("Sample", "Steps of a member", "One process, s", "Workers, s", "Ratio")
    for shape, steps in SHAPES.items():
        data = np.random.default_rng(0).standard_normal((2000, *shape), np.float32), np.arange(2000) % 10
        alone, together = (seconds(data, steps, workers) for workers in (1, "auto"))
        print_row(
            " x ".join(map(str, shape)), 26 * steps, f"{alone:.1f}", f"{together:.1f}", f"{alone / together:.2f}x"
        )


if __name__ == "__main__":
    main()
