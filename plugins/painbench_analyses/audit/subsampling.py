"""Subsets of a dataset, which bound the run time of an analysis."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from painbench import Array, Data, Samples, hash_ranks


def subsample_data(data: Data, max_samples: int) -> Data:
    """Return a deterministic pseudorandom subset of at most `max_samples` samples."""
    return select_samples(data, hash_ranks(data.samples.index["sample"]) < max_samples)


def select_samples(data: Data, mask: Array) -> Data:
    if mask.all():
        return data
    samples = data.samples
    rows = np.flatnonzero(mask)
    target = replace(samples.target, values=samples.target.values[rows]) if samples.target else None
    selected_samples = replace(
        samples,
        index=samples.index.iloc[rows],
        target=target,
        inputs=[_select_input_rows(samples, source.kind, rows) for source in samples.inputs],
        deferred={kind: partial(_select_input_rows, samples, kind, rows) for kind in samples.deferred},
    )
    return replace(data, samples=selected_samples)


def _select_input_rows(samples: Samples, kind: str, rows: Array) -> Any:
    source = samples.input(kind)
    if source.spans is not None:
        return replace(source, spans=source.spans[rows])
    return replace(source, rows=rows if source.rows is None else source.rows[rows])
