"""NAS-Bench-360's PSICOV: the distances between a protein's residues. Features stay on disk."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from nasx.core.unpickling import load_plain, load_plain_npy
from nasx.data.rows import computed
from nasx.data.samples import Data, Samples
from nasx.datasets.shelf import NAS_BENCH_360, Shelf, identity
from nasx.tasks.published_metrics import TILES_A_SIDE

WINDOW, _BORDER, _FARTHEST = 128, 5, 16
Protein = tuple[Path, Path]


def psicov(shelf: Shelf) -> Data:
    """The first 100 training proteins validate. Held-out proteins are scored whole, as 16 tiles each."""
    train, test = (
        _proteins(shelf.unpacked(f"{NAS_BENCH_360}/protein.zip", f"{name}.lst")) for name in ("deepcov", "psicov")
    )
    held = min(100, len(train) // 2)
    parts = _crops(train[held:]), _tiles("validation", train[:held]), _tiles("test", test)
    return Data(*parts, final=_crops(train), channels="first")


def _proteins(listing: Path) -> list[Protein]:
    names, folder = (
        [line.split()[0] for line in listing.read_text().splitlines() if line.strip()],
        listing.with_suffix(""),
    )
    return [(folder / "features" / f"{name}.pkl", folder / "distance" / f"{name}-cb.npy") for name in names]


@functools.lru_cache(maxsize=16)
def _read(protein: Protein) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features of each residue, features of each pair, and the distances."""
    with protein[0].open("rb") as first, protein[1].open("rb") as second:
        features, distances = load_plain(first), np.array(load_plain_npy(second)[2], np.float32).clip(1)
    own = np.vstack([features["ss"], np.transpose(features["pssm"]), features["sa"], features["entropy"]])
    pairs = np.stack([features[name] for name in ("ccmpred", "freecon", "potential")])
    before, after = np.diagonal(distances, -1), np.diagonal(distances, 1)
    np.fill_diagonal(distances, (np.r_[after[0], before] + np.r_[after, before[-1]]) / 2)
    return own.astype(np.float32), pairs.astype(np.float32), distances


def _window(protein: Protein, top: int, left: int) -> tuple[np.ndarray, np.ndarray]:
    """The 57 channels and the distances, with 0 and -1 outside the protein. `top` and `left` count from the border."""
    own, pairs, distances = _read(protein)
    places = [np.arange(WINDOW) + start - _BORDER for start in (top, left)]
    rows, columns = (at.clip(0, len(distances) - 1) for at in places)
    inside = np.outer(rows == places[0], columns == places[1])
    spread = np.stack(np.broadcast_arrays(own[:, None, columns], own[:, rows, None]), 1).reshape(-1, WINDOW, WINDOW)
    x = np.concatenate([spread, pairs[:, rows[:, None], columns]]) * inside
    return x, np.where(inside, distances[rows[:, None], columns], -1)[None]


def _crops(proteins: list[Protein]) -> Samples:
    def crop(row: int, random: np.random.Generator | None = None) -> tuple[np.ndarray, np.ndarray]:
        room = max(0, len(_read(proteins[row])[2]) + 2 * _BORDER - WINDOW)
        x, y = _window(proteins[row], *(random.integers(0, room + 1, 2) if random else (0, 0)))
        # As published, what lies outside counts as far away.
        return x, np.where(y < 0, _FARTHEST, y.clip(max=_FARTHEST))

    def draw(rows: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        x, y = zip(*(crop(row, random) for row in rows), strict=True)
        return np.stack(x), np.stack(y)

    return replace(_lazily("train", proteins, len(proteins), crop), draw=draw)


def _tiles(name: str, proteins: list[Protein]) -> Samples:
    def tile(row: int) -> tuple[np.ndarray, np.ndarray]:
        protein, top, left = np.unravel_index(row, (len(proteins), TILES_A_SIDE, TILES_A_SIDE))
        return _window(proteins[protein], int(top) * WINDOW, int(left) * WINDOW)

    return _lazily(name, proteins, len(proteins) * TILES_A_SIDE**2, tile)


def _lazily(
    name: str, proteins: list[Protein], count: int, pair: Callable[[int], tuple[np.ndarray, np.ndarray]]
) -> Samples:
    own = identity(*(path for protein in proteins for path in protein))
    return Samples(
        f"PSICOV ({name})", computed(count, lambda i: pair(i)[0], own), computed(count, lambda i: pair(i)[1], own)
    )
