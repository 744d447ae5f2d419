"""The result format: one entry, with one seed, on one copy of the data.

Field names are the keys of stored records, and never change. docs/results.md describes what a record discloses.
"""

from collections.abc import Mapping
from functools import cached_property
from math import isfinite
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from painbench._utils import escaping
from painbench._utils.hashing import digest
from painbench._utils.types import Array
from painbench.core.specs import Dataset, Published, Slice
from painbench.scoring.metrics import METRICS, list_metric_keys
from painbench.scoring.sufficient_statistics import RegressionSums, Statistics

FORMAT: Final = 2
SUFFIX = ".record.json"
SIDES = ("subject", "trial")
"""The index columns that are checked for overlap between training and test data: the keys of `both_sides`."""

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{12}$")]
StoredStatistics = dict[str, list[Any]]


def get_dataset_directory(dataset_name: str, synthetic: bool) -> Path:
    """Return the directory of a dataset's records and pages, relative to the output directory."""
    return Path("synthetic" if synthetic else "", escaping.sanitize_file_name(dataset_name))


class FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class DatasetInfo(FrozenModel):
    name: str
    title: str
    summary: str
    citation: str
    notes: list[str]
    published: list[Published]

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> Self:
        return cls(
            name=dataset.name,
            title=dataset.title or dataset.name,
            summary=dataset.summary,
            citation=dataset.citation,
            notes=list(dataset.notes),
            published=list(dataset.published),
        )


class ComponentInfo(FrozenModel):
    """A task or a protocol."""

    text: str
    full_text: str
    """Like `text`, but including the options that have their default values."""
    summary: str
    package: str


class LeaderboardInfo(FrozenModel):
    id: Digest
    cohort: Digest
    """Equal for leaderboards that differ only in their split, which can therefore be paired by subject."""
    dataset: DatasetInfo
    variant: str
    synthetic: bool
    task: ComponentInfo
    protocol: ComponentInfo
    holds_out: str
    both_sides: dict[str, bool | None]
    """For each of `SIDES`, whether any fold has a value in both training and test data. None if values are unknown."""
    caveats: list[str]
    flags: list[str]
    """The command-line arguments that caused caveats."""
    left_out: dict[str, int]
    classes: list[str]
    ordered: bool
    primary: str
    slices: list[Slice]
    subjects: int | None
    samples: int
    folds: int
    repeats: int
    tested_samples: int
    declarations: list[str] = []
    """The user's statements about the trials, which were not verified."""
    within_subject: bool = False
    """Whether each fold trains and tests on one subject, so that no two subjects' models share training data."""
    group_names: list[str] | None = None
    """The value of `holds_out` that each fold tests, in `fold_scores` order. None if one could identify a person."""

    @field_validator("both_sides")
    @classmethod
    def _validate_both_sides(cls, both_sides: dict[str, bool | None]) -> dict[str, bool | None]:
        if not both_sides.keys() >= set(SIDES):
            raise ValueError(f"both_sides must have the keys {list(SIDES)}, but has {list(both_sides)}")
        return both_sides

    @property
    def directory(self) -> Path:
        return get_dataset_directory(self.dataset.name, self.synthetic)

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys([self.primary, *list_metric_keys(len(self.classes), self.ordered)]))


class EntryInfo(FrozenModel):
    model: str
    package: str
    """The model's package, which distinguishes two labs' models of the same name."""
    features: str | None
    inputs: str | None
    """The description of the dataset's input that the model received."""
    files: Digest | None
    """The digest of the files that options refer to, whose paths are displayed as PATH."""
    baseline: bool
    external: bool = False
    """Whether the predictions were made outside painbench, so that the training was not checked."""

    @property
    def model_name(self) -> str:
        """`model` without its options."""
        return self.model.partition(":")[0]

    def serialize(self) -> list[object]:
        """Return the values that a record's file name hashes. Their order must never change."""
        return [self.model, self.package, self.features, self.inputs, self.files, self.baseline, self.external]


class Provenance(FrozenModel):
    dataset: str
    """The dataset as requested, with its options."""
    package: str
    """The model's package, with its version."""
    featurizer_package: str | None = None
    versions: dict[str, str]
    device: str
    precision: str | None = None
    """The precision of the model's network, or else the featurizer's. If set, `device` is the device that was used."""
    notes: list[str]
    plugin_files: int = 0
    """The number of --plugin files that the run needs."""
    from_python: bool = False
    """Whether the run needs an object that was passed to the Python API, so that no command can reproduce it."""


class Record(FrozenModel):
    format: Literal[1, 2]
    board: LeaderboardInfo
    row: EntryInfo
    seed: int
    data: Digest | None
    """The digest of the input's content."""
    code: Digest | None
    """The digest of the model's and the featurizer's source code. Seeds with different code are not averaged."""
    revision: int = 0
    """Higher than the revision of every record that this one supersedes."""
    outdated_code: list[Digest] = []
    """The `code` of records on its leaderboard whose plugins had since been edited."""
    rejected_results: list[Digest] = []
    """The `result_id` of records on its leaderboard whose model or featurizer later failed a leakage guard."""
    provenance: Provenance
    subjects: StoredStatistics
    """Shuffled with a seed derived from the labelled data. In format 1, the order depended only on the subject IDs."""
    slices: list[StoredStatistics]
    fold_scores: list[float | None]
    """Shuffled in the same way as `subjects`."""
    pooled_auc: float | None

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        info = self.board
        expected_shapes = _get_expected_shapes(self.units, len(info.classes))
        for statistics in (self.statistics, *self.slice_statistics):
            shapes = {name: values.shape for name, values in statistics.items()}
            if shapes != expected_shapes:
                raise ValueError(f"the statistics have shapes {shapes}, but the task requires {expected_shapes}")
            for name, values in statistics.items():
                if not _is_in_valid_range(name, values):
                    raise ValueError(f"the statistic {name!r} has values outside its valid range")
        unknown_metrics = {info.primary, *(subset.metric for subset in info.slices)} - METRICS.keys()
        if unknown_metrics:
            raise ValueError(f"this version of painbench does not have the metrics {sorted(unknown_metrics)}")
        if len(self.slices) != len(info.slices):
            raise ValueError(f"slices has length {len(self.slices)}, but board.slices has length {len(info.slices)}")
        if not np.isfinite(METRICS[info.primary].compute_score(self.statistics)):
            raise ValueError(f"the primary metric {info.primary!r} is undefined for the statistics in subjects")
        if len(self.fold_scores) != info.folds:
            raise ValueError(f"fold_scores has length {len(self.fold_scores)}, but board.folds is {info.folds}")
        if info.group_names and len(info.group_names) != info.folds:
            raise ValueError(f"board.group_names has length {len(info.group_names)}, but board.folds is {info.folds}")
        return self

    @cached_property
    def statistics(self) -> Statistics:
        return _deserialize_statistics(self.subjects)

    @cached_property
    def slice_statistics(self) -> list[Statistics]:
        return [_deserialize_statistics(stored) for stored in self.slices]

    @property
    def units(self) -> int:
        """The number of subjects, or of hashed buckets if the subjects are unknown."""
        return len(next(iter(self.subjects.values()), []))

    @property
    def run_key(self) -> tuple[object, ...]:
        """Equal for all reruns of one entry with one seed, regardless of their code and results."""
        return self.board.id, self.row, self.data, self.seed

    @cached_property
    def results(self) -> str:
        """The digest of the record's statistics and scores."""
        return digest(self.subjects, self.slices, self.fold_scores, self.pooled_auc)

    @cached_property
    def result_id(self) -> str:
        return digest(self.board.id, self.row, self.seed, self.data, self.results)[:12]

    @cached_property
    def path(self) -> Path:
        """Relative to the output directory. The name hashes the results, so it never overwrites different results."""
        model_name = escaping.sanitize_file_name(self.row.model)
        return self.board.directory / "records" / f"{self.board.id}-{model_name}-{self.result_id}{SUFFIX}"


def serialize_statistics(statistics: Statistics) -> StoredStatistics:
    return {
        name: values.tolist() if values.dtype.kind == "i" else round_for_storage(values.tolist())
        for name, values in statistics.items()
    }


def round_for_storage(value: Any) -> Any:
    """Round to 12 significant digits, so that rounding errors do not change a record. NaN becomes None."""
    if isinstance(value, list):
        return [round_for_storage(item) for item in value]
    return float(f"{value:.12g}") if isfinite(value) else None


def _deserialize_statistics(stored: Mapping[str, list[Any]]) -> Statistics:
    try:
        return {name: np.array(values, dtype=float) for name, values in stored.items()}
    except TypeError as error:
        raise ValueError("the statistics in subjects or slices contain non-numeric values") from error


def _get_expected_shapes(unit_count: int, class_count: int) -> dict[str, tuple[int, ...]]:
    if not class_count:
        return {"sums": (unit_count, len(RegressionSums._fields))}
    shapes: dict[str, tuple[int, ...]] = {"confusion": (unit_count, class_count, class_count)}
    if class_count == 2:
        shapes |= {"auc": (unit_count,), "average_precision": (unit_count,)}
    return shapes


def _is_in_valid_range(name: str, values: Array) -> bool:
    if name in ("auc", "average_precision"):
        return not ((values < 0) | (values > 1)).any()
    if not np.isfinite(values).all():
        return False
    return name == "sums" or bool((values >= 0).all())
