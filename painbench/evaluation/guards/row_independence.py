"""Finds a fitted model whose output for one test row depends on the other test rows."""

from collections.abc import Callable

import numpy as np

from painbench._utils.errors import LeakError
from painbench._utils.types import Array
from painbench.evaluation.outputs import Outputs, compute_tolerance

CONFIRMATION_COUNT = 12
"""Random outputs of one row stay separated for this many calls per batch about once in a million times."""


def check_row_independence(predict: Callable[[Array], Outputs], test: Array, outputs: Outputs) -> None:
    """Keep the rows at one end of the model's ranking, and replace all others with copies of them.

    The batch keeps its size and those rows their positions, so an independent model repeats their outputs exactly.
    """
    ranking = np.argsort(outputs.margins, kind="stable")
    kept_count = max(len(test) // 4, 1)
    for kept in (ranking[:kept_count], ranking[-kept_count:]):
        skewed = np.resize(test[kept], len(test))
        skewed[kept] = test[kept]
        if _do_outputs_differ(predict, outputs, test, skewed, kept):
            raise LeakError(
                "A row's prediction changed with the other test rows.",
                "The model learns from the test subject's data, so its score is not that of a new person.",
                "Compute means, scales and thresholds in fit, and only apply them in predict. "
                "For deliberate test-time adaptation, declare Model(transductive=True).",
            )


def _do_outputs_differ(
    predict: Callable[[Array], Outputs], outputs: Outputs, test: Array, skewed: Array, kept: Array
) -> bool:
    """Whether some output's values in the two batches stay separated, as those of a merely random model do not."""
    tolerance = compute_tolerance(outputs.stack())
    original = [outputs.stack()[:, kept]]
    changed = []
    for _ in range(CONFIRMATION_COUNT):
        changed.append(predict(skewed).stack()[:, kept])
        is_higher = np.min(changed, axis=0) > np.max(original, axis=0) + tolerance
        is_lower = np.max(changed, axis=0) < np.min(original, axis=0) - tolerance
        if not (is_higher | is_lower).any():
            return False
        original.append(predict(test).stack()[:, kept])
    return True
