"""Images or WAV files, in a folder for each class. For prediction they may lie anywhere in the folder."""

import hashlib
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from nasx.core.errors import NasxError
from nasx.data.contents import Contents
from nasx.data.formats.catalog import unknown_format
from nasx.data.formats.sounds import sounds
from nasx.data.rows import LARGEST_SAMPLE, Array, computed
from nasx.data.settings import Form, TaskSettings

IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".pgm", ".ppm")
_NOT_SAMPLES = ("", ".txt", ".md", ".csv", ".tsv", ".json", ".xml", ".yaml", ".db", ".ini", ".pdf", ".log")
_LONGEST_SIDE = 224
_GREY = ("1", "L", "LA", "I", "I;16", "I;16B", "F")


def read(path: Path, settings: TaskSettings, trained: Form | None, labelled: bool) -> Contents:
    files = media_files(path)
    are_sounds = {file.suffix.lower() == ".wav" for file in files}
    if len(are_sounds) > 1:
        raise NasxError(f"{path} holds both images and WAV files. Keep one kind.")
    if trained is not None and (trained.shape is None or (trained.rate is not None) not in are_sounds):
        raise NasxError(f"The training data was not a folder of such files as {path} holds.")
    x, form = sounds(files, trained, settings, str(path)) if True in are_sounds else _images(files, trained, settings)
    arrays, names = {"x": x}, [file.relative_to(path if path.is_dir() else path.parent) for file in files]
    if labelled:
        for loose in (name for name in names if len(name.parts) < 2):
            raise NasxError(f"{loose} in {path} has no class. Put each file in a folder that is named for its class.")
        arrays["y"] = np.array([unicodedata.normalize("NFC", name.parts[0]) for name in names])
    return Contents(arrays, "classification", "first", form, resolved=True, files=[name.as_posix() for name in names])


def media_files(path: Path) -> list[Path]:
    if not path.is_dir() and path.suffix.lower() not in (*IMAGES, ".wav"):
        raise unknown_format(path)
    # A folder of classes is often made of links.
    found = [file for entry in path.iterdir() for file in (entry, *entry.rglob("*"))] if path.is_dir() else [path]
    shown = (
        file
        for file in found
        if file == path or not any(p.startswith((".", "__")) for p in file.relative_to(path).parts)
    )
    files = sorted(file for file in shown if file.suffix.lower() not in _NOT_SAMPLES and file.is_file())
    for other in (file for file in files if file.suffix.lower() not in (*IMAGES, ".wav")):
        raise NasxError(f"{other} is neither an image nor a WAV file. Convert it, or move it away.")
    if not files:
        raise NasxError(f"{path} holds no data file, images or WAV files.")
    return files


def identity_of(files: list[Path]) -> str:
    return hashlib.sha256(
        repr([(file.parent.name, file.name, file.stat().st_size) for file in files]).encode()
    ).hexdigest()


@contextmanager
def opened_image(file: Path) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file) as image:
            if image.width * image.height > LARGEST_SAMPLE:
                raise OSError(f"it claims {image.width} x {image.height} pixels, past the limit of {LARGEST_SAMPLE:,}")
            yield image
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise NasxError(f"Cannot read the image {file}: {error}") from None


def _images(files: list[Path], trained: Form | None, settings: TaskSettings) -> tuple[Array, Form]:
    """All are resized to the commonest size. They are grey only if all are."""
    sizes, grey = Counter[tuple[int, int]](), True
    for file in files:
        with opened_image(file) as image:
            if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":
                raise NasxError(f"{file} has several frames. Save stacks as arrays, in an .npz or an HDF5 file.")
            sizes[image.height, image.width] += 1
            grey &= image.mode in _GREY
    common = np.array(sizes.most_common(1)[0][0])
    size = settings.size or np.ceil(common * min(1, _LONGEST_SIDE / common.max())).astype(int).tolist()
    channels, height, width = shape = trained.shape if trained and trained.shape else (1 if grey else 3, *size)

    def pixels(index: int) -> np.ndarray:
        with opened_image(files[index]) as image:
            upright = ImageOps.exif_transpose(image).convert("F" if channels == 1 else "RGB")
            return np.atleast_3d(np.asarray(upright.resize((width, height), Image.Resampling.BILINEAR))).transpose(
                2, 0, 1
            )

    return computed(len(files), pixels, identity_of(files)), Form(shape=shape)
