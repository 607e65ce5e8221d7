"""Feature-map selection by successive halving with weight-sharing (Algorithm 25), as a scikit-learn search."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.utils import Tags, _safe_indexing, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from nasx.core.errors import NasxError


class FeatureMapSearch(MetaEstimatorMixin, BaseEstimator):
    """Chooses among transformers of one output width, in log2 of their number of fits of the linear `estimator`.

    Each round gives every sample one of the maps that are left, fits once, and keeps the half whose validation samples
    score best. With `fast`, the name of the maps' width parameter, each round is sqrt(2) narrower than the next.
    """

    def __init__(
        self,
        estimator: Any,
        feature_maps: Sequence[Any],
        *,
        scoring: Any = None,
        validation: float = 0.25,
        fast: str | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator, self.feature_maps, self.scoring = estimator, feature_maps, scoring
        self.validation, self.fast, self.random_state = validation, fast, random_state

    def fit(self, X: Any, y: Any) -> Self:
        random, y = check_random_state(self.random_state), np.asarray(y)
        strata = y if is_classifier(self.estimator) else None
        train, held = train_test_split(
            np.arange(len(y)), test_size=self.validation, stratify=strata, random_state=random
        )
        left, scorer = list(range(len(self.feature_maps))), check_scoring(self.estimator, self.scoring)
        if not 0 < len(left) <= min(len(held), len(train)):
            raise NasxError(f"{len(left)} feature maps cannot be compared on {len(held)} validation samples.")
        self.scores_: list[dict[int, float]] = []
        maps: dict[int, Any] = {}
        for later in reversed(range(math.ceil(math.log2(len(left))))):
            if self.fast or not maps:
                maps = {index: self._narrowed(index, later).fit(_safe_indexing(X, train), y[train]) for index in left}
            # Dealing the samples out gives every map as many, which independent draws would not.
            hands = [
                dict(zip(left, np.array_split(random.permutation(rows), len(left)), strict=True))
                for rows in (train, held)
            ]
            features = [
                {index: maps[index].transform(_safe_indexing(X, rows)) for index, rows in hand.items()}
                for hand in hands
            ]
            if len(widths := {own.shape[1] for own in features[0].values()}) > 1:
                raise NasxError(f"The feature maps must have one output width, not {sorted(widths)}.")
            stack = sparse.vstack if any(map(sparse.issparse, features[0].values())) else np.vstack
            shared = clone(self.estimator).fit(
                stack(list(features[0].values())), y[np.concatenate(list(hands[0].values()))]
            )
            self.scores_.append(
                scores := {index: scorer(shared, features[1][index], y[hands[1][index]]) for index in left}
            )
            left = sorted(left, key=lambda index: -scores[index])[: math.ceil(len(left) / 2)]
        (self.best_index_,) = left
        self.best_estimator_ = make_pipeline(clone(self.feature_maps[self.best_index_]), clone(self.estimator)).fit(
            X, y
        )
        return self

    def _narrowed(self, index: int, later_rounds: int) -> Any:
        own = clone(self.feature_maps[index])
        return (
            own.set_params(**{self.fast: math.ceil(own.get_params()[self.fast] / 2 ** (later_rounds / 2))})
            if self.fast
            else own
        )

    @property
    def classes_(self) -> np.ndarray:
        return self.best_estimator_.classes_

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.best_estimator_.predict(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.best_estimator_.decision_function(X)

    def score(self, X: Any, y: Any) -> float:
        check_is_fitted(self)
        return check_scoring(self.estimator, self.scoring)(self.best_estimator_, X, y)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)
