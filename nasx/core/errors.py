"""The one exception for problems that the user can fix."""

import importlib
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from types import ModuleType

_MOST_LISTED = 8


class NasxError(ValueError):
    """Bad input. The message names the file, key or layer and says what to do."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The sentence that follows an unknown name."""
    known = sorted(known)
    close = get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known)}."


def listed(items: Sequence[object]) -> str:
    return ", ".join(map(repr, items[:_MOST_LISTED])) + ", ..." * (len(items) > _MOST_LISTED)


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise NasxError(f"{error.name} is not installed. Install it, or nasx with its [{extra}] extra.") from error
