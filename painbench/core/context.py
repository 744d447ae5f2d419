"""The information that a model receives about its task and fold."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:  # model plugins import this module at startup, so it must not import NumPy
    from painbench._utils.types import Array


@dataclass(frozen=True)
class TaskInfo:
    """The description of a task that a model receives.

    Attributes
    ----------
    kind : {"classes", "regression"}
        The type of the target.
    classes : tuple of str
        The class names. A model receives each label as an index into this tuple. A training set may lack a class.
    ordered : bool
        Whether the classes are in ascending order.
    commonest : int or None
        The task's most frequent class. It depends on test labels, so only the baseline model receives it.
    median : float or None
        The median label of a regression task. Only the baseline model receives it.
    """

    kind: Literal["classes", "regression"]
    classes: tuple[str, ...] = ()
    ordered: bool = False
    commonest: int | None = None
    median: float | None = None


@dataclass(frozen=True, eq=False)
class Context:
    """The information that ``Model.build`` receives about one fold.

    Attributes
    ----------
    seed : int
        The seed for the model's random number generators.
    task : TaskInfo
        The task.
    device : str
        "cpu", "cuda" or "mps". It may be "auto" for a model that does not set ``hardware``.
    threads : int
        The number of threads to use.
    columns : tuple of str
        The names of the features or channels.
    groups : ndarray of shape (n_train,)
        An opaque code for each training row. Rows with equal codes share the value that the protocol holds out.
    own : ndarray of shape (n_train,)
        Whether each training row belongs to a subject in this fold's test set.
    personal : bool
        Whether the test set has a single subject.
    precision : str
        "float32", or the precision that the model's ``hardware`` function selected.
    """

    seed: int
    task: TaskInfo
    device: str
    threads: int
    columns: tuple[str, ...]
    groups: Array
    own: Array
    personal: bool = False
    precision: str = "float32"

    def inner_folds(self, folds: int = 3) -> list[tuple[Array, Array]]:
        """Split the training rows for validation, holding out the same unit as the protocol.

        Groups are numbered so that assigning them to folds in round-robin order balances the labels.

        Parameters
        ----------
        folds : int, default=3
            The number of folds. It is reduced to the number of groups if that is smaller.

        Returns
        -------
        list of tuple of ndarray
            The training and validation indices of each fold, in the format of scikit-learn's ``cv`` parameter.

        Raises
        ------
        ValueError
            If there would be fewer than 2 folds.

        Examples
        --------
        >>> import numpy as np
        >>> context = Context(
        ...     seed=0,
        ...     task=TaskInfo("regression"),
        ...     device="cpu",
        ...     threads=1,
        ...     columns=("gsr_mean",),
        ...     groups=np.array([0, 0, 1, 1]),
        ...     own=np.zeros(4, dtype=bool),
        ... )
        >>> context.inner_folds(2)
        [(array([2, 3]), array([0, 1])), (array([0, 1]), array([2, 3]))]
        """
        group_count = int(self.groups.max()) + 1
        fold_count = min(folds, group_count)
        if fold_count < 2:
            raise ValueError("the training rows form a single group, so none can be held out for validation")
        fold_assignment = self.groups % fold_count
        splits = []
        for fold_index in range(fold_count):
            is_validation = fold_assignment == fold_index
            (train_indices,) = (~is_validation).nonzero()
            (validation_indices,) = is_validation.nonzero()
            splits.append((train_indices, validation_indices))
        return splits
