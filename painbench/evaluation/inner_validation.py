"""Makes scikit-learn's cross-validating estimators hold out what the protocol does."""

from collections.abc import Iterator, Sized
from typing import Any

from painbench._utils.types import Array
from painbench.core.context import Context

_DEFAULT_FOLD_COUNT = 5  # scikit-learn's


def assign_inner_folds(model: Any, context: Context, labels: Array) -> None:
    """By default, `GridSearchCV` and similar estimators validate on training subjects. Explicit folds are kept."""
    for estimator in _find_cross_validators(model):
        cv = estimator.cv
        if isinstance(cv, Sized):
            continue
        if _uses_groups(cv):
            estimator.cv = list(cv.split(labels, labels, context.groups))
        else:
            fold_count = cv if isinstance(cv, int) else getattr(cv, "n_splits", _DEFAULT_FOLD_COUNT)
            estimator.cv = context.inner_folds(max(fold_count, 2))


def get_best_parameters(model: Any) -> dict[str, Any] | None:
    """Return the hyperparameters that the searches in a fitted model selected."""
    searches = [estimator for estimator in _find_cross_validators(model) if hasattr(estimator, "best_params_")]
    return {name: value for search in searches for name, value in search.best_params_.items()} or None


def _find_cross_validators(model: Any) -> Iterator[Any]:
    """Yield those that are fitted on all training rows. A nested one sees a subset, which the folds do not index."""
    if hasattr(model, "cv") and hasattr(model, "get_params"):
        yield model
    elif hasattr(model, "get_params"):
        for attribute in ("steps", "transformer_list", "transformers", "estimators"):
            members = getattr(model, attribute, None)
            if not isinstance(members, list):
                continue
            for member in members:
                if isinstance(member, tuple):
                    yield from _find_cross_validators(member[1])
        yield from _find_cross_validators(getattr(model, "regressor", None))


def _uses_groups(cv: Any) -> bool:
    return hasattr(cv, "get_metadata_routing") and bool(cv.get_metadata_routing().consumes("split", ["groups"]))
