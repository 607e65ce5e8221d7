"""Write the .npz files that the XD suite needs: python benchmarks/prepare.py DATA_FOLDER OUT_FOLDER"""

import sys
from pathlib import Path

import numpy as np
import torch
from scipy.io import loadmat


def permuted_cifar(source: Path) -> dict:
    """Every image's rows and columns in one shuffled order."""
    data, order = np.load(source / "CIFAR10_subset/cifar10_subset.npz"), np.random.default_rng(0).permutation(32)
    arrays = {f"x_{part}": data[f"x_{part}"][:, :, order][..., order] for part in ("train", "test")}
    return arrays | {key: data[key] for key in ("y_train", "y_test")}


def darcy(source: Path) -> dict:
    parts = {part: torch.load(source / f"Darcy/darcy_{part}_16.pt", weights_only=True) for part in ("train", "test")}
    return {f"{key}_{part}": values[key][:, None].numpy() for part, values in parts.items() for key in "xy"}


def jsb_chorales(source: Path) -> dict:
    data, arrays = loadmat(source / "Music/JSB_Chorales.mat"), {}
    for part in ("train", "valid", "test"):
        pieces = data[f"{part}data"][0]
        lengths = arrays[f"lengths_{part}"] = np.array([len(piece) for piece in pieces])
        arrays[f"x_{part}"] = np.stack([np.pad(piece.T, ((0, 0), (0, max(lengths) - len(piece)))) for piece in pieces])
    return arrays


if __name__ == "__main__":
    source, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    for make in (permuted_cifar, darcy, jsb_chorales):
        np.savez_compressed(out / make.__name__, **make(source))
