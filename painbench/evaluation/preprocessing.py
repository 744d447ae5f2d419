"""Turns an input into what a model receives: featurized, pooled over spans, normalized. Each step is cached."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from painbench._utils.errors import DataError, UsageError
from painbench._utils.hashing import digest
from painbench._utils.types import Array
from painbench.cache.store import Arrays
from painbench.core.inputs import Input, Table
from painbench.core.specs import Featurizer, Form
from painbench.data.loading import Data
from painbench.evaluation.cache_keys import compute_component_key
from painbench.evaluation.featurizing import check_batch_independence, extract_features
from painbench.evaluation.model_inputs import ModelInput, convert_to_floats
from painbench.evaluation.runtime import Runtime, find_hardware
from painbench.registry.component import Component

BATCH_SIZE = 128
POOLING_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "mean": np.nanmean,
    "sd": np.nanstd,
    "min": np.nanmin,
    "max": np.nanmax,
}


def prepare_input(
    runtime: Runtime,
    data: Data,
    source: Input | None,
    featurizer: Component[Featurizer] | None,
    *,
    form: Form,
    normalize: bool,
) -> ModelInput:
    cache = runtime.cache
    if source is None:
        sample_count = len(data.samples)
        empty_table = Table(cache.map_array(np.empty((sample_count, 0))))
        return ModelInput(empty_table, cache.map_array(np.arange(sample_count)), form)
    if featurizer:
        source = _featurize(runtime, source, featurizer)
    if form == "images" and isinstance(source, Table) and source.values.ndim != 4:
        provider = featurizer.text if featurizer else "the data"
        message = f"This model accepts images, but {provider} provides features."
        raise UsageError(message, remedy="Run it without --features.")
    if isinstance(source, Table) and source.spans is not None and form == "table":
        frames = source
        source = _cache_table(runtime, "pooled", frames.digest, lambda: _pool_spans(frames))
    rows = source.get_sample_rows()
    if normalize:
        source, rows = _normalize_by_subject(runtime, data, source, rows, form)
    items = replace(source, rows=None, spans=None).map(cache.map_array)
    return ModelInput(items, cache.map_array(rows), form)


def _featurize(runtime: Runtime, source: Input, featurizer: Component[Featurizer]) -> Table:
    # Without the spans, windows of any length share the features of their frames.
    without_spans = replace(source, spans=None)
    rows = without_spans.get_sample_rows()
    hardware = find_hardware(runtime, featurizer)

    def extract_batch(start: int) -> Table:
        items = source.take(rows[start : start + BATCH_SIZE])
        table = extract_features(featurizer, items, *hardware)
        if start == 0:
            check_batch_independence(featurizer, items, table.values, *hardware)
        return table

    def extract_batches() -> Iterator[Table]:
        starts = range(0, len(rows), BATCH_SIZE)
        with (
            runtime.progress.bar(f"Featurizing: {featurizer.text}", len(rows)) as advance,
            ThreadPoolExecutor(runtime.thread_count) as pool,
        ):
            for table in pool.map(extract_batch, starts, buffersize=2 * runtime.thread_count):
                yield table
                advance(len(table))

    key = digest(without_spans.digest, compute_component_key(featurizer, runtime.hasher), hardware)
    with featurizer.wrap_plugin_errors():
        return replace(_cache_table(runtime, "features", key, extract_batches), spans=source.spans)


def _normalize_by_subject(runtime: Runtime, data: Data, source: Input, rows: Array, form: Form) -> tuple[Table, Array]:
    subjects = data.samples.index["subject"]
    if subjects.isna().any():
        message = f"Cannot normalize {data} by subject: the subjects are not known."
        raise DataError(message, remedy=data.samples.remedies.get("subject", "Remove --normalize."))
    if not isinstance(source, Table) or form == "images":
        message = f"--normalize subject applies to features, but this model accepts {form}."
        raise UsageError(message, remedy="Run that model without --normalize.")
    used_rows, first_indices, new_rows = np.unique(rows, return_index=True, return_inverse=True)
    step_count = rows.size // len(rows)
    subject_codes = subjects.factorize()[0][first_indices // step_count]
    key = digest(source.digest, used_rows, subject_codes)

    def compute_z_scores() -> list[Table]:
        return [_standardize_by_subject(source.take(used_rows), subject_codes)]

    table = _cache_table(runtime, "normalized", key, compute_z_scores)
    return table, new_rows


def _cache_table(runtime: Runtime, stage: str, key: str, produce_tables: Callable[[], Iterable[Table]]) -> Table:
    def produce_arrays() -> Iterator[Arrays]:
        for index, table in enumerate(produce_tables()):
            yield {"values": table.values}
            if index == 0:
                yield {"columns": np.array(table.columns, dtype=str)}

    arrays = runtime.cache.get_arrays(stage, digest(runtime.hasher.compute_key("painbench"), key), produce_arrays)
    return Table(arrays["values"], arrays["columns"].tolist())


def _pool_spans(table: Table) -> Iterator[Table]:
    """Yield a row of summary statistics for each span."""
    assert table.spans is not None
    columns = [f"{column}_{statistic}" for statistic in POOLING_FUNCTIONS for column in table.columns]
    for start, stop in table.spans:
        values = convert_to_floats(table.values[start:stop].reshape(stop - start, -1).copy())
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # an all-NaN column pools to NaN
            pooled = np.concatenate([function(values, axis=0) for function in POOLING_FUNCTIONS.values()])
        yield Table(pooled[None], columns)


def _standardize_by_subject(table: Table, subject_codes: Array) -> Table:
    values = convert_to_floats(table.values)
    order = np.argsort(subject_codes, kind="stable")
    subject_starts = np.flatnonzero(np.diff(subject_codes[order])) + 1
    for rows in np.split(order, subject_starts):
        subject_values = values[rows].astype(float)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            is_varying = np.nanmax(subject_values, axis=0) > np.nanmin(subject_values, axis=0)
            scale = np.where(is_varying, np.nanstd(subject_values, axis=0), np.inf)  # constant columns become 0
            values[rows] = (subject_values - np.nanmean(subject_values, axis=0)) / scale
    return replace(table, values=values)
