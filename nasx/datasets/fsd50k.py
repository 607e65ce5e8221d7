"""NAS-Bench-360's FSD50K: sound events in log-mel spectrograms of one-second chunks. Sounds stay on disk."""

import csv
import functools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import get_window
from scipy.sparse import csr_array

from nasx.data.formats.media import identity_of
from nasx.data.formats.sounds import read_sound
from nasx.data.rows import computed
from nasx.data.samples import Data, Samples
from nasx.datasets.shelf import NAS_BENCH_360, Shelf

RATE, _POINTS, _WINDOW, _HOP, _BANDS = 22050, 1920, 661, 220, 96


def fsd50k(shelf: Shelf) -> Data:
    """Each epoch draws one chunk of each training clip. Held-out samples are chunks, grouped by clip."""
    labels = shelf.unpacked(f"{NAS_BENCH_360}/audio/audio.zip", "lbl_map.json")
    classes, root = json.loads(labels.read_bytes()), labels.parent.parent
    # The manifests' own paths are those of the authors' machine.
    sounds = {file.name: file for file in root.rglob("*.wav") if file.parent.name != "noise_22050"}
    noises = sorted(root.glob("noise_22050/*.wav"))

    def manifest(name: str) -> tuple[list[Path], np.ndarray, np.ndarray]:
        with labels.with_name(f"{name}.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        y = np.zeros((len(rows), len(classes)), bool)
        for own, row in zip(y, rows, strict=True):
            own[[classes[label] for label in row["labels"].split(",")]] = True
        return [sounds[Path(row["files"]).name] for row in rows], y, np.array([row["ext"] for row in rows])

    def chunks(name: str, files: list[Path], y: np.ndarray, clips: np.ndarray | None = None) -> Samples:
        x = computed(len(files), lambda row: log_mel(files[row])[None], identity_of(files))
        return Samples(f"FSD50K ({name})", x, y, clips)

    files, y, clips = manifest("tr")
    order = clips.argsort(kind="stable")
    _, starts, counts = np.unique(clips[order], return_index=True, return_counts=True)

    def draw(rows: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        drawn = order[starts[rows] + random.integers(counts[rows])]
        return np.stack([_augmented(files[row], noises, random)[None] for row in drawn]), y[drawn]

    train = replace(chunks("train", [files[row] for row in order[starts]], y[order[starts]]), draw=draw)
    return Data(train, chunks("validation", *manifest("val")), chunks("test", *manifest("eval")))


def log_mel(file: Path) -> np.ndarray:
    """96 bands by 101 frames, in decibels down to 80 under the peak, less their mean."""
    sound = np.pad(np.resize(read_sound(file)[1].mean(0), RATE), _POINTS // 2, "reflect")
    start, filters = (_POINTS - _WINDOW) // 2, _mel_filters()
    frames = np.lib.stride_tricks.sliding_window_view(sound, _POINTS)[::_HOP, start : start + _WINDOW]
    power = np.abs(np.fft.rfft(frames * get_window("hann", _WINDOW), _POINTS)) ** 2
    decibels = 10 * np.log10((filters @ power.T).clip(1e-10))
    decibels = decibels.clip(decibels.max() - 80)
    return (decibels - decibels.mean()).astype(np.float32)


@functools.cache
def _mel_filters() -> csr_array:
    """Triangles on the HTK scale, each of height 1."""
    edges = 700 * (np.geomspace(1, 1 + RATE / 2 / 700, _BANDS + 2) - 1)
    hertz = np.fft.rfftfreq(_POINTS, 1 / RATE)
    return csr_array(np.stack([np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(_BANDS)]))


def _augmented(file: Path, noises: list[Path], random: np.random.Generator) -> np.ndarray:
    x = _masked(log_mel(file), random)
    if noises and random.random() < 0.75:
        x += random.uniform(0, 0.5) * (_masked(log_mel(noises[random.integers(len(noises))]), random) - x)
    return x


def _masked(x: np.ndarray, random: np.random.Generator) -> np.ndarray:
    for _ in range(random.integers(1, 3) if random.random() < 0.5 else 0):
        for view, most in ((x, 0.15), (x.T, 0.2)):
            count = int(random.uniform(0, most) * len(view))
            start = random.integers(len(view) - count)
            view[start : start + count] = x.min()
    return x
