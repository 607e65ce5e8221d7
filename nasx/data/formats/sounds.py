"""WAV files, at one rate and with one number of channels."""

import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from scipy.io import wavfile
from scipy.signal import resample_poly

from nasx.core.errors import NasxError
from nasx.data.collecting import stacked
from nasx.data.loudness import loudest_start
from nasx.data.rows import Array
from nasx.data.settings import Form, TaskSettings

# Beside the mean length. Every sound is padded to the longest, so a few long ones would slow all the rest.
_LONGEST = 2


def read_sound(file: Path) -> tuple[int, np.ndarray]:
    """The rate, and (channels, steps) from -1 to 1."""
    try:
        with warnings.catch_warnings(record=True, action="always") as complaints:
            rate, values = wavfile.read(file)
        if any("EOF" in str(complaint.message) for complaint in complaints or ()):
            raise ValueError("it is shorter than its header claims")
        if not values.size:
            raise ValueError("it is empty")
    except (ValueError, EOFError, MemoryError, UnboundLocalError, ZeroDivisionError) as error:
        raise NasxError(f"Cannot read the WAV file {file}: {error}") from None
    scale = 1 if values.dtype.kind == "f" else 2 ** (8 * values.dtype.itemsize - 1)
    return rate, np.atleast_2d(values.T.astype(np.float32) / scale - (values.dtype.kind == "u"))


def sounds(files: list[Path], trained: Form | None, settings: TaskSettings, name: str) -> tuple[Array, Form]:
    form = trained or _form_of(files, settings)
    (channels,) = form.shape or ()

    def sound(file: Path) -> np.ndarray:
        rate, values = read_sound(file)
        values = values if len(values) == channels else values.mean(0, keepdims=True).repeat(channels, 0)
        values = values if rate == form.rate else resample_poly(values, form.rate, rate, axis=1)
        if not form.longest or values.shape[1] <= form.longest:
            return values
        start = int(loudest_start(torch.from_numpy(values)[None], form.longest))
        return values[:, start : start + form.longest]

    return stacked(map(sound, files), name), form


def _form_of(files: list[Path], settings: TaskSettings) -> Form:
    """The commonest rate, and one channel unless all have equally many."""
    rates, counts, steps = np.array([(rate, *values.shape) for rate, values in map(read_sound, files)]).T
    rate = Counter(rates.tolist()).most_common(1)[0][0]
    lengths = np.ceil(steps * rate / rates)
    most = int(_LONGEST * lengths.mean())
    longest = settings.length or (most if lengths.max() > most else None)
    return Form(rate=rate, shape=(1 if np.ptp(counts) else int(counts[0]),), longest=longest)
