"""The two latest states of each training that is under way."""

import errno
import pickle
import zipfile
import zlib
from pathlib import Path
from typing import Any
from urllib.parse import quote

import torch

from nasx.core.errors import NasxError
from nasx.core.files import staged


class Checkpoints:
    def __init__(self, folder: Path, name: str) -> None:
        stem = "checkpoint-" + quote(name.replace(" ", "-"), safe="")
        self.latest, self.earlier = folder / f"{stem}.pt", folder / f"{stem}.earlier.pt"

    def write(self, state: dict[str, Any]) -> None:
        with staged(self.latest) as draft:
            try:
                torch.save(state, draft)
            except RuntimeError as error:  # How torch reports a write that failed.
                raise OSError(errno.ENOSPC, str(error)) from error
            if self.latest.exists():
                self.latest.replace(self.earlier)

    def read(self) -> tuple[dict[str, Any] | None, str | None]:
        """The latest sound state, if training has begun, and what to tell the user if it is not the latest."""
        paths = [path for path in (self.latest, self.earlier) if path.exists()]
        for path in paths:
            if (state := _load(path)) is not None:
                if path == paths[0]:
                    return state, None
                self.latest.unlink()
                return state, f"{self.latest} was damaged. Going on from the one before, at step {state['step']:,}."
        if paths:
            raise NasxError(
                f"Found only damaged checkpoints: {' and '.join(map(str, paths))}. "
                "Delete them to begin that training again; the finished ones are kept."
            )
        return None, None

    def remove(self) -> None:
        for path in (self.earlier, self.latest):
            path.unlink(missing_ok=True)


def _load(path: Path) -> dict[str, Any] | None:
    try:
        # torch writes a checksum for each tensor, but does not check it.
        with zipfile.ZipFile(path) as archive:
            return None if archive.testzip() else torch.load(path, "cpu", weights_only=True)
    except (RuntimeError, ValueError, EOFError, zipfile.BadZipFile, zlib.error, pickle.UnpicklingError):
        return None
