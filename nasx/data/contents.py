"""Named arrays, and finding the inputs, targets and groups of each split among them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nasx.core.errors import NasxError
from nasx.data.collecting import Sequences
from nasx.data.rows import Array, held
from nasx.data.samples import Samples, as_array
from nasx.data.settings import Channels, Form, Kind, TaskSettings

SPLITS = {"train": ("train", ""), "validation": ("validation", "valid", "val"), "test": ("test",)}
_GROUPS = ("group", "patient", "subject", "participant", "person", "speaker", "user", "record")
# A plural comes last, as it may only list the names that another array counts.
GROUP_NAMES = tuple(name + ending for name in _GROUPS for ending in ("", "_id", "_ids", "s"))
TARGET_NAMES = ("y", "label", "labels", "target", "targets", "class")
_INPUT_NAMES = ("x", "data")


@dataclass(frozen=True)
class Contents:
    """A value may be a function that reads it. `kind` and `channels` are set where the format makes them certain."""

    arrays: Mapping[str, Any | Callable[[], Any]]
    kind: Kind | None = None
    channels: Channels | None = None
    form: Form = field(default_factory=Form)
    resolved: bool = False
    """Whether the reader has applied the settings that name keys, and calls its arrays x, y and groups."""
    files: list[str] | None = None
    """The file behind each sample."""


def spelling(name: Any) -> str:
    """Names match whatever their letter case and separators."""
    return re.sub(r"[\s_/.-]", "", str(name).casefold())


def group_names(settings: TaskSettings) -> tuple[str, ...]:
    """What the groups may be called. Targets are no groups, even if they are called `group` or `speaker`."""
    if settings.groups is None:
        return tuple(name for name in GROUP_NAMES if spelling(name) != spelling(settings.y))
    return () if settings.groups is False else (str(settings.groups),)


class Finder:
    def __init__(self, name: str, contents: Contents, settings: TaskSettings) -> None:
        self.name, self.contents, self.kind, self.channels = name, contents, contents.kind, contents.channels
        self.next_step = settings.kind == "next_step"
        self.settings = TaskSettings() if contents.resolved else settings
        for key in ("header", "drop", "size"):
            if self.settings.differs(key):
                raise NasxError(f"task.{key} does not apply to {name}.")

    def inputs(self, splits: tuple[str, ...]) -> Samples | None:
        """The inputs of the first of these splits that there is."""
        found = self._find(self._stems("x", _INPUT_NAMES), splits)
        if found is None:
            return None
        x, lengths = self._array(found[0]), self._companion(("lengths",), (found[1],))
        if isinstance(x, Sequences):
            lengths, self.channels = x.lengths, self.channels or x.channels
        name = f"{self.name} ({found[1]})" if found[1] else self.name
        return Samples(name, held(x), lengths=None if lengths is None else lengths[:])

    def samples(self, splits: tuple[str, ...], grouped: bool = False) -> Samples | None:
        """With `grouped`, groups that the settings name have to be there."""
        if (inputs := self.inputs(splits)) is None or not (found := self._find(self._stems("x", _INPUT_NAMES), splits)):
            return None
        y = self._companion(self._stems("y", TARGET_NAMES), (found[1],))
        if y is None and inputs.lengths is not None and self._holds_only_inputs():
            self.kind = "next_step"
        elif y is None and not self.next_step:
            key = "_".join(filter(None, (str(self.settings.y), found[1])))
            raise self.missing(key, "task.y", " To predict x itself, set task.kind=next_step.")
        wanted, groups = self.settings.groups, self._companion(group_names(self.settings), splits)
        if groups is None and wanted and grouped:
            raise self.missing(f"{wanted} or {wanted}_train", "task.groups")
        return Samples(inputs.name, inputs.x, y, None if groups is None else groups[:], inputs.lengths)

    def missing(self, key: str, setting: str, advice: str = "") -> NasxError:
        names = ", ".join(self.contents.arrays) or "nothing"
        return NasxError(
            f"There is no {key} in {self.name}, which holds {names}. Name the array with {setting}.{advice}"
        )

    def _holds_only_inputs(self) -> bool:
        """Sequences that come with their own splits and nothing else can only be there to be continued."""
        every = [self._find(self._stems("x", _INPUT_NAMES), splits) for splits in SPLITS.values()]
        return len(self.contents.arrays) > 1 and set(self.contents.arrays) == {found[0] for found in every if found}

    def _stems(self, setting: str, usual: tuple[str, ...]) -> tuple[str, ...]:
        return (str(getattr(self.settings, setting)),) if self.settings.differs(setting) else usual

    def _find(self, stems: tuple[str, ...], splits: tuple[str, ...]) -> tuple[str, str] | None:
        """The key, and the split's name in it."""
        for stem in stems:
            spellings = {spelling(name): split for split in splits for name in (stem + split, split + stem)}
            keys = [key for key in self.contents.arrays if spelling(key) in spellings]
            if len(keys) > 1:
                raise NasxError(f"{self.name} has both {keys[0]} and {keys[1]}. Keep the one that you mean.")
            if keys:
                return keys[0], spellings[spelling(keys[0])]
        return None

    def _companion(self, stems: tuple[str, ...], splits: tuple[str, ...]) -> Array | None:
        if not (found := self._find(stems, splits)):
            return None
        array = self._array(found[0])
        return np.asarray(array[:]) if array.ndim == 1 else held(array)

    def _array(self, key: str) -> Array:
        value = self.contents.arrays[key]
        return as_array(value() if callable(value) else value, f"{key} in {self.name}")
