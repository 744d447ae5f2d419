"""The size of a dataset, and the distribution of its labels over subjects."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from painbench import Samples, Section, counted

MAX_CATEGORICAL_COLOURS = 8


def build_size_section(samples: Samples) -> Section:
    index = samples.index
    actual_counts: dict[str, int | None] = {
        f"{column}s": index[column].nunique() or None for column in ("subject", "trial", "sample")
    }
    frame_sources = [source for source in samples.inputs if source.spans is not None]
    if frame_sources:
        actual_counts["frames"] = len(frame_sources[0])
    published_counts = {name: samples.totals.get(name) for name in actual_counts}
    table = pd.DataFrame({"Actual": actual_counts, "Published": published_counts}, dtype="Int64")
    table["Difference"] = table["Actual"] - table["Published"]

    mismatches = list(table.index[table["Difference"].fillna(0) != 0])
    if not samples.totals:
        conclusion = "The dataset declares no published totals to compare with."
    elif mismatches:
        conclusion = f"These counts differ from the published ones: {', '.join(mismatches)}."
        if any(samples.left_out.values()):
            conclusion += " The exclusions below may be the cause."
    else:
        conclusion = "The counts match the published totals, where both are known."

    parts: list[str | pd.DataFrame] = [conclusion, table.rename_axis("Count of").reset_index()]
    for column in ("subject", "trial"):
        unknown_count = int(index[column].isna().sum())
        if unknown_count:
            parts.append(f"The {column} of {counted(unknown_count, 'sample')} is unknown.")
    exclusions = [f"{reason}: {count:,}" for reason, count in samples.left_out.items() if count]
    if exclusions:
        parts.append(f"Excluded: {'; '.join(exclusions)}.")
    return Section("Size", parts)


def build_label_section(samples: Samples) -> Section:
    title = "Labels by subject"
    target = samples.target
    subjects = samples.index["subject"]
    if target is None:
        return Section(title, ["This task has no labels."])
    if subjects.isna().all():
        return Section(title, ["This section requires subject IDs, which the data does not provide."])
    if not target.classes:
        label_statistics = pd.Series(target.values).groupby(subjects).agg(["min", "mean", "max"])
        return Section(title, _summarize_numeric_labels(label_statistics))
    counts = pd.crosstab(subjects, target.values).reindex(columns=range(len(target.classes)), fill_value=0)
    counts = counts.set_axis(list(target.classes), axis=1)
    return Section(title, _summarize_class_counts(counts, is_ordered=target.ordered))


def _summarize_class_counts(counts: pd.DataFrame, *, is_ordered: bool) -> list[str | pd.DataFrame | Figure]:
    subject_sizes = counts.sum(axis=1)
    fractions = counts.div(subject_sizes, axis=0).sort_values(list(counts.columns), ascending=False)
    table = pd.DataFrame(
        {
            "Samples": counts.sum(),
            "Fraction": counts.sum() / counts.to_numpy().sum(),
            "Minimum fraction in a subject": fractions.min(),
            "Maximum fraction in a subject": fractions.max(),
            "Subjects without it": (counts == 0).sum(),
        }
    )
    classes_per_subject = (counts > 0).sum(axis=1)
    single_class_count = int((classes_per_subject == 1).sum())
    description = (
        f"Samples per subject: {subject_sizes.min():,} to {subject_sizes.max():,}. "
        f"Subjects with one class only: {single_class_count:,} of {len(counts):,}."
    )
    figure = _plot_class_fractions(fractions, is_ordered=is_ordered)
    return [description, table.rename_axis("Class").reset_index(), figure]


def _plot_class_fractions(fractions: pd.DataFrame, *, is_ordered: bool) -> Figure:
    class_count = len(fractions.columns)
    if class_count > (2 if is_ordered else MAX_CATEGORICAL_COLOURS):
        colours = list(colormaps["viridis"](np.linspace(0, 1, class_count)))
    else:
        colours = [f"C{class_index}" for class_index in range(class_count)]
    edges = np.arange(len(fractions) + 1) + 0.5
    cumulative_fractions = fractions.cumsum(axis=1)

    figure = Figure((7.5, 3.2), layout="constrained")
    axes = figure.subplots()
    for name, colour in zip(fractions.columns, colours, strict=True):
        baseline = cumulative_fractions[name] - fractions[name]
        axes.stairs(cumulative_fractions[name], edges, baseline=baseline, fill=True, color=colour, label=name)
    axes.set(title="Class distribution of each subject", xlim=edges[[0, -1]], ylim=(0, 1))
    axes.set(xlabel="Subjects, sorted by class fractions", ylabel="Fraction of the subject's samples")
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside right center", reverse=True)
    return figure


def _summarize_numeric_labels(statistics: pd.DataFrame) -> list[str | pd.DataFrame | Figure]:
    statistics = statistics.sort_values(["mean", "min", "max"])
    positions = np.arange(len(statistics)) + 1
    figure = Figure((7.5, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.vlines(positions, statistics["min"], statistics["max"], color="C5", label="minimum to maximum")
    axes.plot(positions, statistics["mean"], "o", label="mean")
    axes.set(title="Labels of each subject", xlabel="Subjects, sorted by mean label", ylabel="Label")
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside right center")

    constant_count = (statistics["min"] == statistics["max"]).sum()
    description = (
        f"The mean label per subject ranges from {statistics['mean'].min():.3g} to {statistics['mean'].max():.3g}. "
        f"Subjects with a constant label: {constant_count:,} of {len(statistics):,}."
    )
    return [description, figure]
