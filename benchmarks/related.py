"""ARUBA, FedEx and feature-map selection: python benchmarks/related.py aruba|fedex|features DATA_FOLDER [--develop]

Prints a JSON line for each measurement. With --develop, ARUBA is scored on training data alone.
"""

import argparse
import itertools
import json
import tempfile
from pathlib import Path

import numpy as np
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

import nasx
from nasx.pipeline.request import parse_assignments

SHOTS, UNSEEN = 2, 5
NETWORK = {"space": "none", "backbone.width": 16, "backbone.growth": 2, "device": "cpu", "quiet": True}


def say(**values):
    print(json.dumps(values), flush=True)


def of_each_class(labels, count, random):
    return np.concatenate([random.permutation(np.flatnonzero(labels == label))[:count] for label in np.unique(labels)])


def aruba(options, seed, out):
    """Learn from 12 subjects. Each of the other 5 then gives two labelled windows of each gesture."""
    data, random = dict(np.load(options.data / "MyoArmband/myo_armband.npz")), np.random.default_rng(seed)
    x, y, subjects = data["x_train"], data["y_train"], data["subject_train"]
    unseen = random.permutation(np.unique(subjects))[:UNSEEN]
    seen, part = ~np.isin(subjects, unseen), "train" if options.develop else "test"
    tasks = []
    for subject in unseen:
        own, held = np.flatnonzero(subjects == subject), data[f"subject_{part}"] == subject
        few = own[of_each_class(y[own], SHOTS, random)]
        tasks.append(((x[few], y[few]), (data[f"x_{part}"][held], data[f"y_{part}"][held])))
    methods = {}
    for name, rates in {"Reptile": "fixed", "ARUBA": "coordinates"}.items():
        settings = NETWORK | {"seed": seed, "meta.rates": rates} | parse_assignments(options.set)
        prior = nasx.meta((x[seen], y[seen], subjects[seen]), out=out / name, **settings)
        methods[name] = {"start.run": prior.path, "quiet": True, "device": "cpu"}
    scratch = {"backbone": prior.record.backbone, "tune.trials": 0, "train.steps": 100, "train.use_validation": True}
    methods["From scratch"] = NETWORK | scratch | {"task.kind": "classification", "batch_size": 14}
    for name, settings in methods.items():
        runs = (nasx.run(*task, out=out / f"{name} {n}", seed=seed, **settings) for n, task in enumerate(tasks))
        say(
            method=name,
            seed=seed,
            error=round(100 - 100 * np.mean([run.scores["test"]["accuracy"] for run in runs]), 2),
        )


def fedex(options, seed, out):
    """The 17 subjects are clients with 20 windows of each gesture."""
    data, random = dict(np.load(options.data / "MyoArmband/myo_armband.npz")), np.random.default_rng(seed)
    rows = of_each_class(7 * data["subject_train"] + data["y_train"], 20, random)
    data |= {key: values[rows] for key, values in data.items() if key.endswith("_train")}
    for objective, (name, count) in itertools.product(
        ("global", "personalised"), {"Successive halving": 1, "FedEx": 27}.items()
    ):
        federation = {"rounds": 120, "final_rounds": 40, "clients": 4, "candidates": count, "objective": objective}
        run = nasx.federate(data, out=out / f"{name} {objective}", seed=seed, federation=federation, **NETWORK)
        accuracy = run.scores["test" if objective == "global" else "personalised test"]["accuracy"]
        say(method=name, objective=objective, seed=seed, error=round(100 - 100 * accuracy, 2))


def features(options, seed, out):
    """32 random Fourier maps of 1,000 features. Each method gets five solves to choose by, and one to be scored."""
    data, random = np.load(options.data / "CIFAR10_subset/cifar10_subset.npz"), np.random.default_rng(seed)
    x, test = (data[key].reshape(len(data[key]), -1).astype(np.float32) / 255 for key in ("x_train", "x_test"))
    scalers, y = ["passthrough", StandardScaler(), Normalizer()], data["y_train"]
    maps = [
        make_pipeline(
            scalers[random.integers(3)],
            RBFSampler(gamma=10 ** random.uniform(-5, 1), n_components=1000, random_state=seed),
        )
        for _ in range(32)
    ]
    train, held = train_test_split(np.arange(len(y)), test_size=0.25, stratify=y, random_state=seed)
    tried = [make_pipeline(own, RidgeClassifier()) for own in maps[:5]]
    best = max(tried, key=lambda model: model.fit(x[train], y[train]).score(x[held], y[held]))
    for name, model in {
        "Random search": best,
        "Algorithm 25": nasx.FeatureMapSearch(RidgeClassifier(), maps, random_state=seed),
        "Its fast form": nasx.FeatureMapSearch(
            RidgeClassifier(), maps, fast="rbfsampler__n_components", random_state=seed
        ),
    }.items():
        say(method=name, seed=seed, error=round(100 - 100 * model.fit(x, y).score(test, data["y_test"]), 2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("comparison", choices=["aruba", "fedex", "features"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--develop", action="store_true")
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--set", nargs="*", default=[], help="settings for nasx.meta")
    options = parser.parse_args()
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            globals()[options.comparison](options, seed, Path(folder))
