"""Validated settings, and the YAML files that hold them."""

import copy
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from nasx.core.errors import NasxError, suggest

Folder = Literal["configs", "configs/tasks", "configs/tables", "search_spaces"]
# A table reads the same few files for every one of its cells.
_parsed = functools.lru_cache(yaml.safe_load)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise NasxError(_explain(cls, error.errors()[0], prefix)) from None

    def differs(self, key: str) -> bool:
        """Whether a setting is not at its default."""
        return getattr(self, key) != type(self).model_fields[key].default

    def changed(self, **values: Any) -> Self:
        return self.model_copy(update=values)


def _explain(root: type[BaseModel], error: Any, prefix: str) -> str:
    if isinstance(cause := error.get("ctx", {}).get("error"), NasxError):
        return str(cause)
    model, path = root, []
    for part in error["loc"]:
        if part not in model.model_fields:
            break
        path.append(part)
        annotation = model.model_fields[part].annotation
        options = (annotation, *get_args(annotation))
        model = next((t for t in options if isinstance(t, type) and issubclass(t, BaseModel)), Settings)
    if error["type"] == "extra_forbidden":
        key = ".".join(map(str, error["loc"]))
        return f"Unknown setting {prefix}{key}. {suggest(str(error['loc'][-1]), model.model_fields)}"
    return f"Bad setting {prefix}{'.'.join(path)}={error['input']!r}: {error['msg']}."


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, section by section."""
    result = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if nested else value
    return result


def presets(folder: Folder) -> dict[str, Path]:
    """The YAML files that ship with nasx: beside the package in a checkout, inside it in a wheel."""
    package = Path(__file__).parents[1]
    root = package / folder if (package / folder).is_dir() else package.parent / folder
    return {path.stem: path for path in sorted(root.glob("*.yaml"))}


def read_preset(folder: Folder, name: str | Path) -> dict[str, Any]:
    """The contents of a shipped file, by name, or of the user's own, by path."""
    shipped = presets(folder)
    path = shipped.get(str(name), Path(name))
    if not path.is_file():
        raise NasxError(f"{name} is neither a file nor one of nasx's {folder}. {suggest(str(name), shipped)}")
    try:
        values = copy.deepcopy(_parsed(path.read_bytes()))
    except yaml.YAMLError as error:
        raise NasxError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(values, dict | None):
        raise NasxError(f"{path} must hold `key: value` settings, not a {type(values).__name__}.")
    return values or {}
