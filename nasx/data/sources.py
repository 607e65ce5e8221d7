"""From whatever the user passes as data to samples."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import Dataset, IterableDataset

from nasx.core.errors import NasxError
from nasx.data.collecting import stacked
from nasx.data.contents import SPLITS, Contents, Finder
from nasx.data.formats.catalog import parts_of, read_path, reading
from nasx.data.samples import Data, Samples, as_array
from nasx.data.settings import Form, TaskSettings


def read_data(source: Any, settings: TaskSettings) -> Data:
    """`source` may hold validation and test data too, or be a folder that has a file or a folder for each."""
    paths = parts_of(Path(source)) if isinstance(source, str | Path) else {}
    with _opened(paths.pop("train", source), settings, "the data", None) as finder:
        parts = {part: finder.samples(splits, part == "train") for part, splits in SPLITS.items()}
        if (train := parts["train"]) is None:
            raise finder.missing(f"{settings.x} or {settings.x}_train", "task.x")
    form = finder.contents.form
    parts |= {part: read_held_out(path, settings, form, part) for part, path in paths.items()}
    return Data(train, parts["validation"], parts["test"], kind=finder.kind, channels=finder.channels, form=form)


def read_held_out(source: Any, settings: TaskSettings, form: Form, part: str = "test") -> Samples:
    source = parts_of(Path(source)).get(part, source) if isinstance(source, str | Path) else source
    with _opened(source, settings, f"the {part} data", form) as finder:
        if (samples := finder.samples(SPLITS[part]) or finder.samples(("",))) is None:
            raise finder.missing(f"{settings.x} or {settings.x}_{part}", "task.x")
        return samples


def read_inputs(source: Any, settings: TaskSettings, form: Form) -> tuple[Samples, list[str] | None]:
    """Inputs to predict for: an array, or a source's test inputs or only inputs. And their files, if they have any."""
    if not isinstance(source, str | Path | Mapping | Dataset):
        source = {settings.x: source}
    source = parts_of(Path(source)).get("test", source) if isinstance(source, str | Path) else source
    with _opened(source, settings, "the inputs", form, labelled=False) as finder:
        if (samples := finder.inputs(SPLITS["test"]) or finder.inputs(SPLITS["train"])) is None:
            raise finder.missing(f"{settings.x} or {settings.x}_test", "task.x")
        return samples, finder.contents.files


@contextmanager
def _opened(
    source: Any, settings: TaskSettings, name: str, form: Form | None, labelled: bool = True
) -> Iterator[Finder]:
    # What was said about the training file's layout need not apply to another source.
    general = settings if form is None else settings.changed(header=None, drop=(), size=None)
    if isinstance(source, str | Path):
        with reading(Path(source)):
            yield Finder(str(source), read_path(Path(source), settings, form, labelled), general)
    elif isinstance(source, Mapping):
        yield Finder(name, Contents(source), general)
    else:
        columns = _columns(source) if isinstance(source, Dataset) else source
        columns = (columns,) if hasattr(columns, "shape") else columns
        if not isinstance(columns, tuple | list) or not 1 <= len(columns) <= 3:
            raise NasxError(f"Give {name} as a path, (x, y), (x, y, groups), a dict of arrays or a torch Dataset.")
        keys = settings.x, str(settings.y), str(settings.groups or "groups")
        yield Finder(name, Contents({k: v for k, v in zip(keys, columns, strict=False) if v is not None}), general)


def _columns(dataset: Any) -> list[Any]:
    """Each item is read once. Its input goes to disk if there are too many for memory."""
    items = dataset if isinstance(dataset, IterableDataset) else (dataset[i] for i in range(len(dataset)))
    others: list[list[np.ndarray]] = []

    def inputs() -> Iterator[np.ndarray]:
        for item in items:
            x, *rest = (
                np.asarray(as_array(v, "the Dataset")) for v in (item if isinstance(item, tuple | list) else [item])
            )
            others.append(rest)
            yield x

    return [stacked(inputs(), "the Dataset"), *(stacked(column, "the Dataset") for column in zip(*others, strict=True))]
