"""The samples of a task: their metadata, labels and inputs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from painbench._utils.errors import first_few
from painbench._utils.hashing import digest, hash_ranks
from painbench._utils.types import Array
from painbench.core.inputs import Input
from painbench.core.sections import Section

MAX_STRATA = 10
_ID_COLUMNS = ("sample", "subject", "trial")


@dataclass(frozen=True, eq=False)
class Target:
    """The labels of a task.

    Attributes
    ----------
    values : ndarray of shape (n_samples,)
        Each sample's index into ``classes``, or its numeric label if ``classes`` is empty.
    classes : tuple of str
        The class names. It is empty for regression.
    ordered : bool
        Whether the classes are in ascending order. Of two ordered classes, the last is the positive class.

    Raises
    ------
    ValueError
        If a value is not finite, or is not a valid index into ``classes``.

    Examples
    --------
    >>> target = Target.of_classes(["pain", "rest", "pain"], classes=["rest", "pain"])
    >>> target.values
    array([1, 0, 1])
    """

    values: Array
    classes: tuple[str, ...] = ()
    ordered: bool = False

    @classmethod
    def of_classes(cls, labels: Iterable[str], classes: Sequence[str], *, ordered: bool = True) -> Self:
        """Create a classification target.

        Parameters
        ----------
        labels : iterable of str
            The class name of each sample.
        classes : sequence of str
            All class names.
        ordered : bool, default=True
            Whether ``classes`` is in ascending order.

        Returns
        -------
        Target
            The labels, encoded as indices into ``classes``.

        Raises
        ------
        KeyError
            If a label is not in ``classes``.
        """
        code_by_class = {name: code for code, name in enumerate(classes)}
        codes = np.array([code_by_class[label] for label in labels], dtype=np.int64)
        return cls(codes, tuple(classes), ordered)

    @classmethod
    def of_numbers(cls, values: ArrayLike) -> Self:
        """Create a regression target.

        Parameters
        ----------
        values : array-like of shape (n_samples,)
            The label of each sample.

        Returns
        -------
        Target
            The labels as floats.

        Raises
        ------
        ValueError
            If a value is not finite.
        """
        return cls(np.asarray(values))

    def __post_init__(self) -> None:
        values: Array
        if self.classes:
            values = np.asarray(self.values, dtype=np.int64)
            is_valid = np.isin(values, range(len(self.classes)))
        else:
            values = np.asarray(self.values, dtype=np.float64)
            is_valid = np.isfinite(values)
        if not is_valid.all():
            raise ValueError(f"some labels are missing or are not among the classes: {first_few(values[~is_valid])}")
        object.__setattr__(self, "values", values)

    @property
    def kind(self) -> Literal["classes", "regression"]:
        """The type of the target, "classes" or "regression"."""
        return "classes" if self.classes else "regression"

    def labels(self, values: Array) -> Array:
        """Decode class codes to class names.

        Parameters
        ----------
        values : ndarray
            Labels or predictions, encoded like ``self.values``.

        Returns
        -------
        ndarray
            The class names. For regression, ``values`` itself.
        """
        if not self.classes:
            return values
        return np.array(self.classes, dtype=object)[values]

    def serialize(self) -> dict[str, object]:
        """Return the fields that leaderboard ids hash.

        Returns
        -------
        dict
            The fields, under keys that never change.
        """
        return {"values": self.values, "classes": self.classes, "ordered": self.ordered}


@dataclass(frozen=True, eq=False)
class Samples:
    """The samples of one task, returned by ``Task.load``.

    Attributes
    ----------
    index : pandas.DataFrame
        One row per sample, in an order that does not depend on the file system, and chronological within a subject
        where that is known. The column ``sample`` has unique names. ``subject`` and ``trial`` (one recording) are
        null where unknown, and may be omitted. ``stratum``, the trial's highest class, is added. Any other columns
        are specific to the dataset.
    target : Target or None
        The labels, or None for unlabelled samples.
    inputs : sequence of Table, Signals, Landmarks or Images
        At most one input of each kind.
    deferred : mapping of str to callable
        Functions that load further inputs, by kind. Each is called only if an entry needs it, and cannot exclude
        samples.
    variant : str
        The part or edition of the dataset. It is included in the leaderboard's title and id.
    caveats : sequence of str or Caveat
        The ways in which a test subject's own data is used. They are included in the leaderboard's header and id.
    declarations : sequence of str
        The user's statements about the trials, which painbench cannot verify. They are included in the header, but
        not in the id.
    left_out : mapping of str to int
        The count of each kind of excluded data, such as ``{"trials without a rating": 38}``. It is published, so it
        must not name a subject or a file.
    remedies : mapping of str to str
        For each null index column, how the user can supply it.
    totals : mapping of str to int
        For audits, the task's number of ``subjects``, ``trials``, ``samples`` or spanned ``frames`` in the published
        dataset.
    clock : str
        For audits, the numeric index column that gives each sample's time within the session.
    checks : sequence of callable
        For audits, dataset-specific checks that each return a ``Section``.

    Raises
    ------
    ValueError
        If sample names are null or duplicated, if two inputs have the same kind, or if ``target`` or an input does
        not match ``index``.

    Examples
    --------
    >>> from painbench import Table
    >>> index = pd.DataFrame({"sample": ["a", "b"], "subject": ["s1", "s2"]})
    >>> table = Table(np.array([[0.1], [0.7]]), columns=["gsr_mean"])
    >>> samples = Samples(index, Target.of_numbers([0, 4]), [table])
    >>> samples.index.columns.tolist()
    ['sample', 'subject', 'trial', 'stratum']
    """

    index: pd.DataFrame
    target: Target | None
    inputs: Sequence[Input]
    _: KW_ONLY
    deferred: Mapping[str, Callable[[], Input]] = field(default_factory=dict)
    variant: str = ""
    caveats: Sequence[str] = ()
    declarations: Sequence[str] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)
    remedies: Mapping[str, str] = field(default_factory=dict)
    totals: Mapping[str, int] = field(default_factory=dict)
    clock: str = ""
    checks: Sequence[Callable[[], Section]] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "index", _normalize_index(self.index, self.target))
        kinds = [sample_input.kind for sample_input in self.inputs]
        if len(set(kinds)) < len(kinds):
            raise ValueError(f"inputs may have only one input of each kind, but its kinds are {kinds}")
        for sample_input in self.inputs:
            _validate_input(sample_input, len(self))

    def __len__(self) -> int:
        return len(self.index)

    @property
    def kinds(self) -> list[str]:
        """The kinds of all inputs, including deferred ones."""
        return [*(sample_input.kind for sample_input in self.inputs), *self.deferred]

    def input(self, kind: str) -> Input:
        """Return the input of one kind, and load it if it is deferred.

        Parameters
        ----------
        kind : {"table", "signals", "landmarks", "images"}
            One of ``kinds``.

        Returns
        -------
        Table, Signals, Landmarks or Images
            The input.

        Raises
        ------
        KeyError
            If there is no input of that kind.
        """
        if kind in self.deferred:
            deferred_input = self.deferred[kind]()
            _validate_input(deferred_input, len(self))
            return deferred_input
        inputs_by_kind = {sample_input.kind: sample_input for sample_input in self.inputs}
        return inputs_by_kind[kind]

    def rank_privately(self, names: Sequence[str] | pd.Series) -> Array:
        """Rank names like ``hash_ranks``, with a seed that is derived from the labelled data.

        Publish per-subject values in this order. An order that depends only on the names would let a reader match
        each value to its subject.

        Parameters
        ----------
        names : sequence of str or pandas.Series
            The names, such as subject IDs.

        Returns
        -------
        ndarray of shape (n_names,)
            The zero-based rank of each name among the distinct names.
        """
        return hash_ranks(names, self._private_seed)

    @cached_property
    def _private_seed(self) -> str:
        secret = self.target or [sample_input.digest for sample_input in self.inputs]
        return digest("private order", self.index[["sample", "subject"]].to_numpy(), secret)


def _normalize_index(index: pd.DataFrame, target: Target | None) -> pd.DataFrame:
    """Return a validated copy of `index` that has the ID columns and `stratum`."""
    columns = list(dict.fromkeys([*_ID_COLUMNS, *index.columns]))
    index = index.reset_index(drop=True).reindex(columns=columns)
    index = index.astype(dict.fromkeys(_ID_COLUMNS, "str"))
    names = index["sample"]
    invalid_names = names[names.duplicated() | names.isna()]
    if len(invalid_names):
        raise ValueError(f"index column 'sample' has duplicate or null names: {first_few(invalid_names)}")
    if target is not None and target.values.shape != (len(index),):
        raise ValueError(f"there are {len(index)} samples, but target.values has the shape {target.values.shape}")
    subject_count_by_trial = index.groupby("trial")["subject"].nunique()
    if (subject_count_by_trial > 1).any():  # the trial names are unique only within a subject
        index["trial"] = index["subject"].fillna("") + "/" + index["trial"]
    if "stratum" not in index:
        index["stratum"] = 0 if target is None else _compute_strata(target, index["trial"])
    return index


def _compute_strata(target: Target, trials: pd.Series) -> pd.Series:
    """Return the maximum label of each sample's trial; for regression, as a rank among at most MAX_STRATA bins."""
    labels = pd.Series(target.values)
    strata = labels.groupby(trials).transform("max").fillna(labels)
    if not target.classes:
        if strata.nunique() > MAX_STRATA:
            strata = (strata.rank(method="min") - 1) * MAX_STRATA // len(strata)
        strata = strata.rank(method="dense") - 1
    return strata.astype(np.int64)


def _validate_input(sample_input: Input, sample_count: int) -> None:
    kind = sample_input.kind
    item_count = len(sample_input)
    if sample_input.spans is not None:
        starts, stops = sample_input.spans.T
    else:
        starts = sample_input.get_sample_rows()
        stops = starts + 1
    if len(starts) != sample_count:
        raise ValueError(f"there are {sample_count} samples, but the {kind} input covers {len(starts)}")
    if ((starts < 0) | (stops <= starts) | (stops > item_count)).any():
        raise ValueError(f"some rows or spans are empty or out of range for the {item_count} items of the {kind} input")
