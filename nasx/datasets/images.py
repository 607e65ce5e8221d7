"""CIFAR, its permuted and spherical forms, and ImageNet-16-120."""

import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np

from nasx.core.unpickling import load_plain
from nasx.data.samples import Data, Samples
from nasx.datasets.holding_out import last_held_out
from nasx.datasets.shelf import NAS_BENCH_360, Shelf

TORONTO = "https://www.cs.toronto.edu/~kriz"
_IMAGENET16 = "https://drive.google.com/drive/folders/1T3UIyZXUhMmIuJLOBMIYKAsJknAtrrO4"


def _batches(name: str, paths: list[Path], labels: str, side: int, below: int | None = None) -> Samples:
    images, classes = [], []
    for path in paths:
        with path.open("rb") as file:
            batch = load_plain(file)
        kept = np.array(batch[labels]) < (below or np.inf)
        images.append(batch["data"].reshape(-1, 3, side, side)[kept])
        classes.append(np.array(batch[labels])[kept])
    return Samples(name, np.concatenate(images), np.concatenate(classes))


def cifar10(shelf: Shelf) -> Data:
    folder = shelf.unpacked(f"{TORONTO}/cifar-10-python.tar.gz", "cifar-10-batches-py")
    train = _batches("CIFAR-10", [folder / f"data_batch_{n}" for n in range(1, 6)], "labels", 32)
    return last_held_out(train, _batches("CIFAR-10 (test)", [folder / "test_batch"], "labels", 32), 0.1)


def permuted_cifar10(shelf: Shelf) -> Data:
    """One order for the rows and another for the columns, the same for every image and every seed."""
    data, random = cifar10(shelf), np.random.default_rng(0)
    rows, columns = random.permutation(32), random.permutation(32)
    train, test = (replace(part, x=part.x[:][:, :, rows[:, None], columns]) for part in (data.final, data.test) if part)
    return last_held_out(train, test, 0.1)


def cifar100(shelf: Shelf) -> Data:
    folder = shelf.unpacked(f"{TORONTO}/cifar-100-python.tar.gz", "cifar-100-python")
    train, test = (_batches(f"CIFAR-100 ({part})", [folder / part], "fine_labels", 32) for part in ("train", "test"))
    return last_held_out(train, test, 0.2)


def spherical(shelf: Shelf) -> Data:
    with gzip.open(shelf.file(f"{NAS_BENCH_360}/spherical/s2_cifar100.gz")) as file:
        parts = load_plain(file)  # type: ignore[arg-type]
    train, test = (
        Samples(f"Spherical ({part})", np.asarray(parts[part]["images"]), np.asarray(parts[part]["labels"], int))
        for part in ("train", "test")
    )
    return last_held_out(train, test, 0.2, channels="first")


def imagenet16(shelf: Shelf) -> Data:
    """The first 120 of the classes, which the files number from 1."""
    train = [shelf.file(_IMAGENET16, f"train_data_batch_{n}") for n in range(1, 11)]
    parts = {"ImageNet-16-120": train, "ImageNet-16-120 (test)": [shelf.file(_IMAGENET16, "val_data")]}
    first, second = (_batches(name, paths, "labels", 16, below=121) for name, paths in parts.items())
    return Data(first, test=second)
