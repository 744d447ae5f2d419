"""Imputation, scaling and hyperparameter search around a scikit-learn estimator, fitted on the training set only."""

from collections.abc import Mapping, Sequence
from typing import Any, Self
from warnings import warn

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from painbench._utils.types import Array
from painbench.core.context import Context

_FLOAT_DTYPES = (np.float64, np.float32)


class Standardize(TransformerMixin, BaseEstimator):
    """Z-score each feature, and impute missing values with the mean.

    It runs in every fold, and is faster than ``SimpleImputer`` followed by ``StandardScaler``.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
        The mean of each feature's non-missing values, or 0 if it has none.
    scale_ : ndarray of shape (n_features,)
        The standard deviation of each feature's non-missing values, or 1 if the feature is constant.
    n_features_in_ : int
        The number of features seen in ``fit``.

    Examples
    --------
    >>> from painbench.toolkit.estimators import Standardize
    >>> Standardize().fit_transform([[1.0], [float("nan")], [3.0]]).tolist()
    [[-1.0], [0.0], [1.0]]
    """

    def fit(self, X: Array, y: Array | None = None) -> Self:
        """Compute the mean and standard deviation of each feature.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training data. NaN marks a missing value.
        y : None
            Ignored.

        Returns
        -------
        Standardize
            The fitted transformer.
        """
        X = validate_data(self, X, dtype=_FLOAT_DTYPES, ensure_all_finite=False)
        is_present = ~np.isnan(X)
        value_counts = np.maximum(is_present.sum(axis=0), 1)
        self.mean_ = X.sum(axis=0, dtype=float, where=is_present) / value_counts
        centered = np.where(is_present, X - self.mean_.astype(X.dtype), 0)
        std = np.sqrt(np.einsum("ij,ij->j", centered, centered, dtype=float) / value_counts)
        rounding_error = 8 * np.finfo(X.dtype).eps * np.abs(self.mean_)
        self.scale_ = np.where(std > rounding_error, std, 1)
        return self

    def transform(self, X: Array) -> Array:
        """Convert features to z-scores.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The data to scale. NaN marks a missing value.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The z-scores, with 0 for missing values. float32 input gives float32 output.
        """
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=_FLOAT_DTYPES, ensure_all_finite=False)
        z_scores: Array = X - self.mean_.astype(X.dtype)
        z_scores /= self.scale_.astype(X.dtype)
        z_scores[np.isnan(z_scores)] = 0
        return z_scores

    def inverse_transform(self, X: Array) -> Array:
        """Convert z-scores to the original units.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The z-scores.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The values in the units of the training data.
        """
        check_is_fitted(self)
        values: Array = X * self.scale_ + self.mean_
        return values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class _InnerGridSearch(GridSearchCV):
    """A grid search that skips folds with constant training labels, and uses the first candidate if none remain."""

    cv: list[tuple[Array, Array]]
    param_grid: dict[str, list[object]]

    def fit(self, X: Array, y: Array) -> Any:
        self.cv = [(train, validation) for train, validation in self.cv if np.ptp(y[train]) != 0]
        if not self.cv:
            warn("Some folds have too few trials or subjects to tune on, and use the given settings.", stacklevel=1)
            all_indices = np.arange(len(y))
            self.cv = [(all_indices, all_indices)]
            self.param_grid = {name: values[:1] for name, values in self.param_grid.items()}
        return super().fit(X, y)

    @property
    def details_(self) -> dict[str, object]:
        return {name.rpartition("__")[2]: value for name, value in self.best_params_.items()}


def standardized(context: Context, estimator: Any) -> Any:
    """Wrap an estimator so that it receives z-scored features without missing values.

    A regression target is scaled too, so that its unit does not affect the fit.

    Parameters
    ----------
    context : Context
        The context of the fold, which specifies the task.
    estimator : estimator
        An unfitted scikit-learn classifier or regressor.

    Returns
    -------
    sklearn.pipeline.Pipeline
        An unfitted pipeline with the steps ``scale`` and ``model``.
    """
    if not context.task.classes:
        estimator = TransformedTargetRegressor(estimator, transformer=Standardize(), check_inverse=False)
    return Pipeline([("scale", Standardize()), ("model", estimator)])


def tuned(context: Context, estimator: Any, grid: Mapping[str, Sequence[object]]) -> Any:
    """Wrap an estimator as ``standardized`` does, and select its hyperparameters on the inner folds.

    The criterion is balanced accuracy for classification, and mean absolute error for regression.

    Parameters
    ----------
    context : Context
        The context of the fold, which specifies the task and the inner folds.
    estimator : estimator
        An unfitted scikit-learn classifier or regressor.
    grid : mapping of str to sequence
        The candidate values of each parameter of ``estimator``. The first candidate wins a tie, and is used, with a
        warning, if the training set has too few groups for inner validation.

    Returns
    -------
    sklearn.model_selection.GridSearchCV
        An unfitted search. After fitting, its attribute ``details_`` contains the selected values.
    """
    prefix = "model__" if context.task.classes else "model__regressor__"
    return _InnerGridSearch(
        standardized(context, estimator),
        param_grid={prefix + name: list(dict.fromkeys(values)) for name, values in grid.items()},
        scoring="balanced_accuracy" if context.task.classes else "neg_mean_absolute_error",
        cv=context.inner_folds() if context.groups.any() else [],
    )
