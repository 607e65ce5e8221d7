"""Opening a run imports no code that it names, unless this user started that run or says so."""

import contextlib
import hashlib
from pathlib import Path

from nasx.backbones.backbone import Backbone
from nasx.core.files import cache_folder
from nasx.spaces.catalog import kind_named
from nasx.spaces.space import Architecture


def outside_code(backbone: Backbone, architecture: Architecture) -> list[str]:
    own = [backbone.model_dump_json(exclude_defaults=True)] if backbone.runs_outside_code else []
    return own + kind_named(architecture.get("space")).outside_code(architecture)


def remember(run_id: str, code: list[str]) -> None:
    if code:
        # With a read-only home, the cost is only having to say --trust.
        with contextlib.suppress(OSError):
            _marker(run_id, code).parent.mkdir(parents=True, exist_ok=True)
            _marker(run_id, code).touch()


def is_trusted(run_id: str, code: list[str]) -> bool:
    return not code or _marker(run_id, code).exists()


def _marker(run_id: str, code: list[str]) -> Path:
    return cache_folder() / "own-runs" / hashlib.sha256(repr((run_id, code)).encode()).hexdigest()
