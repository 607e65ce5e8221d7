"""ImageNet from a folder that has train/ and val/, each with a folder for each class. Images stay on disk."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from nasx.core.errors import NasxError
from nasx.data.formats.media import identity_of, media_files, opened_image
from nasx.data.rows import computed
from nasx.data.samples import Data, Samples
from nasx.datasets.shelf import Shelf

SIDE = 224
Box = tuple[float, float, float, float]


def imagenet(shelf: Shelf) -> Data:
    """The official validation images are the test data, as in every published figure."""
    root = shelf.settings.folder or shelf.cache
    for folder in (*root.glob("[iI]mage[nN]et"), root):
        if (folder / "train").is_dir() and (folder / "val").is_dir():
            return Data(_samples(folder / "train"), test=_samples(folder / "val"))
    raise NasxError(
        "The task imagenet needs --data DIR, where DIR or DIR/imagenet holds train/ and val/ with a folder for each "
        "class. Fetch ILSVRC 2012 from https://image-net.org, which asks you to register."
    )


def _samples(folder: Path) -> Samples:
    files = media_files(folder)
    if any(file.parent == folder for file in files):
        raise NasxError(f"Sort the images in {folder} into a folder for each class.")
    labels = np.array([file.parent.name for file in files])

    def pixels(row: int, random: np.random.Generator | None = None) -> np.ndarray:
        with opened_image(files[row]) as image:
            box = _random_box(*image.size, random) if random else _central_box(*image.size)
            crop = np.asarray(image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR, box))
        return (crop[:, ::-1] if random and random.random() < 0.5 else crop).transpose(2, 0, 1)

    def draw(rows: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return np.stack([pixels(row, random) for row in rows]), labels[rows]

    return Samples(str(folder), computed(len(files), pixels, identity_of(files)), labels, draw=draw)


def _central_box(width: int, height: int) -> Box:
    side = min(width, height) * SIDE / 256
    return (width - side) / 2, (height - side) / 2, (width + side) / 2, (height + side) / 2


def _random_box(width: int, height: int, random: np.random.Generator) -> Box:
    """8% to all of the area, with sides in a ratio of up to 4 to 3."""
    for _ in range(10):
        area, ratio = width * height * random.uniform(0.08, 1), (4 / 3) ** random.uniform(-1, 1)
        across, down = math.sqrt(area * ratio), math.sqrt(area / ratio)
        if across <= width and down <= height:
            left, top = random.uniform(0, width - across), random.uniform(0, height - down)
            return left, top, left + across, top + down
    return _central_box(width, height)
