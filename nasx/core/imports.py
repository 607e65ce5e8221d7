"""The user's own code, by import path."""

import importlib
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from nasx.core.errors import NasxError


def _anchored(path: str) -> str:
    """A file's path is made absolute, so that the run opens from any working directory."""
    source, colon, name = path.rpartition(":")
    if not colon:
        raise ValueError("an import path is package.module:NAME or file.py:NAME")
    return f"{Path(source).resolve()}:{name}" if source.endswith(".py") else path


ImportPath = Annotated[str, AfterValidator(_anchored)]


def imported(path: str) -> Callable[..., Any]:
    source, name = path.rsplit(":", 1)
    # As `python -m` does, so that a module in the working directory is found.
    sys.path.append(str(Path(source).parent if source.endswith(".py") else Path.cwd()))
    try:
        names = runpy.run_path(source) if source.endswith(".py") else vars(importlib.import_module(source))
    except (ImportError, OSError) as error:
        raise NasxError(f"Cannot import {path}: {error}") from error
    finally:
        sys.path.pop()
    if not callable(names.get(name)):
        raise NasxError(f"{source} has no class or function {name}.")
    return names[name]
