"""Opening a run imports no code that it names, unless this user started that run or says so."""

import contextlib
import hashlib
import os
from pathlib import Path

from nasx.backbones.backbone import Backbone


def remember(run_id: str, backbone: Backbone) -> None:
    if backbone.runs_outside_code:
        # With a read-only home, the cost is only having to say --trust.
        with contextlib.suppress(OSError):
            _marker(run_id, backbone).parent.mkdir(parents=True, exist_ok=True)
            _marker(run_id, backbone).touch()


def is_trusted(run_id: str, backbone: Backbone) -> bool:
    return not backbone.runs_outside_code or _marker(run_id, backbone).exists()


def _marker(run_id: str, backbone: Backbone) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "nasx" / "own-runs" / hashlib.sha256(f"{run_id}{backbone.model_dump_json()}".encode()).hexdigest()
