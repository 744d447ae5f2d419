"""Calls a featurizer on a batch, and checks what its rows depend on."""

from dataclasses import replace

import numpy as np

from painbench._utils.errors import LeakError, PluginError
from painbench._utils.types import Array
from painbench.core.inputs import Input, Signals, Table
from painbench.core.specs import Featurizer
from painbench.registry.component import Component


def extract_features(featurizer: Component[Featurizer], items: Input, *hardware: str) -> Table:
    table = featurizer(items, *hardware)
    if not isinstance(table, Table) or np.ndim(table.values) < 2 or len(table) != len(items):
        raise ValueError(f"it must return a painbench.Table with a row for each of the {len(items)} items")
    values = np.asarray(table.values)
    if values.dtype.kind not in "biuf":
        raise ValueError(f"it must return numbers, not {values.dtype}")
    if len(table.columns) and (len(table.columns),) != values.shape[1:]:
        raise ValueError(f"it names {len(table.columns)} columns, but each row has the shape {values.shape[1:]}")
    return Table(values, list(table.columns))


def check_batch_independence(featurizer: Component[Featurizer], items: Input, features: Array, *hardware: str) -> None:
    """Featurize a few of `items` again in smaller batches, and raise if the result differs from `features`."""
    finite = np.where(np.isfinite(features), features, np.nan).astype(np.float32)
    magnitudes = np.abs(np.nan_to_num(finite))
    tolerance = 0.02 * np.nan_to_num(np.fmax.reduce(finite) - np.fmin.reduce(finite))
    tolerance += 1e-9 + 1e-6 * np.median(magnitudes)  # a column near 0 has the other columns' rounding error
    if hardware:  # half precision rounds differently at each batch size
        tolerance += 0.05 * magnitudes.mean()
    for rows in ([len(items) // 2, 0], [len(items) - 1, len(items) // 4]):
        actual = extract_features(featurizer, items.take(np.array(rows)), *hardware).values.astype(float)
        expected = features[rows].astype(float)
        is_equal = actual.shape == expected.shape and np.allclose(
            actual, expected, rtol=1e-4, atol=tolerance, equal_nan=True
        )
        if not is_equal:
            raise LeakError(
                f"The {featurizer} returned different features for the same item in another batch.",
                "Its rows depend on the other items in the batch, so test data would affect training rows.",
                "Use no statistic across items and no randomness. Leave scaling and feature selection to the model.",
            )


def is_baseline_dependent(featurizer: Component[Featurizer], items: Signals, *hardware: str) -> bool:
    """Return whether the features change, or cannot be computed, without the channels' baselines."""
    stripped_channels = [replace(channel, baselines=None, baseline_rows=None) for channel in items.channels]
    stripped_items = replace(items, channels=stripped_channels)
    try:
        with_baselines = extract_features(featurizer, items, *hardware).values
        without_baselines = extract_features(featurizer, stripped_items, *hardware).values
    except PluginError, ValueError:
        return True
    return not np.array_equal(with_baselines, without_baselines, equal_nan=True)
