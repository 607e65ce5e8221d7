"""The .ts format of sktime and aeon: a line for each sample, with its channels and then its label between colons."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nasx.core.errors import NasxError
from nasx.data.collecting import stacked
from nasx.data.contents import Contents
from nasx.data.formats.text import open_text, parse_labels
from nasx.data.settings import Form, Kind, TaskSettings

_KINDS: dict[str, Kind] = {"@classlabel": "classification", "@targetlabel": "regression"}


def read(path: Path, settings: TaskSettings, form: Form | None, labelled: bool) -> Contents:
    labels: list[str] = []
    with open_text(path) as file:
        lines = (
            (number, line) for number, text in enumerate(file, 1) if (line := text.strip()) and line[0] not in "#%"
        )
        tags = _tags(lines, path)
        kind = next((kind for tag, kind in _KINDS.items() if tags.get(tag) == "true"), None)

        def samples() -> Iterator[np.ndarray]:
            for number, line in lines:
                channels = line.replace("?", "nan").split(":")
                labels.extend([channels.pop()] if kind else [])
                try:
                    yield np.array([channel.split(",") for channel in channels], float)
                except ValueError as error:
                    uneven = len({channel.count(",") for channel in channels}) > 1
                    raise NasxError(
                        f"Line {number} of {path}: {'its channels differ in length' if uneven else error}."
                    ) from None

        arrays = {"x": stacked(samples(), str(path))}
    if kind and labelled:
        arrays["y"] = parse_labels(labels, str(path), as_text=bool(form and form.text_labels))
    text = "y" in arrays and arrays["y"].dtype.kind == "U"
    return Contents(arrays, kind, "first", Form(text_labels=text), resolved=True)


def _tags(lines: Iterator[tuple[int, str]], path: Path) -> dict[str, str]:
    tags: dict[str, str] = {}
    for _, line in lines:
        tag, *values = line.lower().split()
        if tag == "@data":
            if tags.get("@timestamps") == "true":
                raise NasxError(f"{path} has time stamps. Resample its series to even steps, and save them without.")
            return tags
        tags[tag] = "".join(values[:1])
    raise NasxError(f"{path} has no @data line, so it is not a .ts file.")
