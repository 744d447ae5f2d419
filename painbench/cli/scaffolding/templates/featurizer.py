"""A featurizer for painbench."""

import painbench
from painbench import Featurizer, hookimpl


def extract_features(signals: painbench.Signals, *, fraction: float = 0.25) -> painbench.Table:
    """Return one row per item, computed from that item alone.

    Keyword-only parameters are options: --features example:fraction=0.5.
    """
    import numpy as np  # imported lazily, so that other commands start fast

    columns = {}
    for channel in signals.channels:
        segment_length = max(1, round(fraction * channel.values.shape[1]))
        first_segment = channel.values[:, :segment_length]
        last_segment = channel.values[:, -segment_length:]
        columns[f"{channel.name}_mean_change"] = last_segment.mean(axis=1) - first_segment.mean(axis=1)
        columns[f"{channel.name}_std_change"] = last_segment.std(axis=1) - first_segment.std(axis=1)
    return painbench.Table(np.column_stack(list(columns.values())), list(columns))


@hookimpl
def painbench_featurizers() -> list[Featurizer]:
    summary = "The change in each channel's mean and standard deviation within a window."
    return [Featurizer("example", extract_features, "signals", summary)]
