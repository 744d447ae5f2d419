"""The analysis `self-report`: the correlation of peak PSPI with the patient's and an observer's rating."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import stdtrit

from painbench import Request, Section, Session, UsageError, counted
from painbench_unbc.frame_index import load_frame_index

SCALE_LABELS = {"vas": "VAS (the patient)", "opr": "OPR (an observer)"}
MIN_SUBJECTS = 5

CorrelationFunction = Callable[[pd.DataFrame], float]
"""Correlates the columns `peak` and `rating` of a table that also has the column `subject`."""


class CorrelationEstimate(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan


def build_sections(session: Session, request: Request) -> Iterator[Section]:
    frames = load_frame_index(session, request, ["subject", "trial"])
    frames_by_trial = frames.reindex(columns=["subject", "pspi", *SCALE_LABELS]).groupby(frames["trial"])
    sequences = frames_by_trial.first().assign(peak=frames_by_trial["pspi"].max())

    pairs_by_scale = {}
    notes = []
    for scale, label in SCALE_LABELS.items():
        has_rating = sequences[scale].notna()
        if has_rating.any():
            pairs_by_scale[label] = sequences.assign(rating=sequences[scale])[has_rating]
        if not has_rating.all():
            notes.append(f"Sequences whose {label} is missing or unreadable: {(~has_rating).sum():,}.")
    if not pairs_by_scale:
        remedy = "Set --data to a directory with ratings. UNBC-McMaster stores them in Sequence_Labels."
        raise UsageError("No sequence has a vas or an opr rating to correlate with PSPI.", remedy=remedy)

    method = (
        f"Each of {counted(len(sequences), 'sequence')} is one observation for each rating that it has. The "
        "within-subject correlation subtracts each subject's means first, so it measures whether a subject's PSPI is "
        "higher when their rating is higher. Low and High bound a 95% confidence interval. A subject's sequences are "
        f"correlated, so the interval is a jackknife over subjects, and requires at least {MIN_SUBJECTS} subjects."
    )
    interpretation = "A model that predicted PSPI without error would have the same correlations with the ratings."
    yield Section(
        "Peak PSPI against the ratings",
        [method, *notes, _build_correlation_table(pairs_by_scale), _plot_ratings(pairs_by_scale), interpretation],
    )


def _build_correlation_table(pairs_by_scale: dict[str, pd.DataFrame]) -> pd.DataFrame:
    correlation_functions = {
        "Pearson": compute_pearson,
        "Spearman": _compute_spearman,
        "Pearson, within subjects": _compute_within_subject_pearson,
    }
    rows = [
        (label, len(pairs), pairs["subject"].nunique(), name, *estimate_correlation(function, pairs))
        for label, pairs in pairs_by_scale.items()
        for name, function in correlation_functions.items()
    ]
    return pd.DataFrame(rows, columns=["Rating", "Sequences", "Subjects", "Correlation", "r", "Low", "High"])


def estimate_correlation(compute_correlation: CorrelationFunction, pairs: pd.DataFrame) -> CorrelationEstimate:
    """Return the correlation with a 95% interval: the jackknife over subjects, with Fisher's z and Student's t.

    A value that cannot be estimated is NaN.
    """
    correlation = compute_correlation(pairs)
    subjects = pairs["subject"].unique()
    if len(subjects) < MIN_SUBJECTS:
        return CorrelationEstimate(correlation)
    replicates = np.array([compute_correlation(pairs[pairs["subject"] != subject]) for subject in subjects])
    has_finite_z = np.abs([correlation, *replicates]) < 1 - 1e-12
    if not has_finite_z.all():
        return CorrelationEstimate(correlation)
    degrees_of_freedom = len(subjects) - 1
    standard_error = np.sqrt(degrees_of_freedom * np.arctanh(replicates).var())
    margin = stdtrit(degrees_of_freedom, 0.975) * standard_error
    fisher_z = np.arctanh(correlation)
    return CorrelationEstimate(correlation, low=np.tanh(fisher_z - margin), high=np.tanh(fisher_z + margin))


def compute_pearson(pairs: pd.DataFrame) -> float:
    values = pairs[["peak", "rating"]].to_numpy(dtype=float).T
    is_varying = np.ptp(values, axis=1) > 1e-9
    return float(np.corrcoef(values)[0, 1]) if is_varying.all() else np.nan


def _compute_spearman(pairs: pd.DataFrame) -> float:
    return compute_pearson(pairs[["peak", "rating"]].rank())


def _compute_within_subject_pearson(pairs: pd.DataFrame) -> float:
    values = pairs[["peak", "rating"]]
    subject_means = values.groupby(pairs["subject"]).transform("mean")
    return compute_pearson(values - subject_means)


def _plot_ratings(pairs_by_scale: dict[str, pd.DataFrame]) -> Figure:
    points_by_scale = {
        label: pairs.groupby(["rating", "peak"]).size().reset_index(name="count")
        for label, pairs in pairs_by_scale.items()
    }
    max_count = max(points["count"].max() for points in points_by_scale.values())
    area_per_sequence = min(30, 350 / max_count)

    figure = Figure((8, 3.8), layout="constrained")
    (panels,) = figure.subplots(1, len(pairs_by_scale), sharey=True, squeeze=False)
    for axes, (label, points) in zip(panels, points_by_scale.items(), strict=True):
        axes.scatter(points["rating"], points["peak"], s=area_per_sequence * points["count"], alpha=0.7, linewidths=0)
        correlation = compute_pearson(pairs_by_scale[label])
        correlation_text = "n/a" if np.isnan(correlation) else f"{correlation:z.2f}"
        axes.set_title(f"Pearson r = {correlation_text}", size=10)
        axes.set(xlabel=label)
        axes.margins(0.08)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(integer=True))
    panels[0].set(ylabel="Peak PSPI of the sequence")
    figure.suptitle("Peak PSPI against the ratings (marker area shows the sequence count)")
    return figure
