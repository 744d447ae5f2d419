"""The trials of all five levels, from which each task selects its samples."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from painbench import Samples, Signals, Table, Target
from painbench_biovid.constants import NON_RESPONDERS, TRIALS_PER_LEVEL


@dataclass(frozen=True)
class Trials:
    index: pd.DataFrame
    inputs: Signals | Table
    _: KW_ONLY
    published_subject_count: int
    """The number of subjects in the published data. An audit compares against it only if `exclusions` is empty."""
    variant: str = ""
    caveats: Sequence[str] = ()
    exclusions: Mapping[str, pd.Series] = field(default_factory=dict)
    """For each reason, a mask of the excluded trials. The masks are disjoint."""

    @property
    def is_included(self) -> pd.Series:
        return ~pd.DataFrame(dict(self.exclusions), index=self.index.index).any(axis=1)

    def exclude_trials(self, mask: pd.Series, *, reason: str) -> Self:
        return replace(self, exclusions={**self.exclusions, reason: mask & self.is_included})

    def exclude_non_responders(self) -> Self:
        is_non_responder = self.index["subject"].isin(NON_RESPONDERS)
        remaining = self.exclude_trials(is_non_responder, reason="trials of subjects who show little facial response")
        return replace(remaining, variant=f"{self.variant} without non-responders")

    def build_samples(self, levels: Sequence[str], *, regression: bool) -> Samples:
        is_in_task = self.index["level"].isin(levels)
        rows = np.flatnonzero(is_in_task & self.is_included)
        index = self.index.iloc[rows]
        target = Target.of_classes(index["level"], levels)
        if regression:
            target = Target.of_numbers(target.values)
        totals = {}
        if not self.exclusions:
            totals["subjects"] = self.published_subject_count
            totals["trials"] = TRIALS_PER_LEVEL * len(levels) * self.published_subject_count
        return Samples(
            index,
            target,
            [replace(self.inputs, rows=rows)],
            variant=self.variant,
            caveats=self.caveats,
            left_out={reason: int((is_in_task & mask).sum()) for reason, mask in self.exclusions.items()},
            totals=totals,
        )
