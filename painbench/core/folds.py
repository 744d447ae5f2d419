"""Folds, and their validation before any model is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

if TYPE_CHECKING:  # protocol plugins import this module at startup, so it must not import NumPy or pandas
    import pandas as pd
    from numpy.typing import ArrayLike

    from painbench._utils.types import Array


@dataclass(frozen=True, eq=False)
class Fold:
    """One split of the samples into a training set and a test set.

    Each set is given as row positions in ``Samples.index`` or as a boolean mask, and is stored as sorted positions.
    A row may be in neither set.

    Attributes
    ----------
    train : ndarray of shape (n_train,)
        The training rows.
    test : ndarray of shape (n_test,)
        The test rows.
    repeat : int
        The repetition that the fold belongs to. No sample may be tested twice in one repetition.

    Examples
    --------
    >>> fold = Fold.testing_on([False, True, False])
    >>> fold.train.tolist(), fold.test.tolist()
    ([0, 2], [1])
    """

    train: Array
    test: Array
    repeat: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "train", _convert_to_sorted_indices(self.train))
        object.__setattr__(self, "test", _convert_to_sorted_indices(self.test))

    @classmethod
    def testing_on(cls, mask: ArrayLike, repeat: int = 0) -> Self:
        """Create a fold that tests on the selected rows and trains on all others.

        Parameters
        ----------
        mask : array-like of shape (n_samples,)
            True for each test row.
        repeat : int, default=0
            The repetition that the fold belongs to.

        Returns
        -------
        Fold
            The fold.
        """
        import numpy as np

        is_test = np.asarray(mask, dtype=bool)
        return cls(train=~is_test, test=is_test, repeat=repeat)


class SharedValue(NamedTuple):
    fold_index: int
    test_row: int


def find_shared_value(folds: Sequence[Fold], column: pd.Series) -> SharedValue | None:
    """Find the first test row whose value of `column` also occurs in its fold's training set."""
    import numpy as np

    codes, unique_values = column.factorize()
    for fold_index, fold in enumerate(folds):
        is_in_training = np.zeros(len(unique_values) + 1, dtype=bool)
        is_in_training[codes[fold.train]] = True
        is_in_training[-1] = False  # null values have the code -1
        shared_rows = fold.test[is_in_training[codes[fold.test]]]
        if len(shared_rows):
            return SharedValue(fold_index, test_row=int(shared_rows[0]))
    return None


def find_fold_error(folds: Sequence[Fold], index: pd.DataFrame, holds_out: str) -> str | None:
    """Return a description of the first defect in `folds`, or None if they are valid."""
    import numpy as np

    if not folds:
        return "it returned no folds"
    is_tested_by_repeat = {fold.repeat: np.zeros(len(index), dtype=bool) for fold in folds}
    for fold_index, fold in enumerate(folds):
        for set_name, rows in (("training", fold.train), ("test", fold.test)):
            if not len(rows):
                return f"fold {fold_index} has no {set_name} samples"
            if rows[0] < 0 or rows[-1] >= len(index) or not np.diff(rows).all():
                return f"fold {fold_index} has {set_name} rows that are duplicated or are not in the index"
        is_tested = is_tested_by_repeat[fold.repeat]
        if is_tested[fold.test].any():
            return f"fold {fold_index} tests samples that another fold of repeat {fold.repeat} has tested"
        is_tested[fold.test] = True
    for column in dict.fromkeys(["sample", holds_out]):
        shared_value = find_shared_value(folds, index[column])
        if shared_value is not None:
            value = index[column].iloc[shared_value.test_row]
            return f"fold {shared_value.fold_index} has {column} {value} in both training and test sets"
    return None


def _convert_to_sorted_indices(selection: ArrayLike) -> Array:
    import numpy as np

    rows = np.asarray(selection)
    indices = np.flatnonzero(rows) if rows.dtype == bool or not rows.size else np.sort(rows)
    return indices.astype(np.int32, casting="same_kind")
