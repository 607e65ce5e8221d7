"""What the text formats share."""

import gzip
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import numpy as np

from nasx.core.errors import NasxError


def format_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_text(path: Path) -> IO[str]:
    return (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig")


def parse_labels(texts: Sequence[str], name: str, as_text: bool = False, decimal: str = ".") -> np.ndarray:
    """Numbers if they all are, and otherwise text."""
    distinct, places = np.unique(np.asarray(texts, str), return_inverse=True)
    labels = np.array([unicodedata.normalize("NFC", text).strip() for text in distinct])
    if (labels == "").any():
        row = int((labels[places] == "").argmax())
        raise NasxError(f"Sample {row} of {name} has a missing value for its label. Fill it in or drop the sample.")
    numbers = [_number(text, decimal) for text in labels]
    if not as_text and None not in numbers:
        values = np.array(numbers, float)
        whole = (values == np.round(values)).all() and np.abs(values).max() < 2**53
        return (values.astype(np.int64) if whole else values)[places]
    if not as_text and numbers.count(None) == 1 and len(numbers) > 20:
        raise NasxError(
            f"The targets in {name} are numbers, but for {labels[numbers.index(None)].item()!r}. Correct it."
        )
    spellings: dict[str, str] = {}
    for label in labels.tolist():
        # Single letters and pairs, such as genotypes, may well differ by case alone.
        if len(label) > 2 and (other := spellings.setdefault(label.casefold(), label)) != label:
            raise NasxError(f"{name} has the labels {other!r} and {label!r}, which differ only in letter case.")
    return labels[places]


def _number(text: str, decimal: str) -> float | None:
    try:
        # float would also take digits of other scripts, and underscores.
        return float(text.replace(decimal, ".")) if text.isascii() and "_" not in text else None
    except ValueError:
        return None
