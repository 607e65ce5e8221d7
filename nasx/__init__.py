"""Neural architecture search over operations: from a data file to a checked export."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nasx.core.choice import split_parameters as split_parameters
    from nasx.core.errors import NasxError as NasxError
    from nasx.core.exponentiated_gradient import ExponentiatedGradient as ExponentiatedGradient
    from nasx.core.progress import set_progress as set_progress
    from nasx.estimators import NasxClassifier as NasxClassifier
    from nasx.estimators import NasxRegressor as NasxRegressor
    from nasx.pipeline.result import Run as Run
    from nasx.pipeline.result import load as load
    from nasx.pipeline.runner import run as run
    from nasx.related.aruba import Aruba as Aruba
    from nasx.related.feature_maps import FeatureMapSearch as FeatureMapSearch
    from nasx.related.federation import federate as federate
    from nasx.related.meta_learning import meta as meta
    from nasx.spaces.catalog import build as build
    from nasx.spaces.catalog import convert as convert
    from nasx.spaces.catalog import derive as derive
    from nasx.spaces.catalog import lookup as lookup
    from nasx.spaces.catalog import network as network
    from nasx.spaces.catalog import supernet as supernet
    from nasx.spaces.dash import discretize as discretize
    from nasx.surgery.acceleration import accelerate as accelerate

__version__ = "0.1.0.dev0"

# Importing torch takes seconds, which `nasx --help` should not pay.
_HOMES = {
    "Aruba": "related.aruba",
    "FeatureMapSearch": "related.feature_maps",
    "federate": "related.federation",
    "meta": "related.meta_learning",
    "ExponentiatedGradient": "core.exponentiated_gradient",
    "NasxClassifier": "estimators",
    "NasxRegressor": "estimators",
    "NasxError": "core.errors",
    "Run": "pipeline.result",
    "accelerate": "surgery.acceleration",
    "build": "spaces.catalog",
    "convert": "spaces.catalog",
    "derive": "spaces.catalog",
    "discretize": "spaces.dash",
    "lookup": "spaces.catalog",
    "network": "spaces.catalog",
    "set_progress": "core.progress",
    "supernet": "spaces.catalog",
    "load": "pipeline.result",
    "run": "pipeline.runner",
    "split_parameters": "core.choice",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nasx' has no attribute {name!r}")
    return getattr(importlib.import_module(f"nasx.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
