"""Run comparisons on real data: python benchmarks/quality.py SUITE DATA_FOLDER [--only TEXT] [--jobs N]

A suite is a YAML file beside this one. Each of its entries is one `nasx run` for each seed, in a process of its own.
Prints one JSON line for each run. With --develop, a quarter of the training data stands in for the test data.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import yaml

from nasx.data.settings import TaskSettings
from nasx.data.sources import read_data


def without_test_data(source: Path, out: Path) -> list:
    data, arrays = read_data(source, TaskSettings()), {}
    test, train = np.split(np.random.default_rng(0).permutation(len(data.train)), [len(data.train) // 4])
    for part, samples in {
        "train": data.train.read(train),
        "test": data.train.read(test),
        "val": data.validation,
    }.items():
        columns = {key: getattr(samples, key, None) for key in ("x", "y", "groups", "lengths")}
        arrays |= {f"{key}_{part}": values[:] for key, values in columns.items() if values is not None}
    np.savez(out, **arrays)
    return [out, *(f"task.{key}={value}" for key in ("kind", "channels") if (value := getattr(data, key)))]


def measure(entry: dict, seed: int, options: argparse.Namespace, folder: Path) -> None:
    name = f"{entry['name']} seed {seed}"
    out = folder / name.replace(" ", "-")
    nasx = [sys.executable, "-m", "nasx"]
    source = options.data / entry["data"]
    data = without_test_data(source, Path(f"{out}.npz")) if options.develop else [source]
    command = [*nasx, "run", *data, "--seed", str(seed), "--out", out]
    environment = os.environ | {"OMP_NUM_THREADS": str(options.threads)}
    started = time.monotonic()
    done = subprocess.run(
        [*command, *entry["arguments"].format(data=options.data).split(), *options.set],
        env=environment,
        capture_output=True,
        text=True,
    )
    result = {
        "name": entry["name"],
        "seed": seed,
        "threads": options.threads,
        "seconds": round(time.monotonic() - started),
    }
    if done.returncode:
        result["error"] = done.stderr[-1000:]
    else:
        record = json.loads((out / "run.json").read_text())
        result |= {key: record[key] for key in ("steps", "tuned", "winner", "members", "scores")}
        result["interval"] = (record["assessment"] or {}).get("interval")
        if "cell" in (details := record["searches"][0]["details"] if record["searches"] else {}):
            epochs = map(json.loads, (out / "metrics.jsonl").read_text().splitlines())
            result |= details | {"entropy": [round(epoch["entropy"], 4) for epoch in epochs if "entropy" in epoch]}
            del result["scores"]
    print(json.dumps(result), flush=True)
    if options.results and not done.returncode:
        with options.results.open("a", encoding="utf-8") as file:
            print(json.dumps(result), file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite")
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="", help="run the entries whose name matches this pattern")
    parser.add_argument("--seeds", type=int, nargs="*", help="in place of the entries' own")
    parser.add_argument("--develop", action="store_true")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    parser.add_argument("--threads", type=int, default=2, help="threads for each run")
    parser.add_argument("--keep", type=Path, help="a folder to keep the runs in")
    parser.add_argument("--results", type=Path, help="a file to add the lines to; the runs that it has are skipped")
    parser.add_argument("--set", nargs="*", default=[], help="settings for every run")
    options = parser.parse_args()
    entries = yaml.safe_load(Path(__file__).with_name(f"{options.suite}.yaml").read_text())
    entries = [
        entry | {"name": f"{entry['name']} {method}".strip(), "arguments": f"{entry['arguments']} {more}"}
        for entry in entries
        for method, more in entry.get("methods", {"": ""}).items()
    ]
    chosen = [entry for entry in entries if re.search(options.only, entry["name"])]
    runs = [(entry, seed) for entry in chosen for seed in options.seeds or entry.get("seeds", [0])]
    if options.results and options.results.exists():
        lines = map(json.loads, options.results.read_text(encoding="utf-8").splitlines())
        done = {(line["name"], line["seed"], line["threads"]) for line in lines}
        runs = [(entry, seed) for entry, seed in runs if (entry["name"], seed, options.threads) not in done]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(lambda run: measure(*run, options, options.keep or Path(scratch)), runs))


if __name__ == "__main__":
    main()
