"""Calibration: the agreement between a classifier's confidence and its accuracy."""

import numpy as np
import pandas as pd

from painbench import Array

BIN_COUNT = 10


def compute_reliability_curve(confidence: Array, is_correct: Array, weights: Array) -> pd.DataFrame:
    """Return each non-empty confidence bin's `fraction` of the total weight, mean `confidence` and `accuracy`."""
    bin_indices = np.minimum(confidence * BIN_COUNT, BIN_COUNT - 1).astype(int)
    weighted = pd.DataFrame({"weight": weights, "confidence": confidence * weights, "accuracy": is_correct * weights})
    bin_sums = weighted.groupby(bin_indices).sum()
    return pd.DataFrame(
        {
            "fraction": bin_sums["weight"] / weights.sum(),
            "confidence": bin_sums["confidence"] / bin_sums["weight"],
            "accuracy": bin_sums["accuracy"] / bin_sums["weight"],
        }
    )


def compute_calibration_error(curve: pd.DataFrame) -> float:
    """Return the expected calibration error of a reliability curve."""
    return float(curve["fraction"] @ (curve["accuracy"] - curve["confidence"]).abs())
