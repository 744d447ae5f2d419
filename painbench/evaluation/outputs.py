"""Reads a fitted model's predictions and scores, and checks their shape and range."""

from typing import Any, NamedTuple

import numpy as np

from painbench._utils.types import MAX_MAGNITUDE, Array

_SATURATION_THRESHOLD = 1e-6
"""Probabilities this close to 0 or 1 lose their order to rounding."""
_MAX_LOG_ODDS = 1e40


class Outputs(NamedTuple):
    predictions: Array
    margins: Array
    """What AUC ranks by: the evidence for the second of two classes. For other tasks, the predictions."""
    scores: Array
    """[classes, rows]; empty for regression."""

    def stack(self) -> Array:
        """[2 + classes, rows]"""
        return np.vstack(self, dtype=float)


def predict_outputs(model: Any, inputs: Any, row_count: int, trained_labels: Array, class_count: int) -> Outputs:
    predictions = _validate_output(model.predict(inputs), "predict", (row_count,))
    if not class_count:
        return Outputs(predictions, predictions, np.empty((0, row_count)))
    if not np.isin(predictions, range(class_count)).all():
        raise ValueError(f"predict returned values that are not class codes, 0 to {class_count - 1}")
    predictions = predictions.astype(int)
    classes = np.asarray(getattr(model, "classes_", trained_labels), int)
    shape = (row_count, len(classes))
    if hasattr(model, "predict_proba"):
        scores = np.zeros((class_count, row_count))
        scores[classes] = _validate_output(model.predict_proba(inputs), "predict_proba", shape).T
    elif hasattr(model, "decision_function"):
        scores = np.full((class_count, row_count), -np.inf)
        scores[classes] = _get_decision_values(model, inputs, shape).T
    else:
        scores = np.eye(class_count)[:, predictions]
    is_binary = class_count == len(classes) == 2
    margins = _compute_margins(model, inputs, scores, classes) if is_binary else predictions
    return Outputs(predictions, margins, scores)


def _compute_margins(model: Any, inputs: Any, scores: Array, classes: Array) -> Array:
    """Return unsaturated scores that have the same scale in every fold, since pooled AUC mixes folds."""
    shape = (scores.shape[1], 2)
    if not hasattr(model, "predict_proba"):
        return np.asarray(scores[1])
    if hasattr(model, "decision_function"):
        return _get_decision_values(model, inputs, shape)[:, classes.argmax()]
    if scores.min() < 0 or scores.max() > 1:  # not probabilities, so they do not saturate
        return np.asarray(scores[1])
    # From one column where that is exact, so that equal probabilities stay tied.
    negative = np.where(scores[1] < 1 - _SATURATION_THRESHOLD, 1 - scores[1], scores[0])
    with np.errstate(divide="ignore", invalid="ignore"):
        log_probabilities = np.log([negative, scores[1]])
        if scores.min() < _SATURATION_THRESHOLD and hasattr(model, "predict_log_proba"):
            exact = np.asarray(model.predict_log_proba(inputs), dtype=float).reshape(shape).T[classes.argsort()]
            log_probabilities = np.where(scores.min(axis=0) < _SATURATION_THRESHOLD, exact, log_probabilities)
        log_odds = log_probabilities[1] - log_probabilities[0]
    margins: Array = np.nan_to_num(log_odds, posinf=_MAX_LOG_ODDS, neginf=-_MAX_LOG_ODDS)
    return margins


def _get_decision_values(model: Any, inputs: Any, shape: tuple[int, int]) -> Array:
    values = np.asarray(model.decision_function(inputs))
    if values.shape in (shape[:1], (shape[0], 1)):
        values = np.column_stack([-values, values])
    return _validate_output(values, "decision_function", shape)


def _validate_output(output: Any, method: str, shape: tuple[int, ...]) -> Array:
    values = np.asarray(output, dtype=float)
    if values.shape not in (shape, (*shape, 1)):
        raise ValueError(f"{method} returned the shape {values.shape} for {shape[0]} test rows, not {shape}")
    if not (np.abs(values) < MAX_MAGNITUDE).all():
        raise ValueError(f"{method} returned NaN, infinity or a number beyond {MAX_MAGNITUDE:g}")
    return values.reshape(shape)


def compute_tolerance(stacked: Array) -> Array:
    """[outputs, 1]: the absolute tolerance for rounding error in each of the stacked outputs."""
    unclipped = np.where(np.abs(stacked) < _MAX_LOG_ODDS, stacked, 0)
    tolerance: Array = 0.01 * np.ptp(unclipped, axis=1) + 1e-6 * np.abs(unclipped).max(axis=1) + 1e-9
    return tolerance[:, None]
