"""scikit-learn estimators."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import check_is_fitted, validate_data

from nasx.pipeline.result import Run, load
from nasx.pipeline.runner import run


class _Estimator(BaseEstimator):
    """X is (samples, length), (samples, channels, axes...) or a list of sequences. `settings` are those of nasx.run.

    Each fit is a run in a temporary folder, which lasts as long as the estimator and is pickled with it.
    """

    def __init__(
        self,
        budget: str | float | None = None,
        space: str | None = None,
        config: str | None = None,
        settings: Mapping[str, Any] | None = None,
        random_state: int = 0,
        verbose: bool = False,
    ) -> None:
        self.budget, self.space, self.config, self.settings = budget, space, config, settings
        self.random_state, self.verbose = random_state, verbose

    def _fit(self, X: Any, y: np.ndarray, groups: Any, kind: str) -> Self:
        given = {"budget": self.budget, "space": self.space, "seed": self.random_state, "task.kind": kind}
        settings = {key: value for key, value in given.items() if value is not None} | dict(self.settings or {})
        data, self._folder = (self._inputs(X, reset=True), y, groups), tempfile.TemporaryDirectory(prefix="nasx-")
        self.run_: Run = run(data, out=self._folder.name, config=self.config, quiet=not self.verbose, **settings)
        return self

    def _inputs(self, X: Any, reset: bool = False) -> Any:
        if not reset:
            check_is_fitted(self, "run_")
        if isinstance(X, list) and len({np.shape(sample) for sample in X}) > 1:
            return X
        # Sequences may be of any length, and nasx checks the rest itself.
        skips = not reset and self.run_.task.ragged
        return X if skips else validate_data(self, X, reset=reset, allow_nd=True, ensure_all_finite=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array, tags.non_deterministic = True, self.budget is not None
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = {key: value for key, value in super().__getstate__().items() if key not in ("run_", "_folder")}
        files = (
            {path.name: path.read_bytes() for path in self.run_.path.glob("[!.]*.*")} if hasattr(self, "run_") else {}
        )
        return state | {"_files": files}

    def __setstate__(self, state: dict[str, Any]) -> None:
        files = state.pop("_files")
        super().__setstate__(state)
        if files:
            self._folder = tempfile.TemporaryDirectory(prefix="nasx-")
            for name, content in files.items():
                Path(self._folder.name, name).write_bytes(content)
            self.run_ = load(self._folder.name, trust=True)


class NasxClassifier(ClassifierMixin, _Estimator):
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        check_classification_targets(y)
        several = is_multilabel(y)
        self._fit(X, np.asarray(y) if several else np.ravel(y), groups, "multilabel" if several else "classification")
        self.classes_ = np.arange(np.shape(y)[1]) if several else np.unique(y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        X = self._inputs(X)
        return self.run_.predict(X).astype(self.classes_.dtype)

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._inputs(X)
        return self.run_.predict_proba(X)


class NasxRegressor(RegressorMixin, _Estimator):
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        return self._fit(X, np.asarray(y, float), groups, "regression")

    def predict(self, X: Any) -> np.ndarray:
        X = self._inputs(X)
        return self.run_.predict(X)
