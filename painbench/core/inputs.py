"""The input types: feature tables, signal windows, landmarks and images."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from painbench._utils.hashing import digest
from painbench._utils.types import Array


@dataclass(frozen=True, kw_only=True, eq=False)
class Input(ABC):
    """A sequence of items, and their mapping to samples. ``Table`` documents the fields."""

    kind: ClassVar[str]

    rows: Array | None = None
    spans: Array | None = None
    description: str = field(default="", compare=False)
    notes: Sequence[str] = field(default=(), compare=False)

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of items."""

    @abstractmethod
    def map(self, function: Callable[[Array], Array]) -> Self:
        """Apply a function to each array that has one entry per item.

        Parameters
        ----------
        function : callable
            Takes and returns an array whose first axis indexes the items.

        Returns
        -------
        Self
            A copy with the transformed arrays.
        """

    @property
    def column_names(self) -> tuple[str, ...]:
        """The names of the features or channels."""
        return ()

    def list_forms(self, *, is_featurized: bool) -> list[str]:
        """List the forms in which a model can receive this input.

        Parameters
        ----------
        is_featurized : bool
            Whether a featurizer is applied first.

        Returns
        -------
        list of str
            Values for ``Model.accepts``.
        """
        if is_featurized:
            return ["table"] if self.spans is None else ["table", "sequence"]
        return [self.kind] if self.spans is None else []

    def get_sample_rows(self) -> Array:
        """Return the item indices of each sample.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_steps)
            The indices. With ``spans``, each span is resampled to the median length ``n_steps``.
        """
        if self.spans is None:
            return np.arange(len(self)) if self.rows is None else self.rows
        # Padding instead of resampling would reveal each span's length to the model.
        starts = self.spans[:, :1]
        lengths = np.diff(self.spans)
        step_count = int(np.median(lengths))
        rows: Array = starts + (2 * np.arange(step_count) + 1) * lengths // (2 * step_count)
        return rows

    def serialize(self) -> dict[str, object]:
        """Return the fields that ``digest`` hashes.

        Returns
        -------
        dict
            The fields, under keys that never change, because records store the digest.
        """
        return {"rows": self.rows, "spans": self.spans}

    def take(self, items: Array | slice) -> Self:
        """Select items.

        Parameters
        ----------
        items : ndarray or slice
            The indices of the items.

        Returns
        -------
        Self
            A copy with only those items, and without ``rows`` and ``spans``.
        """
        return replace(self, rows=None, spans=None).map(lambda array: array[items])

    @cached_property
    def digest(self) -> str:
        """The digest of the content."""
        return digest(self.kind, self)


@dataclass(frozen=True, eq=False)
class Table(Input):
    """A matrix of features.

    The keyword-only fields ``rows``, ``spans``, ``description`` and ``notes`` are common to all input types.

    Attributes
    ----------
    values : ndarray of shape (n_items, n_features)
        The features, with NaN where missing. A featurizer may return more axes, which are flattened for tabular models.
    columns : sequence of str
        The feature names.
    rows : ndarray of shape (n_samples,) or None
        The item index of each sample, so that selecting samples copies no data. By default, sample i is item i.
    spans : ndarray of shape (n_samples, 2) or None
        The start (inclusive) and stop (exclusive) item index of each sample, if a sample is a range of items.
    description : str
        Distinguishes this input from others that the dataset's options select, such as "raw gsr+ecg". It is shown in
        the leaderboard entry.
    notes : sequence of str
        Remarks that are published with the leaderboard entry, so they must not name a subject or a file.

    Examples
    --------
    >>> table = Table(np.array([[0.1, 62.0], [0.7, 80.0]]), columns=["gsr_mean", "heart_rate"])
    >>> table.take(np.array([1])).values.tolist()
    [[0.7, 80.0]]
    """

    kind = "table"

    values: Array
    columns: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.values)

    def map(self, function: Callable[[Array], Array]) -> Self:
        return replace(self, values=function(self.values))

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(self.columns)

    def list_forms(self, *, is_featurized: bool) -> list[str]:
        return super().list_forms(is_featurized=True)

    def serialize(self) -> dict[str, object]:
        return super().serialize() | {"values": self.values, "columns": self.columns}


@dataclass(frozen=True, eq=False)
class Channel:
    """One channel of a ``Signals`` input.

    Attributes
    ----------
    name : str
        The channel's name in the dataset, such as "gsr".
    kind : {"eda", "ecg", "emg", "eeg", "respiration", "temperature", "heart-rate", "other"}
        The modality, by which featurizers select their features.
    rate : float
        The sampling rate in hertz.
    values : ndarray of shape (n_items, n_times)
        The signal windows, with NaN where missing.
    baselines : ndarray of shape (n_baselines, n_baseline_times) or None
        Recordings at rest, such as one per subject. They must not be derived from any sample.
    baseline_rows : ndarray of shape (n_items,) or None
        Each item's index into ``baselines``.

    Raises
    ------
    ValueError
        If only one of ``baselines`` and ``baseline_rows`` is given.
    """

    name: str
    kind: str
    rate: float
    values: Array
    baselines: Array | None = None
    baseline_rows: Array | None = None

    def __post_init__(self) -> None:
        if (self.baselines is None) != (self.baseline_rows is None):
            raise ValueError(f"channel {self.name!r} needs both baselines and baseline_rows, or neither")

    def map(self, function: Callable[[Array], Array]) -> Self:
        """Apply a function to each array that has one entry per item.

        Parameters
        ----------
        function : callable
            Takes and returns an array whose first axis indexes the items.

        Returns
        -------
        Self
            A copy with the transformed arrays.
        """
        baseline_rows = None if self.baseline_rows is None else function(self.baseline_rows)
        return replace(self, values=function(self.values), baseline_rows=baseline_rows)

    def serialize(self) -> dict[str, object]:
        """Return the fields that ``digest`` hashes.

        Returns
        -------
        dict
            The fields, under keys that never change, because records store the digest.
        """
        return {
            "name": self.name,
            "kind": self.kind,
            "rate": self.rate,
            "values": self.values,
            "baselines": self.baselines,
            "baseline_rows": self.baseline_rows,
        }


@dataclass(frozen=True, eq=False)
class Signals(Input):
    """Windows of physiological signals.

    The keyword-only fields ``rows``, ``spans``, ``description`` and ``notes`` are described under ``Table``.

    Attributes
    ----------
    channels : sequence of Channel
        The channels, which have equal numbers of items.
    raw : bool
        Whether the signals still have the recording's offsets and drift, which a featurizer may then filter out.

    Examples
    --------
    >>> gsr = Channel("gsr", kind="eda", rate=512, values=np.zeros((10, 2816)))
    >>> signals = Signals([gsr])
    >>> len(signals), signals.column_names
    (10, ('gsr',))
    """

    kind = "signals"

    channels: Sequence[Channel]
    raw: bool = False

    def __len__(self) -> int:
        return len(self.channels[0].values)

    def map(self, function: Callable[[Array], Array]) -> Self:
        return replace(self, channels=[channel.map(function) for channel in self.channels])

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(channel.name for channel in self.channels)

    def serialize(self) -> dict[str, object]:
        return super().serialize() | {"channels": self.channels, "raw": self.raw}


@dataclass(frozen=True, eq=False)
class Landmarks(Input):
    """Facial landmarks.

    The keyword-only fields ``rows``, ``spans``, ``description`` and ``notes`` are described under ``Table``.

    Attributes
    ----------
    points : ndarray of shape (n_items, n_points, 2)
        The x and y coordinates in pixels.
    """

    kind = "landmarks"

    points: Array

    def __len__(self) -> int:
        return len(self.points)

    def map(self, function: Callable[[Array], Array]) -> Self:
        return replace(self, points=function(self.points))

    def serialize(self) -> dict[str, object]:
        return super().serialize() | {"points": self.points}


@dataclass(frozen=True, eq=False)
class Images(Input):
    """Image files, created and decoded by ``painbench.toolkit.images``.

    The keyword-only fields ``rows``, ``spans``, ``description`` and ``notes`` are described under ``Table``.

    Attributes
    ----------
    files : ndarray of shape (n_items,)
        The ``File`` of each item.
    checksums : ndarray of shape (n_items, n_bytes)
        The checksum of each file's content, which identifies it in cache keys and records.
    crops : ndarray of shape (n_items, 2, 3) or None
        The affine transform from the unit square to the region to use, in pixels. By default, the entire image.
    """

    kind = "images"

    files: Array = field(compare=False)
    checksums: Array
    crops: Array | None = None

    def __len__(self) -> int:
        return len(self.files)

    def map(self, function: Callable[[Array], Array]) -> Self:
        crops = None if self.crops is None else function(self.crops)
        return replace(self, files=function(self.files), checksums=function(self.checksums), crops=crops)

    def list_forms(self, *, is_featurized: bool) -> list[str]:
        if not is_featurized:  # a featurizer must decode the files
            return []
        return ["table", "images"] if self.spans is None else ["table", "sequence"]

    def serialize(self) -> dict[str, object]:
        return super().serialize() | {"checksums": self.checksums, "crops": self.crops}
