"""NAS-Bench-360's Cosmic: the pixels of Hubble images that a cosmic ray hit. Images stay on disk."""

from pathlib import Path

import numpy as np

from nasx.core.errors import NasxError
from nasx.data.rows import computed
from nasx.data.samples import Data, Samples
from nasx.datasets.holding_out import last_held_out
from nasx.datasets.shelf import NAS_BENCH_360, Shelf, identity

# The visits of each proposal that looked at galaxies.
_FIELDS = {
    "9490": "a2 a3",
    "10182": "pb pd",
    "10190": "13 28",
    "10260": "5 7",
    "10342": "3",
    "10407": "3",
    "10584": "13",
    "10760": "2 4",
    "12058": "1 6 12 16",
    "12513": "2 3",
    "13057": "1",
    "13364": "95",
    "13691": "11",
    "13737": "2 3",
    "13804": "6",
    "14343": "1",
    "14704": "1",
}
_CENTRE = (..., slice(64, 192), slice(64, 192))


def cosmic(shelf: Shelf) -> Data:
    train, test = (
        _samples(shelf.unpacked(f"{NAS_BENCH_360}/cosmic/deepCR.ACS-WFC.{part}.tar", f"npy_{part}"))
        for part in ("train", "test")
    )
    return last_held_out(train, test, 0.1)


def _samples(folder: Path) -> Samples:
    every = sorted(folder.glob("f435w/*/*/*_*.npy"))
    files = [file for file in every if file.parent.name in _FIELDS.get(file.parent.parent.name, "").split()]
    if not files:
        raise NasxError("It has no images of the galaxy fields under f435w.")
    skies = np.array(list(map(_sky, files)), np.float32)

    def image(row: int) -> np.ndarray:
        return np.array(np.load(files[row], mmap_mode="r")[:1][_CENTRE], np.float32)

    def mask(row: int) -> np.ndarray:
        """-1 where a pixel is to be ignored."""
        _, hit, *ignored = np.load(files[row], mmap_mode="r")[_CENTRE]
        return np.where(ignored[0] if ignored else False, -1, hit).astype(np.int8)

    def draw(rows: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return x[rows] + (skies[rows] * random.uniform(-0.9, 3, len(rows))).reshape(-1, 1, 1, 1), y[rows]

    x, y = (computed(len(files), read, identity(*files)) for read in (image, mask))
    return Samples(f"Cosmic ({folder.name})", x, y, draw=draw)


def _sky(file: Path) -> float:
    levels = file.with_name("sky.npy")
    return float(np.load(levels)[int(file.name.split("_")[0]) - 1]) if levels.exists() else 0.0
