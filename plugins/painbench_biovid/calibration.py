"""Compute a baseline reference for each subject from trials that are then excluded from training and scoring.

The published reference is the mean of all baseline trials of a subject. Each baseline trial correlates with a mean that
includes it, so its similarity to that mean leaks its label.
"""

from dataclasses import replace

import numpy as np

from painbench import Array, Caveat, DataError, Signals, counted
from painbench_biovid.trials import Trials


def calibrate_trials(trials: Trials, *, trial_count: int) -> Trials:
    """Reserve `trial_count` baseline trials per subject, and attach their mean to each channel as its baseline."""
    assert isinstance(trials.inputs, Signals)
    subjects = trials.index["subject"]
    is_baseline = trials.index["level"] == "BL1"
    baseline_counts = is_baseline[trials.is_included].groupby(subjects).sum()
    if (baseline_counts <= trial_count).any():
        raise DataError(
            f"calibration={trial_count} requires {trial_count + 1} baseline trials per subject, "
            f"but {baseline_counts.idxmin()} has {baseline_counts.min()}.",
            "At least one baseline trial per subject must remain for scoring.",
            "Decrease the option `calibration`, or check --data.",
        )

    subject_codes, subject_names = subjects.factorize()
    rows_by_subject = [
        _select_evenly_spaced(np.flatnonzero(is_baseline & (subject_codes == code)), trial_count)
        for code in range(len(subject_names))
    ]
    channels = []
    for channel in trials.inputs.channels:
        baselines = np.array([_average_complete_trials(channel.values[rows]) for rows in rows_by_subject])
        channels.append(replace(channel, baselines=baselines, baseline_rows=subject_codes))

    is_reserved = trials.index.index.to_series().isin(np.concatenate(rows_by_subject))
    remaining = trials.exclude_trials(is_reserved, reason="baseline trials reserved for calibration")
    caveat = Caveat(
        f"Calibrated on {counted(trial_count, 'baseline trial')} of each subject, test subjects included.",
        requires_baselines=True,
    )
    return replace(remaining, inputs=replace(trials.inputs, channels=channels), caveats=[*trials.caveats, caveat])


def _select_evenly_spaced(rows: Array, count: int) -> Array:
    """Return `count` evenly spaced elements of `rows`.

    Taking the first ones would leave only pain trials early in a session, so any drift would predict the label.
    """
    indices = ((2 * np.arange(count) + 1) * len(rows) - 1) // (2 * count)
    selected: Array = rows[np.isin(np.arange(len(rows)), indices)]
    return selected


def _average_complete_trials(values: Array) -> Array:
    """Average the trials without missing values. Including the others would add a step at each edge of a gap."""
    complete = values[np.isfinite(values).all(axis=1)]
    if len(complete) == 0:
        return np.full(values.shape[1], np.nan)
    mean: Array = complete.mean(axis=0, dtype=float)
    return mean
