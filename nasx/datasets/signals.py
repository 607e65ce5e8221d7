"""NAS-Bench-360's NinaPro, ECG, Satellite and DeepSEA."""

import math

import numpy as np

from nasx.core.unpickling import load_plain, load_plain_npy
from nasx.data.formats.numpy_files import read_member, read_npy
from nasx.data.rows import Rows, held, mapped
from nasx.data.samples import Data, Samples
from nasx.datasets.holding_out import last_held_out
from nasx.datasets.shelf import NAS_BENCH_360, Shelf, identity
from nasx.tasks.published_metrics import ECG_STEPS

_PARTS = ("train", "val", "test")
_WINDOW = 1000


def ninapro(shelf: Shelf) -> Data:
    def part(name: str) -> Samples:
        x, y = (read_npy(shelf.file(f"{NAS_BENCH_360}/ninapro/{role}_{name}.npy"))[:] for role in ("ninapro", "label"))
        return Samples(f"NinaPro ({name})", x.swapaxes(1, 2)[:, None], y.ravel().astype(int))

    train, validation, test = map(part, _PARTS)
    return Data(train, validation, test, final=train.followed_by(validation))


def deepsea(shelf: Shelf) -> Data:
    path = shelf.file(f"{NAS_BENCH_360}/deepsea/deepsea_filtered.npz")

    def part(name: str) -> Samples:
        x = mapped(read_member(path, f"x_{name}.npy"), lambda batch: batch.swapaxes(1, 2).astype(np.uint8))
        return Samples(f"DeepSEA ({name})", held(x), read_member(path, f"y_{name}.npy")[:])

    train, validation, test = map(part, _PARTS)
    return Data(train, validation, test, final=train.followed_by(validation))


def satellite(shelf: Shelf) -> Data:
    def part(name: str) -> Samples:
        with shelf.file(f"{NAS_BENCH_360}/satellite/satellite_{name}.npy").open("rb") as file:
            values = load_plain_npy(file).item()
        return Samples(
            f"Satellite ({name})", _standardised(values["data"])[:, None], np.ravel(values["label"]).astype(int)
        )

    return last_held_out(part("train"), part("test"), 1 / 9)


def ecg(shelf: Shelf) -> Data:
    """Split by recording. Only training windows are cut closer in rare classes: elsewhere that tells the label."""
    path = shelf.file(f"{NAS_BENCH_360}/ECG/challenge2017.pkl")
    with path.open("rb") as file:
        values = load_plain(file)
    labels, recordings = np.array(list(values["label"]), str), list(map(_standardised, values["data"]))
    signal, ends = np.concatenate(recordings), np.cumsum([0, *map(len, recordings)])

    def windows(name: str, owners: np.ndarray, by_label: bool) -> Samples:
        steps = (ECG_STEPS[labels[owner] if by_label else "N"] for owner in owners)
        each = [np.arange(ends[own], ends[own + 1] - _WINDOW, step) for own, step in zip(owners, steps, strict=True)]
        starts, groups = np.concatenate(each), owners.repeat(list(map(len, each)))
        view = np.lib.stride_tricks.sliding_window_view(signal, _WINDOW)
        x = Rows((len(starts), 1, _WINDOW), signal.dtype, lambda rows: view[starts[rows], None], identity(path))
        return Samples(f"ECG ({name})", x, labels[groups], groups)

    order, tenth = np.random.RandomState(0).permutation(len(labels)), math.ceil(len(labels) / 10)
    test, validation, train = np.split(order, [tenth, 2 * tenth])
    parts = windows("train", train, True), windows("validation", validation, False), windows("test", test, False)
    return Data(*parts, final=windows("train", order[tenth:], True))


def _standardised(series: np.ndarray) -> np.ndarray:
    series = np.asarray(series, np.float32)
    return (series - series.mean(-1, keepdims=True)) / series.std(-1, keepdims=True).clip(1e-12)
