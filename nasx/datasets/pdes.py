"""The PDE tasks, from their published files if those are at hand, and otherwise from nasx's own solvers."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from rich.progress import track

from nasx.core.errors import NasxError
from nasx.core.files import staged
from nasx.data.collecting import collected
from nasx.data.formats import matlab
from nasx.data.rows import Array, held, mapped, subset
from nasx.data.samples import Data, Samples
from nasx.data.settings import TaskSettings
from nasx.datasets import solvers
from nasx.datasets.holding_out import last_held_out
from nasx.datasets.shelf import NAS_BENCH_360, Shelf
from nasx.training.hardware import Hardware

_DRIVE = "https://drive.google.com/drive/folders/1UnbQh2WWc6knEHbLn-ZaXrKUZhp7pjt-"
_DARCY_FILES = ("piececonst_r421_N1024_smooth1.mat", "piececonst_r421_N1024_smooth2.mat")
_NAVIER_STOKES = {1e-4: ("ns_V1e-4_N10000_T30.mat", 30), 1e-5: ("NavierStokes_V1e-5_N1200_T20.mat", 20)}
_TRAINING_SAMPLES, _GIVEN_FRAMES, _CHUNK = 1000, 10, 20
Pair = tuple[Array, Array]


def burgers(shelf: Shelf, points: int) -> Data:
    def solve(seeds: range) -> np.ndarray:
        start = torch.tensor(np.stack([solvers.burgers_start(seed, 8192) for seed in seeds]))
        return torch.stack([start, solvers.solve_burgers(start, min(shelf.settings.grid or 1024, 8192))], 1).numpy()

    if generated := _generates(shelf, name := "burgers_data_R10.mat"):
        parts = [_columns(own) for own in _generated(shelf, "burgers", solve, 100)]
    else:
        parts = list(zip(*(_ends(own, 100) for own in _variables(shelf.file(_DRIVE, name), "a", "u")), strict=True))
    return _data(shelf, parts, lambda batch: batch[:, None, :: 8192 // points], generated)


def darcy(shelf: Shelf, step: int, download: bool = False) -> Data:
    def solve(seeds: range) -> np.ndarray:
        fields = (solvers.darcy_coefficient(seed, shelf.settings.grid or 421) for seed in seeds)
        return np.stack([np.stack([a, solvers.solve_darcy(a)])[:, ::step, ::step] for a in fields])

    if ((shelf.settings.grid or 421) - 1) % step:
        raise NasxError(f"source.grid must be one more than a multiple of {step} for {shelf.task}.")
    if generated := _generates(shelf, None if download else _DARCY_FILES[0]):
        parts, kept = [_columns(own) for own in _generated(shelf, f"darcy-{step}", solve, 100)], 1
    else:
        parts, kept = [], step
        for name, count in zip(_DARCY_FILES, (_TRAINING_SAMPLES, 100), strict=True):
            fields = _variables(shelf.file(f"{NAS_BENCH_360}/{name}"), "coeff", "sol")
            a, u = (subset(own, np.arange(min(count, len(own)))) for own in fields)
            parts.append((a, u))
    return _data(shelf, parts, lambda batch: batch[:, None, ::kept, ::kept], generated)


def darcy_flow(shelf: Shelf) -> Data:
    """NAS-Bench-360's task is its files, so it generates nothing unless told to."""
    return darcy(shelf, 5, download=True)


def navier_stokes(shelf: Shelf, viscosity: float) -> Data:
    """The first ten frames, each repeated along time, give the rest."""
    (name, frames), grid = _NAVIER_STOKES[viscosity], shelf.settings.grid or 256

    def solve(seeds: range) -> np.ndarray:
        start = torch.tensor(np.stack([solvers.vorticity_start(seed, grid) for seed in seeds]), dtype=torch.float32)
        fields = solvers.solve_navier_stokes(start.to(Hardware.choose().device), viscosity, frames)
        return fields[:, :: max(1, grid // 64), :: max(1, grid // 64)].cpu().numpy()

    def given(batch: np.ndarray) -> np.ndarray:
        return np.moveaxis(batch[..., :_GIVEN_FRAMES], -1, 1)[..., None].repeat(frames - _GIVEN_FRAMES, -1)

    if generated := _generates(shelf, name):
        fields = _generated(shelf, shelf.task, solve, 200)
    else:
        fields = _ends(_variables(shelf.file(_DRIVE, name), "u")[0], 200)
    parts = [
        (mapped(own, given), mapped(own, lambda batch: batch[:, None, ..., _GIVEN_FRAMES:frames])) for own in fields
    ]
    return _data(shelf, parts, lambda batch: batch, generated)


def _generates(shelf: Shelf, name: str | None) -> bool:
    """Unless the published file of that `name` is there, or can be downloaded as it has none."""
    if not (generates := shelf.settings.generate or bool(name and not shelf.find(name))):
        for key in filter(shelf.settings.differs, ("samples", "grid")):
            raise NasxError(f"source.{key} applies only to generated data. Add source.generate=true.")
    return generates


def _generated(shelf: Shelf, name: str, solve: Callable[[range], np.ndarray], tests: int) -> list[Array]:
    """Training and test samples, cached a few at a time so that an interrupted command loses little."""
    count, folder = shelf.settings.samples or _TRAINING_SAMPLES, f"generated-{name}-{shelf.settings.grid or 'full'}"

    def chunk(seeds: range) -> np.ndarray:
        path = shelf.cache / folder / f"{seeds.start}-{len(seeds)}.npy"
        with shelf.locked(folder):
            if not path.exists():
                with staged(path) as draft:
                    np.save(draft, solve(seeds).astype(np.float32))
        return np.load(path)

    def part(seeds: range, label: str) -> Array:
        chunks = [seeds[start : start + _CHUNK] for start in range(0, len(seeds), _CHUNK)]
        return collected(
            map(chunk, track(chunks, f"Solving {name} ({label})", console=shelf.console, transient=True)), name
        )

    return [part(range(count), "train"), part(range(10**6, 10**6 + min(tests, count)), "test")]


def _variables(path: Path, *keys: str) -> list[Array]:
    arrays = matlab.read(path, TaskSettings(), None, True).arrays
    return [arrays[key]() for key in keys]


def _ends(array: Array, tests: int) -> list[Array]:
    """The first thousand and the last few, which never overlap."""
    rows, tests = np.arange(len(array)), min(tests, len(array) // 2)
    return [subset(array, rows[:-tests][:_TRAINING_SAMPLES]), subset(array, rows[-tests:])]


def _columns(pairs: Array) -> Pair:
    return mapped(pairs, lambda batch: batch[:, 0]), mapped(pairs, lambda batch: batch[:, 1])


def _data(shelf: Shelf, parts: Sequence[Pair], arranged: Callable[[np.ndarray], np.ndarray], generated: bool) -> Data:
    def samples(name: str, pair: Pair) -> Samples:
        x, y = (held(mapped(own, lambda batch: arranged(batch).astype(np.float32))) for own in pair)
        return Samples(f"{shelf.task} ({name})", x, y)

    train, test = map(samples, ("train", "test"), parts)
    return last_held_out(train, test, 0.1, channels="first", generated=generated)
