"""Runs a protocol and validates its folds."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from string import Template

import numpy as np
import pandas as pd

from painbench._utils.errors import DataError, PainbenchError, PluginError, UsageError, suggest
from painbench._utils.hashing import digest, hash_ranks
from painbench._utils.name_normalization import normalize_id_loosely
from painbench._utils.types import Array
from painbench.core.folds import Fold, find_fold_error
from painbench.core.samples import Target
from painbench.core.specs import Protocol
from painbench.data.loading import Data
from painbench.registry.component import Component

BUCKET_COUNT = 100
MAX_FOLDS = 100_000
MAX_TOTAL_ROWS = 250_000_000  # of all folds together, at four bytes each


@dataclass(frozen=True, eq=False)
class Split:
    """The validated folds of one protocol on one task."""

    data: Data
    protocol: Component[Protocol]
    holds_out: str
    folds: list[Fold]

    @property
    def target(self) -> Target:
        assert self.data.samples.target, "tasks without labels are rejected when models are selected"
        return self.data.samples.target

    @cached_property
    def has_subjects(self) -> bool:
        return bool(self.data.samples.index["subject"].notna().all())

    @cached_property
    def is_within_subjects(self) -> bool:
        """Whether each fold trains and tests on the same single subject."""
        return self.has_subjects and not any(np.ptp(self.units[np.r_[fold.train, fold.test]]) for fold in self.folds)

    @cached_property
    def context_digest(self) -> str:
        """A digest of what determines a fold's Context, labels and test order, other than the fold's rows."""
        columns = list(dict.fromkeys(["sample", "subject", "trial", self.holds_out]))
        identifiers = self.data.samples.index[columns].astype("str").to_numpy()
        return digest(self.target, self.holds_out, identifiers)

    @cached_property
    def tested(self) -> Array:
        """The test rows of all folds, in order."""
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def digests(self) -> list[str]:
        return [digest(fold.train, fold.test) for fold in self.folds]

    @cached_property
    def units(self) -> Array:
        """Each sample's scoring unit: its subject, or one of BUCKET_COUNT hash buckets if subjects are unknown."""
        index = self.data.samples.index
        codes = hash_ranks(index["subject"].fillna(index["trial"]).fillna(index["sample"]))
        return codes if self.has_subjects else codes % BUCKET_COUNT

    @cached_property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def groups(self) -> Array:
        return hash_ranks(self.data.samples.index[self.holds_out].astype("str"))

    @cached_property
    def shuffled_ranks(self) -> Array:
        """A rank for each sample that is independent of its label."""
        return hash_ranks(self.data.samples.index["sample"])

    def list_rows(self, rows_by_fold: list[Array]) -> pd.DataFrame:
        """Tabulate the given rows of each fold, with the fold's repeat and its index within that repeat."""
        repeats = pd.Series([fold.repeat for fold in self.folds])
        fold_indices = repeats.groupby(repeats).cumcount()
        row_counts = [len(rows) for rows in rows_by_fold]
        table = self.data.samples.index[["sample", "subject", "trial"]].take(np.concatenate(rows_by_fold))
        table.insert(0, "repeat", np.repeat(repeats.to_numpy(), row_counts))
        table.insert(1, "fold", np.repeat(fold_indices.to_numpy(), row_counts))
        return table.reset_index(drop=True)

    def list_roles(self) -> pd.DataFrame:
        table = self.list_rows([np.concatenate([fold.train, fold.test]) for fold in self.folds])
        row_counts = [len(rows) for fold in self.folds for rows in (fold.train, fold.test)]
        role_codes = np.repeat(np.tile([0, 1], len(self.folds)), row_counts)
        return table.assign(role=pd.Categorical.from_codes(role_codes, pd.Index(["train", "test"])))


def substitute_options(text: str, protocol: Component[Protocol]) -> str:
    return Template(text).safe_substitute(protocol.options.shown)


def create_split(data: Data, protocol: Component[Protocol]) -> Split:
    index = data.samples.index
    holds_out = substitute_options(protocol.spec.holds_out, protocol)
    error_prefix = f"Cannot run {protocol.text} on {data}"
    _validate_held_out_column(data, holds_out, error_prefix)
    try:
        with protocol.wrap_plugin_errors():
            folds = _collect_folds(protocol(index.copy()))
    except PluginError:
        raise
    except PainbenchError as error:
        raise type(error)(f"{error_prefix}: {error.fault}", error.reason, error.remedy) from error
    if fold_error := find_fold_error(folds, index, holds_out):
        raise PluginError(
            f"{error_prefix}: {fold_error}.",
            f"The {protocol} declares holds_out={holds_out!r}, so no {holds_out} may be in both the training and the "
            "test set. No model was fitted.",
            "Correct its folds, or its holds_out.",
        )
    split = Split(data, protocol, holds_out, folds)
    if data.samples.target and not np.ptp(split.target.values[split.tested]):
        raise DataError(
            f"{error_prefix}: all test samples have the same label.",
            "No metric could distinguish a good model from a constant prediction.",
            "Check the labels.",
        )
    return split


def _collect_folds(folds: Iterable[Fold]) -> list[Fold]:
    """Raise as soon as a limit is exceeded, since `folds` may be infinite."""
    collected: list[Fold] = []
    row_count = 0
    for fold in folds:
        row_count += len(fold.train) + len(fold.test)
        if len(collected) == MAX_FOLDS or row_count > MAX_TOTAL_ROWS:
            message = f"it yields more than {MAX_FOLDS:,} folds, or {MAX_TOTAL_ROWS:,} rows in all folds together."
            raise UsageError(message, remedy="Use fewer folds or repeats, or group-kfold instead of loso.")
        collected.append(Fold(fold.train, fold.test, int(fold.repeat)))
    return collected


def _validate_held_out_column(data: Data, column: str, error_prefix: str) -> None:
    """Raise unless `column` exists, has no missing value, and spells each ID in one way."""
    index = data.samples.index
    remedy = data.samples.remedies.get(column)
    if column not in index:
        message = f"{error_prefix}: its samples have no column {column}."
        raise UsageError(message, remedy=remedy or suggest(column, index.columns))
    risk = f"one {column} could be in both the training and the test set."
    if missing_count := int(index[column].isna().sum()):
        raise DataError(
            f"{error_prefix}: the {column} of {missing_count:,} of its {len(index):,} samples is not known.",
            f"Without it, {risk}",
            remedy or "Use a protocol that holds out another column.",
        )
    if column in ("sample", "trial"):
        return
    spellings: dict[str, str] = {}
    for name in map(str, index[column].unique()):
        first_raw_id = spellings.setdefault(normalize_id_loosely(name), name)
        if first_raw_id != name:
            raise DataError(
                f"{error_prefix}: it has both the {column} {first_raw_id!r} and {name!r}, "
                "which differ only in formatting.",
                f"If they are the same, {risk}",
                "Use one ID for both, or rename one.",
            )
