"""Duplicates among the items of an input, and how many of them leak from training sets into test sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from painbench import Array


@dataclass(frozen=True)
class InputItems:
    """The frames, images or windows of one input, and the samples that each belongs to."""

    index: pd.DataFrame
    spans: Array
    """[samples, 2]: the half-open range of each sample's items."""

    def compute_usage_mask(self, sample_rows: Array | slice) -> Array:
        """Return a mask of the items that belong to any of `sample_rows`."""
        starts, stops = self.spans[sample_rows].T
        start_counts = np.bincount(starts, minlength=self._item_count + 1)
        stop_counts = np.bincount(stops, minlength=self._item_count + 1)
        return np.cumsum(start_counts - stop_counts)[:-1] > 0

    @cached_property
    def used_indices(self) -> Array:
        """The indices of the items that the task uses."""
        return np.flatnonzero(self.compute_usage_mask(slice(None)))

    def encode_column(self, column: str) -> Array:
        """Return each item's subject or trial as an integer code, or -1 where it is unknown."""
        starts = self.spans[:, 0]
        order = np.argsort(starts, kind="stable")
        sample_rows = order[np.searchsorted(starts[order], np.arange(self._item_count), side="right") - 1]
        sample_codes, _ = self.index[column].factorize()
        item_codes: Array = sample_codes[sample_rows]
        return item_codes

    @cached_property
    def _item_count(self) -> int:
        return int(self.spans.max())


@dataclass(frozen=True)
class Duplicates:
    """Items with the same group code are duplicates of each other. A group may be a single pair."""

    name: str
    items: InputItems
    item_indices: Array
    group_codes: Array

    @classmethod
    def from_fingerprints(cls, name: str, items: InputItems, item_indices: Array, fingerprints: Array) -> Self:
        is_duplicate = pd.Series(fingerprints).duplicated(keep=False).to_numpy()
        group_codes, _ = pd.factorize(fingerprints[is_duplicate])
        return cls(name, items, item_indices[is_duplicate], group_codes)

    @classmethod
    def from_pairs(cls, name: str, items: InputItems, pairs: Array) -> Self:
        return cls(name, items, item_indices=pairs.ravel(), group_codes=np.arange(pairs.size) // 2)

    def count_across(self, column: str) -> int | None:
        """Count the items that have a duplicate in another subject or trial. Return None if `column` is unknown."""
        codes = self.items.encode_column(column)
        if codes.max() < 0:
            return None
        duplicate_codes = pd.Series(codes[self.item_indices]).replace(-1, np.nan)
        has_multiple_values = duplicate_codes.groupby(self.group_codes).transform("nunique") > 1
        return len(np.unique(self.item_indices[has_multiple_values]))

    def count_leaked_items(self, folds: list[tuple[Array, Array]]) -> int:
        """Count the items that are in the test set of any fold whose training set contains a duplicate."""
        if not len(self.item_indices):
            return 0
        is_leaked = np.zeros(len(self.item_indices), dtype=bool)
        for train_rows, test_rows in folds:
            in_train = self.items.compute_usage_mask(train_rows)[self.item_indices]
            in_test = self.items.compute_usage_mask(test_rows)[self.item_indices]
            # Subtract the item itself, which overlapping windows can put in both sets.
            train_duplicate_counts = np.bincount(self.group_codes, weights=in_train)[self.group_codes] - in_train
            is_leaked |= in_test & (train_duplicate_counts > 0)
        return len(np.unique(self.item_indices[is_leaked]))


def summarize_duplicates(all_duplicates: list[Duplicates], splits: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    columns = {
        "Total": [len(duplicates.items.used_indices) for duplicates in all_duplicates],
        "Have a duplicate": [len(np.unique(duplicates.item_indices)) for duplicates in all_duplicates],
        "In another trial": [duplicates.count_across("trial") for duplicates in all_duplicates],
        "In another subject": [duplicates.count_across("subject") for duplicates in all_duplicates],
    }
    for protocol, split in splits.items():
        folds = _extract_fold_rows(all_duplicates[0].items.index, split)
        columns[f"Cross {protocol}"] = [duplicates.count_leaked_items(folds) for duplicates in all_duplicates]
    names = pd.Index([duplicates.name for duplicates in all_duplicates], name="Duplicates")
    return pd.DataFrame(columns, index=names, dtype="Int64").reset_index()


def _extract_fold_rows(index: pd.DataFrame, split: pd.DataFrame) -> list[tuple[Array, Array]]:
    """Return the training rows and the test rows of each fold."""
    sample_rows = pd.Index(index["sample"]).get_indexer(pd.Index(split["sample"]))
    is_test = (split["role"] == "test").to_numpy()
    folds = []
    for positions in split.groupby(["repeat", "fold"]).indices.values():
        rows = sample_rows[positions]
        folds.append((rows[~is_test[positions]], rows[is_test[positions]]))
    return folds
