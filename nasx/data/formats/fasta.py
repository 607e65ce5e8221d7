"""FASTA files as one-hot sequences. Each header gives its label, as in `>chr1 class:0` or `>id label=kinase`."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nasx.core.errors import NasxError
from nasx.data.collecting import Sequences, stacked
from nasx.data.contents import TARGET_NAMES, Contents, group_names
from nasx.data.formats.text import open_text, parse_labels
from nasx.data.rows import Array, mapped
from nasx.data.settings import Form, TaskSettings

BASES, AMINO_ACIDS = "ACGT", "ACDEFGHIKLMNPQRSTVWY"


def read(path: Path, settings: TaskSettings, form: Form | None, labelled: bool) -> Contents:
    headers: list[str] = []
    letters = stacked(_sequences(path, headers), str(path))
    nucleic = np.isin(letters[:100], list(b"ACGTUN-")).mean() > 0.9
    alphabet = BASES if (form.shape == (len(BASES),) if form else nucleic) else AMINO_ACIDS
    # Any other letter, such as N, is all zeros.
    table = np.arange(256)[:, None] == np.array(list(alphabet.encode()))
    table[ord("U")] = table[ord("T")] & (alphabet == BASES)
    arrays: dict[str, Array] = {"x": mapped(letters, lambda batch: table[batch].swapaxes(1, 2))}
    if isinstance(letters, Sequences):
        arrays["lengths"] = letters.lengths
    if labelled and settings.kind != "next_step":
        labels = _field(headers, (str(settings.y),) if settings.differs("y") else TARGET_NAMES, path, "task.y")
        arrays["y"] = parse_labels(labels, str(path), as_text=bool(form and form.text_labels))
        named = group_names(settings)
        if form is None and named and (settings.groups or _pattern(named).search(headers[0])):
            arrays["groups"] = np.array(_field(headers, named, path, "task.groups"))
    text = "y" in arrays and arrays["y"].dtype.kind == "U"
    return Contents(arrays, None, "first", Form(shape=(len(alphabet),), text_labels=text), resolved=True)


def _sequences(path: Path, headers: list[str]) -> Iterator[np.ndarray]:
    with open_text(path) as file:
        lines = (line for text in file if (line := text.strip()) and line[0] not in ";#")
        for is_header, group in itertools.groupby(lines, lambda line: line[0] == ">"):
            own = list(group)
            if is_header and len(own) > 1:
                raise NasxError(f"In {path}, {own[0]!r} has no sequence.")
            if is_header:
                headers.append(own[0])
            elif headers:
                sequence = "".join("".join(own).split()).upper().rstrip("*")
                if stray := re.search(r"[^A-Z.*-]", sequence):
                    raise NasxError(f"In {path}, the sequence after {headers[-1]!r} has the character {stray[0]!r}.")
                yield np.frombuffer(sequence.encode(), np.uint8)


def _pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, names))})\s*[:=]\s*([^\s;|,\]]+)", re.IGNORECASE)


def _field(headers: list[str], names: tuple[str, ...], path: Path, setting: str) -> list[str]:
    found = list(map(_pattern(names).search, headers))
    if None in found:
        raise NasxError(
            f"In {path}, the header {headers[found.index(None)]!r} has no {names[-1]}:VALUE or {names[-1]}=VALUE. "
            f"Add it, or name the field with {setting}."
        )
    return [match[1] for match in found if match]
