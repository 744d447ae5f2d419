"""Probe models that predict the subject from the features, and the label from recording length or time alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from painbench import Data, Section, Session, Table, Target, UsageError, hash_ranks
from painbench_analyses.audit.design import choose_within_subject_protocol, find_subject_skip_reason
from painbench_analyses.audit.subsampling import select_samples, subsample_data
from painbench_analyses.evaluation import evaluate_models

MAX_IDENTIFICATION_SUBJECTS = 40
MAX_IDENTIFICATION_SAMPLES = 4_000
MAX_SHORTCUT_SAMPLES = 20_000
SHORTCUT_MODEL = "random-forest:trees=20,leaf=5"


def build_subject_identification_section(
    session: Session, data: Data, models: Sequence[str], features: str | None
) -> Section:
    title = "Can a model tell who the subject is?"
    skip_reason = find_subject_skip_reason(data.samples.index)
    if skip_reason:
        return Section(title, [f"Not tested: {skip_reason}."])

    subjects = data.samples.index["subject"]
    has_multiple_samples = subjects.duplicated(keep=False).to_numpy()
    subset = select_samples(data, has_multiple_samples)
    subset = select_samples(subset, hash_ranks(subjects[has_multiple_samples]) < MAX_IDENTIFICATION_SUBJECTS)
    subset = subsample_data(subset, MAX_IDENTIFICATION_SAMPLES)
    subject_codes = hash_ranks(subset.samples.index["subject"])
    target = Target(subject_codes, tuple(f"subject {code + 1}" for code in range(subject_codes.max() + 1)))
    protocol = choose_within_subject_protocol(subset.samples.index)
    try:
        results = evaluate_models(session, _replace_target(subset, target), protocol, models, features)
    except UsageError as error:
        if features or list(models) != ["logistic"]:
            raise
        return Section(title, [f"Not tested. {error.fault} {error.remedy}"])

    scores = results.scores.dropna(subset="balanced_accuracy").query("model != 'dummy'")
    table = pd.DataFrame(
        {"Model": entry["model"], "Features": entry["features"] or "as given", **_compare_with_chance(entry, target)}
        for entry in scores.to_dict("records")
    )
    explanation = (
        "The label is replaced by the subject, and the score is balanced accuracy. Features that identify subjects "
        "let a model memorize the labels of its training subjects, which does not generalize to unseen subjects."
    )
    return Section(title, [explanation, table, *results.statements, *_describe_subsampling(subset, data)])


def build_shortcut_section(session: Session, data: Data, protocols: Sequence[str], time_column: str) -> Section:
    title = "Does the label follow from length or time alone?"
    target = data.samples.target
    if target is None:
        return Section(title, ["This task has no labels."])

    predictors, skip_reasons = _compute_shortcut_predictors(data, time_column)
    rows = []
    statements = []
    for name, values in predictors.items():
        source = Table(values.to_numpy(float)[:, None], [name], description=name)
        probe_data = _replace_target(data, target, inputs=[source], deferred={})
        probe_data = subsample_data(probe_data, MAX_SHORTCUT_SAMPLES)
        for protocol in protocols:
            results = evaluate_models(session, probe_data, protocol, [SHORTCUT_MODEL], features=None)
            (entry,) = results.scores.query("model != 'dummy'").to_dict("records")
            rows.append({"From this alone": name, "Split": entry["protocol"], **_compare_with_chance(entry, target)})
            statements += [*results.statements, *_describe_subsampling(probe_data, data)]
    skip_notes = [f"Not tested from {name}: {reason}." for name, reason in skip_reasons.items()]
    if not rows:
        return Section(title, skip_notes)

    table = pd.DataFrame(rows)
    metric_label = "balanced accuracy" if target.classes else "Pearson's r"
    explanation = (
        f"A small random forest ({SHORTCUT_MODEL}) receives a single predictor and no signal; the score is "
        f"{metric_label}. A model that scores no better than a shortcut may have learned only that shortcut."
    )
    figure = _plot_shortcut_scores(table, metric_label)
    return Section(title, [explanation, table, figure, *skip_notes, *dict.fromkeys(statements)])


def _compute_shortcut_predictors(data: Data, time_column: str) -> tuple[dict[str, pd.Series], dict[str, str]]:
    """Return the per-sample values of each available predictor, and the reason why each other one is unavailable."""
    index = data.samples.index
    predictors = {}
    skip_reasons = {}
    if index["trial"].isna().any():
        skip_reasons["recording length"] = "the trials are unknown"
    else:
        trial_lengths = _compute_trial_lengths(data)
        if trial_lengths.nunique() == 1:
            skip_reasons["recording length"] = "all trials have the same number of samples or frames"
        else:
            predictors["recording length"] = trial_lengths
    if time_column:
        session_starts = index[time_column].groupby(index["subject"].fillna("")).transform("min")
        predictors["time into the session"] = index[time_column] - session_starts
    else:
        skip_reasons["time into the session"] = "the data declares no time column (set the option `time`)"
    return predictors, skip_reasons


def _compute_trial_lengths(data: Data) -> pd.Series:
    """Return the length of each sample's trial: in frames if samples span frames, and otherwise in samples."""
    trials = data.samples.index["trial"]
    spans = next((source.spans for source in data.samples.inputs if source.spans is not None), None)
    if spans is None:
        return trials.groupby(trials).transform("size")
    spans_by_trial = pd.DataFrame(spans, columns=["start", "stop"]).groupby(trials)
    return spans_by_trial["stop"].transform("max") - spans_by_trial["start"].transform("min")


def _replace_target(data: Data, target: Target, **sample_fields: Any) -> Data:
    task = replace(data.task, spec=replace(data.task.spec, kind=target.kind, primary=None, slices=()))
    return replace(data, task=task, samples=replace(data.samples, target=target, **sample_fields))


def _compare_with_chance(entry: Mapping[Any, float], target: Target) -> dict[str, object]:
    if target.classes:
        metric = "balanced_accuracy"
        chance_level = 1 / len(np.unique(target.values))
    else:
        metric = "pearson"
        chance_level = 0.0
    lower_bound = entry[f"{metric}_low"]
    return {
        "Score": entry[metric],
        "95% low": lower_bound,
        "95% high": entry[f"{metric}_high"],
        "Chance": chance_level,
        "Above chance": None if np.isnan(lower_bound) else bool(lower_bound > chance_level + 1e-9),
    }


def _describe_subsampling(subset: Data, full_data: Data) -> list[str]:
    if len(subset.samples) < len(full_data.samples):
        return [f"This result uses {len(subset.samples):,} of the {len(full_data.samples):,} samples."]
    return []


def _plot_shortcut_scores(table: pd.DataFrame, metric_label: str) -> Figure:
    labels = table["From this alone"] + "\n" + table["Split"]
    figure = Figure((7.5, 1.3 + 0.5 * len(table)), layout="constrained")
    axes = figure.subplots()
    axes.hlines(labels, table["95% low"], table["95% high"], linewidth=2)
    axes.plot(table["Score"], labels, "o")
    axes.axvline(table["Chance"].iloc[0], color="grey", linestyle="--", label="chance")
    axes.set(
        title="Label prediction without any signal",
        xlabel=f"{metric_label[0].upper()}{metric_label[1:]}, with its 95% interval",
        ylabel="Predictor",
        ylim=(len(table) - 0.5, -0.5),
    )
    x_min, _ = axes.get_xlim()
    axes.set_xlim(min(x_min, 0), 1.02)
    figure.legend(loc="outside right center")
    return figure
