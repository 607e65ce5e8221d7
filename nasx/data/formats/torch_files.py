"""Files from torch.save: a dict of tensors, or (x, y) or (x, y, groups)."""

import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path

import torch

from nasx.core.errors import NasxError
from nasx.data.contents import Contents
from nasx.data.settings import Form, TaskSettings


def read(path: Path, settings: TaskSettings, form: Form | None, labelled: bool) -> Contents:
    try:
        values = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except (pickle.UnpicklingError, KeyError, IndexError):
        raise NasxError(
            f"{path} is damaged, or holds Python objects, which could run code. "
            'Save only tensors, as in torch.save({"x": x, "y": y}, path).'
        ) from None
    if isinstance(values, Mapping):
        nested = {key: inner for key, inner in values.items() if isinstance(inner, Mapping)}
        flat = {f"{key}/{own}": value for key, inner in nested.items() for own, value in inner.items()}
        return Contents({str(key): value for key, value in values.items() if key not in nested} | flat)
    parts = values if isinstance(values, tuple | list) and len(values) <= 3 else (values,)
    return Contents(dict(zip(("x", "y", "groups"), parts, strict=False)), resolved=True)
