"""The analysis `thresholds`: the effect of the PSPI threshold for pain on the labels and on a model's scores."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from painbench import Array, Data, Request, Results, Section, Session, UsageError, format_interval

# The task name and task options of each labelling rule.
LABELING_RULES = {
    "Frames": ("frame", {}),
    "Windows, any frame": ("window", {"rule": "max"}),
    "Windows, sustained": ("window", {"rule": "sustained"}),
}
SELECTION_BIAS_WARNING = (
    "Selecting a threshold by these test scores is optimistic: the best score will not generalize to new subjects. "
    "Select the threshold in advance, by what an alarm should indicate, or report every threshold."
)
_MARKERS = "os^Dv"


def build_sections(session: Session, request: Request, *, thresholds: Sequence[int]) -> Iterator[Section]:
    data = request.load(session)
    requested_task = data.task.spec.name
    requested_options = data.task.options.values
    task_names = {task.name for task in data.dataset.spec.tasks}
    if "threshold" not in requested_options or not {"frame", "window"} <= task_names:
        raise UsageError(
            f"Task '{requested_task}' of {data.dataset.text} has no PSPI threshold to vary.",
            "This analysis requires the tasks 'frame' and 'window', each with the option `threshold`.",
            "Use --dataset unbc with --task frame or --task window.",
        )
    load_task = cache(partial(request.load, session))

    def load_each_threshold(task: str, options: Mapping[str, object]) -> dict[int, Data]:
        if task == requested_task:
            options = {**requested_options, **options}
        return {
            threshold: load_task(_format_task(task, {**options, "threshold": threshold})) for threshold in thresholds
        }

    data_by_rule = {rule: load_each_threshold(task, options) for rule, (task, options) in LABELING_RULES.items()}
    yield _build_positive_rate_section(data_by_rule)
    for protocol in request.protocols or ["group-kfold"]:
        yield _build_detection_section(session, request, protocol, load_each_threshold(requested_task, options={}))


def _format_task(task: str, options: Mapping[str, object]) -> str:
    option_text = ",".join(f"{name}={value}" for name, value in options.items())
    return f"{task}:{option_text}"


def _get_positive_mask(data: Data) -> Array:
    assert data.samples.target
    return data.samples.target.values > 0


def _build_positive_rate_section(data_by_rule: Mapping[str, Mapping[int, Data]]) -> Section:
    rates = pd.DataFrame(
        {
            rule: {threshold: _get_positive_mask(data).mean() for threshold, data in data_by_threshold.items()}
            for rule, data_by_threshold in data_by_rule.items()
        }
    )
    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.subplots()
    for rule, marker in zip(rates, _MARKERS, strict=False):
        axes.plot(rates[rule], marker=marker, label=rule)
    axes.set(title="Positive rate at each threshold", ylabel="Fraction of samples labelled pain", ylim=(0, None))
    _format_threshold_axis(axes, rates.index)
    axes.legend()

    window_data = next(iter(data_by_rule["Windows, any frame"].values()))
    window_options = window_data.task.options.values
    text = (
        f"Windows have length={window_options['length']} and stride={window_options['stride']}, in frames. A window is "
        "positive if any of its frames reaches the threshold (rule=max), or if at least half do (rule=sustained)."
    )
    return Section("Positive rate", [text, rates.reset_index(names="Threshold"), figure])


def _build_detection_section(
    session: Session, request: Request, protocol: str, data_by_threshold: Mapping[int, Data]
) -> Section:
    models = request.models or ["logistic"]
    results_by_threshold: dict[int, Results] = {}
    notes = []
    for threshold, data in data_by_threshold.items():
        if not _has_two_subjects_per_class(data):
            notes.append(f"Threshold {threshold} has no score: a class occurs in fewer than 2 subjects.")
            continue
        results = session.evaluate(data, protocol, models, features=request.features)
        results_by_threshold[threshold] = results
        notes += [f"At threshold {threshold}, {failure.model} could not be fitted." for failure in results.failures]

    title = f"Model scores at each threshold, under {protocol}"
    score_rows = _collect_score_rows(results_by_threshold)
    if not score_rows:
        return Section(title, notes)
    scores = pd.DataFrame(score_rows).astype({"value": float, "low": float, "high": float})
    # Resampling cannot vary a score that is equal for all subjects, and a zero-width interval would imply certainty.
    scores.loc[scores["low"] == scores["high"], ["low", "high"]] = np.nan
    formatted_scores = scores.assign(text=scores.apply(_format_score, axis=1))
    table = formatted_scores.pivot(index=["Model", "Threshold"], columns="measure", values="text")
    table = table[scores["measure"].unique()].reset_index()

    positive_rates = pd.Series(
        {threshold: _get_positive_mask(data_by_threshold[threshold]).mean() for threshold in results_by_threshold}
    )
    figure = _plot_scores(scores[scores["measure"] != "AUC"], positive_rates, protocol)
    first_threshold, first_results = next(iter(results_by_threshold.items()))
    task_name = data_by_threshold[first_threshold].task.spec.name
    text = (
        f"The task is {task_name}, and the model is retrained for each threshold. Chance precision equals the positive "
        "rate. False alarms are the fraction of a limb's samples below the threshold that the model classifies as "
        "pain. AUC is a mean over subjects; the other metrics are pooled. Parentheses and error bars show 95% "
        "intervals from the jackknife over subjects. An interval is omitted if too few subjects are informative, or "
        "if all have the same score."
    )
    return Section(title, [*first_results.statements, text, *notes, table, figure, SELECTION_BIAS_WARNING])


def _has_two_subjects_per_class(data: Data) -> bool:
    subject_counts = data.samples.index["subject"].groupby(_get_positive_mask(data)).nunique()
    return bool(subject_counts.reindex([False, True]).ge(2).all())


def _collect_score_rows(results_by_threshold: Mapping[int, Results]) -> list[dict[str, object]]:
    score_rows: list[dict[str, object]] = []
    for threshold, results in results_by_threshold.items():
        for leaderboard in results.leaderboards:
            for row in leaderboard.entries:
                if row.is_baseline:
                    continue
                estimates = {name: row.get_estimate(name.lower()) for name in ("Precision", "Recall", "AUC")}
                score_rows += [
                    {"Model": leaderboard.get_label(row), "Threshold": threshold, "measure": measure, **vars(estimate)}
                    for measure, estimate in (estimates | row.slices).items()
                ]
    return score_rows


def _format_score(score: pd.Series) -> str:
    value, low, high = score[["value", "low", "high"]]
    if np.isnan(value):
        return "n/a"
    if np.isnan(low):
        return f"{value:.3f}"
    return f"{value:.3f} ({format_interval(low, high)})"


def _plot_scores(scores: pd.DataFrame, positive_rates: pd.Series, protocol: str) -> Figure:
    measures = scores["measure"].unique()
    models = sorted(scores["Model"].unique())
    figure = Figure((9, 3.4), layout="constrained")
    for axes, measure in zip(figure.subplots(1, len(measures), sharey=True), measures, strict=True):
        for model_index, (model, marker) in enumerate(zip(models, cycle(_MARKERS))):
            model_scores = scores[(scores["measure"] == measure) & (scores["Model"] == model)]
            x_offset = 0.4 * (model_index - (len(models) - 1) / 2) / len(models)
            x_positions = model_scores["Threshold"] + x_offset
            color = f"C{model_index}"
            axes.plot(x_positions, model_scores["value"], marker=marker, color=color, label=model)
            axes.vlines(x_positions, model_scores["low"], model_scores["high"], color=color, linewidth=1)
        axes.set_title(measure, size=10)
        _format_threshold_axis(axes, positive_rates.index)
    precision_axes = figure.axes[0]
    precision_axes.plot(positive_rates, color="grey", linestyle="--", label="chance precision")
    precision_axes.set(ylabel="Fraction", ylim=(-0.02, 1.02))
    figure.legend(*precision_axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.suptitle(f"Pain detection at each threshold, under {protocol}")
    return figure


def _format_threshold_axis(axes: Axes, thresholds: pd.Index) -> None:
    axes.set(xlabel="PSPI threshold", xticks=thresholds)
    axes.grid(axis="y")
