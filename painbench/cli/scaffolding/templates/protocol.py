"""A protocol for painbench."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from painbench import Fold, Protocol, hash_ranks, hookimpl

if TYPE_CHECKING:
    import pandas as pd


def split_subjects(index: pd.DataFrame, *, repeats: int = 5, seed: int = 0) -> Iterator[Fold]:
    """Yield two folds per repeat. Keyword-only parameters are options: --protocol example:repeats=10."""
    for repeat in range(repeats):
        # A hash-based shuffle is identical on every machine, so other labs get the same leaderboard.
        in_first_half = hash_ranks(index["subject"], seed, repeat) % 2 == 0
        yield Fold.testing_on(in_first_half, repeat)
        yield Fold.testing_on(~in_first_half, repeat)


@hookimpl
def painbench_protocols() -> list[Protocol]:
    summary = "Each half of the subjects is tested by a model trained on the other half, so test subjects are unseen."
    return [Protocol("example", split_subjects, holds_out="subject", summary=summary)]
