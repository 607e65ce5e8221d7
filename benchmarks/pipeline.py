"""Whole runs beside the same runs on the baselines: python benchmarks/pipeline.py [DATA_FOLDER] [--device cuda]

The baselines are the published DASH for the search, and torch.nn for tuning and training. Both sides take the same
steps, in the proportions of a run without a budget, and train the network that nasx found, since rounding can tip a
short search to another. Trials run one after another. Without a folder, the data is noise of the same shapes.
It also prints the share of a step that is spent outside forward, backward and optimizer.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from baselines import published_dash
from measuring import print_header, print_row

import nasx
from nasx.ops.aggregated import AggregatedConv
from nasx.ops.replay.recording import eager
from nasx.pipeline import budget, pipeline
from nasx.pipeline.journal import Journal
from nasx.stages.workbench import Workbench
from nasx.training.trainer import Trainer

# The shape and classes, how many steps stand for an epoch, and settings. The published search of full convolutions on
# images needs more than 20 GB, so there both sides search depthwise, as the authors do.
DATA = {
    "ECG2017": ((1, 900), 4, 5, {}),
    "Crop": ((1, 46), 24, 5, {}),
    "CIFAR10_subset": ((3, 32, 32), 10, 0.2, {"space.depthwise": True}),
}
GPU_EPOCH = 10


def run(name, options, epoch):
    shape, classes, _, settings = DATA[name]
    random = np.random.default_rng(0)
    noise = random.standard_normal((2000, *shape), np.float32), np.arange(2000) % classes
    steps = {f"{stage}.steps": round(budget.DEFAULT_EPOCHS[stage] * epoch) for stage in ("search", "tune", "train")}
    with tempfile.TemporaryDirectory() as out, mock.patch.object(budget, "seconds_per_step", lambda *_: 1):
        data = options.data / name if options.data else noise
        return nasx.run(
            data, out=out, quiet=True, backbone="wrn", device=options.device, workers=1, **steps, **settings
        ).record


def seconds_by_stage(record):
    return [
        sum(s for name, s in record.seconds.items() if name.startswith(stage)) for stage in ("search", "tune", "train")
    ]


def overhead(name, options):
    """Timers around the loop, and around what it is there to call."""
    spent, depth = {"loop": 0, "work": 0}, []

    def timed(owner, attribute, account):
        function = getattr(owner, attribute)

        def wrapper(*arguments, **keywords):
            began = time.perf_counter()
            depth.extend([1] * (account == "loop"))
            result = function(*arguments, **keywords)
            spent[account] += (time.perf_counter() - began) * bool(depth)
            del depth[: account == "loop"]
            return result

        return mock.patch.object(owner, attribute, wrapper)

    work = [
        (Trainer, "_loss"),
        (torch.Tensor, "backward"),
        (torch.GradScaler, "step"),
        (nasx.ExponentiatedGradient, "step"),
    ]
    with ExitStack() as patches:
        for owner, attribute, account in [(Journal, "fit", "loop"), *((*own, "work") for own in work)]:
            patches.enter_context(timed(owner, attribute, account))
        run(name, options, max(1, 2 * DATA[name][2]))
    return 1 - spent["work"] / spent["loop"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    print_header("Data", "Steps", "Baseline: search + tuning + training, s", "nasx, s", "Ratio", "Loop's share")
    for name, (_, _, epoch, _) in DATA.items():
        epoch = epoch if options.device == "cpu" else GPU_EPOCH
        ours = run(name, options, epoch)
        with (
            eager(),
            mock.patch.object(AggregatedConv, "forward", published_dash),
            mock.patch.object(Workbench, "accelerated", lambda bench, network: network.to(bench.device)),
            mock.patch.object(pipeline, "outcome", return_value=(ours.searches[0].architecture, {})),
        ):
            theirs = run(name, options, epoch)
        times = [seconds_by_stage(record) for record in (theirs, ours)]
        print_row(
            name,
            "{search} + 3 x {tune} + {train}".format(**ours.steps),
            *(" + ".join(f"{seconds:.1f}" for seconds in own) for own in times),
            f"{sum(times[0]) / sum(times[1]):.1f}x",
            f"{overhead(name, options):.1%}" if options.device == "cpu" else "",
        )


if __name__ == "__main__":
    main()
