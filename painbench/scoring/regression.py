"""Errors and correlations: their additive terms, and their values as functions of the summed terms."""

from typing import NamedTuple

import numpy as np

from painbench._utils.types import Array
from painbench.scoring.classification import OrdinalSums, compute_ordinal_terms
from painbench.scoring.sufficient_statistics import RegressionSums, Statistics, get_regression_sums, safe_divide

_RELATIVE_ROUNDING_ERROR = 1e-12


class ErrorSums(NamedTuple):
    sample_count: Array
    absolute_error: Array
    squared_error: Array


class Moments(NamedTuple):
    """Sums over samples, relative to the mean label."""

    sample_count: Array
    true_sum: Array
    predicted_sum: Array
    true_squares: Array
    predicted_squares: Array
    cross_products: Array


class Scatter(NamedTuple):
    """Centred sums of squares and of products: the variances and the covariance, times the sample count."""

    true_squares: Array
    predicted_squares: Array
    cross_products: Array


def compute_error_terms(statistics: Statistics) -> Array:
    """Return [subjects, fields of `ErrorSums`]. Ordered classes are coded as 0, 1, 2, …"""
    sums: RegressionSums | OrdinalSums
    if "sums" in statistics:
        sums = get_regression_sums(statistics)
    else:
        sums = OrdinalSums(*compute_ordinal_terms(statistics).T)
    # Column-major, so that NumPy sums over subjects pairwise. Another order would change the last bits of a score.
    return np.array(ErrorSums(sums.sample_count, sums.absolute_error, sums.squared_error)).T


def compute_mae(summed_terms: Array) -> Array:
    sums = ErrorSums(*summed_terms)
    return safe_divide(sums.absolute_error, sums.sample_count)


def compute_rmse(summed_terms: Array) -> Array:
    sums = ErrorSums(*summed_terms)
    rmse: Array = np.sqrt(np.abs(safe_divide(sums.squared_error, sums.sample_count)))
    return rmse


def compute_moment_terms(statistics: Statistics) -> Array:
    """Return [subjects, fields of `Moments`]."""
    sums = get_regression_sums(statistics)
    sample_count = sums.sample_count
    # The origin depends only on the labels, so that the terms of different models can be combined.
    origin = safe_divide(sample_count @ sums.true_mean, sample_count.sum(), default=0)
    true_mean = sums.true_mean - origin
    predicted_mean = sums.predicted_mean - origin
    moments = Moments(
        sample_count=sample_count,
        true_sum=sample_count * true_mean,
        predicted_sum=sample_count * predicted_mean,
        true_squares=sums.true_squares + sample_count * true_mean**2,
        predicted_squares=sums.predicted_squares + sample_count * predicted_mean**2,
        cross_products=sums.cross_products + sample_count * true_mean * predicted_mean,
    )
    return np.column_stack(moments)


def compute_pearson(summed_terms: Array) -> Array:
    """Return Pearson's r: NaN for constant labels, and otherwise 0 for a constant prediction."""
    scatter = _compute_scatter(Moments(*summed_terms))
    denominator = np.sqrt(np.abs(scatter.true_squares * scatter.predicted_squares))
    return np.where(scatter.true_squares > 0, safe_divide(scatter.cross_products, denominator, default=0), np.nan)


def compute_icc(summed_terms: Array) -> Array:
    """Return Shrout and Fleiss's ICC(3,1), which for two raters is their covariance divided by their mean variance."""
    scatter = _compute_scatter(Moments(*summed_terms))
    icc = safe_divide(2 * scatter.cross_products, scatter.true_squares + scatter.predicted_squares)
    return np.where(scatter.true_squares > 0, icc, np.nan)


def _compute_scatter(moments: Moments) -> Scatter:
    def centre_squares(total: Array, squares: Array) -> Array:
        centred = squares - safe_divide(total**2, moments.sample_count, default=0)
        return np.where(centred > _RELATIVE_ROUNDING_ERROR * squares, centred, 0)

    predicted_squares = centre_squares(moments.predicted_sum, moments.predicted_squares)
    correction = safe_divide(moments.true_sum * moments.predicted_sum, moments.sample_count, default=0)
    return Scatter(
        true_squares=centre_squares(moments.true_sum, moments.true_squares),
        predicted_squares=predicted_squares,
        cross_products=(moments.cross_products - correction) * (predicted_squares > 0),
    )
